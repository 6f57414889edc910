package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// report logs why the exit code is not the job's own.
func (l Locking) report(ctx context.Context, a *app.App, o Outcome) {
	skipped, _ := errors.AsType[*lockfile.SkippedError](o.Cause)
	busy, _ := errors.AsType[*lockfile.BusyError](o.Cause)
	lost, _ := errors.AsType[*lockfile.LostError](o.Cause)
	limit, _ := errors.AsType[timeoutError](o.Cause)
	switch {
	case o.Kind == Skipped:
		l.reportSkip(ctx, a, skipped)
	case o.Kind == Busy && busy.OtherSchedule == "":
		l.reportBusy(ctx, a, busy)
	case o.Kind == Lost && o.StopFailed:
		a.Log.Error(fmt.Sprintf("lost the lock %s and could not stop the job: %s", lost.Status.Lock, lost.Reason), "exit_code", o.ExitCode)
	case o.Kind == Lost:
		a.Log.Error(fmt.Sprintf("lost the lock %s and stopped the job: %s", lost.Status.Lock, lost.Reason), "exit_code", o.ExitCode)
	case o.Kind == TimedOut:
		a.Log.Error("the job "+limit.whatHappened(), "exit_code", o.ExitCode)
	case o.Kind == CutShort:
		a.Log.Error(o.Cause.Error(), "exit_code", o.ExitCode)
	default:
		a.Report(o.Cause)
	}
}

const outdatedHint = "to roll back on purpose, pass --again; if this build is the newer one, two counters share the lock or one has restarted: " +
	"take --sequence from one counter, and `cloudlock destroy` the lock while it is idle"

// reportSkip says why there was nothing to do. Under cron that is routine and must
// send no mail, but somebody who typed the line would take silence for success.
func (l Locking) reportSkip(ctx context.Context, a *app.App, skipped *lockfile.SkippedError) {
	message := "skipping the job under " + skipped.Error()
	switch {
	case skipped.Outdated:
		// This needs no terminal, since whoever started the build expects it to be deployed.
		a.Log.Log(ctx, l.OutdatedLevel, message, "hint", outdatedHint, "outdated", true)
	case !a.Stderr.IsTerminal():
		a.Log.Debug("nothing to do", "lock", skipped.Status.Lock, "reason", skipped.Reason)
	case skipped.Status.Paused != nil:
		a.Log.Info(message, "hint", "`cloudlock status` shows the pause, and `cloudlock resume` ends it")
	default:
		a.Log.Info(message, "hint", "to run it anyway, pass --again before the command")
	}
}

func (l Locking) reportBusy(ctx context.Context, a *app.App, busy *lockfile.BusyError) {
	hint := l.BusyHint
	if busy.Status.Paused != nil {
		hint = "`cloudlock resume` ends the pause"
	}
	a.Log.Log(ctx, l.busyLevel(slog.LevelError), busy.Error(), "hint", hint, "exit_code", l.BusyExitCode)
}

// busyLevel returns the level of a message about a busy lock. With -E 0 that is
// silent, so that cron has nothing to mail.
func (l Locking) busyLevel(usual slog.Level) slog.Level {
	if l.BusyExitCode == 0 {
		return slog.LevelDebug
	}
	return usual
}
