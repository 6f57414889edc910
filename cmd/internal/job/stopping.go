package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// finishStopping says what had to be stopped and what could not be, and keeps the lock
// until the latter has ended. It reports whether some of the work may still be running.
func (r *run) finishStopping(result supervise.Result) (stillRunning bool) {
	stopped := slices.DeleteFunc(slices.Clone(result.Leftovers), func(name string) bool { return slices.Contains(result.Survivors, name) })
	if len(stopped) > 0 {
		r.Log.Warn("stopped what the job left running: "+strings.Join(stopped, ", "),
			"hint", "pass --leave-children if the job starts a daemon on purpose")
	}
	r.reportStopCommand(result.Script)
	// What the command had set going, such as a container's shutdown, may yet finish.
	stillRunning = result.Script.End == supervise.ScriptKilled
	if len(result.Survivors) > 0 && !r.outlast(result.Survivors) {
		stillRunning = true
	}
	if stillRunning && r.lease != nil {
		r.Log.Warn("the lock is left to expire, because some of the job may still be running")
	}
	return stillRunning
}

func (r *run) reportStopCommand(command supervise.ScriptResult) {
	output := strings.TrimSpace(command.Output)
	switch {
	case command.End == supervise.ScriptNotStarted:
		r.Log.Warn("the stop command could not be started", "error", command.Errno)
	case command.End == supervise.ScriptKilled:
		r.Log.Warn("the stop command was killed at the end of the grace: "+cmp.Or(output, "it printed nothing"),
			"hint", "make it quicker, or raise --grace; after a lost lock it has at most a sixth of --ttl")
	case command.ExitCode != 0:
		r.Log.Warn(fmt.Sprintf("the stop command exited %d: %s", command.ExitCode, cmp.Or(output, "it printed nothing")))
	case command.End == supervise.ScriptExited:
		r.Log.Debug("the stop command succeeded", "output", output)
	}
}

// outlast holds the lock while processes live that could not be killed. No signal but
// KILL ends that. It returns false if their end cannot be seen.
func (r *run) outlast(survivors []string) (ended bool) {
	names := strings.Join(survivors, ", ")
	r.Log.Warn("waiting for what could not be killed: "+names,
		"hint", "kill it as its own user, as with sudo kill PID; --stop-command can do that next time")
	wait := func(update func(string)) {
		ended = r.supervisor.AwaitSurvivors(func(left []string) { update(strings.Join(left, ", ")) })
	}
	if r.lease == nil { // The run around this one waits for this one.
		wait(func(string) {})
	} else {
		r.lease.Outlast(names, wait)
	}
	return ended
}

// stopFailed reports whether some of the work was not stopped when it should have been.
func stopFailed(result supervise.Result) bool {
	command := result.Script
	return len(result.Survivors) > 0 || command.ExitCode != 0 || command.End == supervise.ScriptNotStarted || command.End == supervise.ScriptKilled
}
