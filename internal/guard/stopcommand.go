package guard

import (
	"io"
	"os"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
)

const (
	// maxStopOutput bounds what is kept of a stop command's output.
	maxStopOutput = 4 << 10
	// outputPatience is how long a process that a stop command left behind may hold up
	// the end of its output.
	outputPatience = 100 * time.Millisecond
)

// A stopCommand stops work that no signal reaches, such as a container. It runs once.
type stopCommand struct {
	wanted bool
	script *script // nil until it has started
	// The guard reads the output itself. The job's own stderr may be a pipe to a wrapper
	// that has been killed, and the first write to that would kill the command.
	pipe   *os.File
	output chan string
}

func (c *stopCommand) running() bool {
	if c.script == nil {
		return false
	}
	_, ended := c.script.status()
	return !ended
}

// wantStopCommand starts the stop command beside the job, if it has time to run. One
// that cannot start now, as at the limit on processes, gets its turn after the KILL.
func (w *watch) wantStopCommand() {
	if w.stopCommand.wanted || len(w.spec.StopCommand) == 0 {
		return
	}
	w.stopCommand.wanted = true
	w.startGrace()
	if boottime.Now() < w.killAt && !w.outOfTime() {
		_ = w.startStopCommand()
	}
}

func (w *watch) startStopCommand() error {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()
	c := &w.stopCommand
	if c.script, err = w.job.launch(w.spec.StopCommand, w.spec, theirs); err != nil {
		_ = ours.Close()
		return err
	}
	c.pipe, c.output = ours, make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(ours, maxStopOutput))
		_, _ = io.Copy(io.Discard, ours)
		c.output <- string(text)
	}()
	return nil
}

// settleStopCommand ends a stop command that has started, and records its result.
func (w *watch) settleStopCommand() {
	if s := w.stopCommand.script; s != nil && w.result.Script.End == ScriptNotRun {
		w.result.Script = s.settle()
	}
}

// finishStopCommand is called when the job's processes have been dealt with. To stop
// the work late is better than to leave it running.
func (w *watch) finishStopCommand() {
	c := &w.stopCommand
	if !c.wanted {
		return
	}
	if c.script == nil {
		if err := w.startStopCommand(); err != nil {
			w.result.Script = ScriptResult{End: ScriptNotStarted, Errno: errnoOf(err)}
			return
		}
		w.awaitScript(c.script, w.spec.Grace, nil)
	}
	w.settleStopCommand()
	defer time.AfterFunc(outputPatience, func() { _ = c.pipe.Close() }).Stop()
	w.result.Script.Output = <-c.output
}
