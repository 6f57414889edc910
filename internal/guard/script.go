package guard

import (
	"io"
	"os"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
)

// A ScriptEnd says what became of a script, which is a hook or a stop command.
type ScriptEnd int

const (
	ScriptNotRun     ScriptEnd = iota // there was none, or no call for it
	ScriptNotStarted                  // because of Errno
	ScriptExited                      // with ExitCode
	ScriptKilled                      // its time was up
)

// A ScriptResult says how a script ended.
type ScriptResult struct {
	End      ScriptEnd
	ExitCode int
	Errno    syscall.Errno
	// Output is the beginning of what a stop command printed.
	Output string
}

// launch starts a script with the user, the environment and the input of spec.
func (j *job) launch(args []string, spec Spec, output *os.File) (*script, error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = stdin.Close() }()
	go func() {
		_, _ = io.WriteString(feed, spec.Input)
		_ = feed.Close()
	}()
	return j.startScript(args, spec, stdin, output)
}

// settle returns the result of a script, and kills it if it is still running.
func (s *script) settle() ScriptResult {
	if code, ended := s.status(); ended {
		return ScriptResult{End: ScriptExited, ExitCode: code}
	}
	s.kill()
	return ScriptResult{End: ScriptKilled}
}

// awaitScript waits until a script has ended, the limit has passed, or the wrapper
// revokes it. The wrapper's death changes nothing.
func (w *watch) awaitScript(s *script, limit time.Duration, orders <-chan Order) {
	for until := boottime.After(boottime.Now(), limit); boottime.Now() < until; {
		w.job.poll()
		if _, ended := s.status(); ended {
			return
		}
		w.alarm.Set(until)
		select {
		case <-w.alarm.C:
		case <-w.job.changed:
		case order, ok := <-orders:
			if !ok {
				orders = nil
			} else if order.Kind == Revoke {
				return
			}
		}
	}
}

// runScript obeys the order RunScript.
func (w *watch) runScript(spec Spec, orders <-chan Order) {
	s, err := w.job.launch(spec.Args, spec, os.Stderr)
	if err != nil {
		w.out.send(Report{Kind: Done, Result: Result{Script: ScriptResult{End: ScriptNotStarted, Errno: errnoOf(err)}}})
		return
	}
	w.out.send(Report{Kind: Started, PID: s.pid})
	w.awaitScript(s, spec.Timeout, orders)
	w.out.send(Report{Kind: Done, Result: Result{Script: s.settle()}})
}
