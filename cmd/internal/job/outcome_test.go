package job

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func TestWhichExitCodeWins(t *testing.T) {
	full := errors.New("no space left on device")
	interrupted := supervise.Result{ExitCode: 130, Signal: syscall.SIGINT}
	stopped := func(r supervise.Result, why supervise.Reason) supervise.Result { r.Stopped = why; return r }
	for name, c := range map[string]struct {
		result    supervise.Result
		outputErr error
		kind      Kind
		code      int
		diesOfINT bool
	}{
		"a success":                     {kind: Ran},
		"the job's own 76":              {result: supervise.Result{ExitCode: 76}, kind: Ran, code: 76},
		"lost output spoils a success":  {outputErr: full, kind: Failed, code: 71},
		"a failure beats lost output":   {result: supervise.Result{ExitCode: 3}, outputErr: full, kind: Ran, code: 3},
		"INT beats lost output":         {result: interrupted, outputErr: full, kind: Ran, code: 130, diesOfINT: true},
		"the timeout beats exit 0":      {result: supervise.Result{Stopped: supervise.TimedOut}, outputErr: full, kind: TimedOut, code: 124},
		"the timeout beats INT":         {result: stopped(interrupted, supervise.TimedOut), kind: TimedOut, code: 124},
		"a lost lock beats exit 0":      {result: supervise.Result{Stopped: supervise.LeaseEnded}, outputErr: full, kind: Lost, code: 76},
		"a lost lock beats INT":         {result: stopped(interrupted, supervise.LeaseEnded), kind: Lost, code: 76},
		"a dead guard counts as a loss": {result: supervise.Result{Stopped: supervise.GuardDied}, kind: Lost, code: 76},
	} {
		t.Run(name, func(t *testing.T) {
			o := judge(c.result, "gs://b/job", time.Minute, c.outputErr)
			if o.Kind != c.kind || o.ExitCode != c.code || exit.Code(o.Exit()) != c.code {
				t.Errorf("got %+v; want kind %d and exit code %d", o, c.kind, c.code)
			}
			if dies := cause.Is[*supervise.SignalError](o.Exit()); dies != c.diesOfINT {
				t.Errorf("dies of INT: %v", dies)
			}
			if hasReason := o.reason() != ""; hasReason != (c.kind != Ran) {
				t.Errorf("the reason is %q", o.reason())
			}
		})
	}
}

func TestOutcomeOfACallerThatNeverStarted(t *testing.T) {
	locking := Locking{BusyExitCode: 0, SkipExitCode: 99}
	for name, c := range map[string]struct {
		err  error
		kind Kind
		code int
	}{
		"busy":                  {&lockfile.BusyError{}, Busy, 0},
		"skipped":               {&lockfile.SkippedError{}, Skipped, 99},
		"a failure is not busy": {&lockfile.StoreError{Err: errors.New("503")}, Failed, 69},
		"not the holder":        {&lockfile.LostError{}, Failed, 76},
		"no such command":       {supervise.ErrNotFound, Failed, 127},
		"bad usage":             {lockfile.ErrInvalid, Refused, 64},
		"TERM during the wait":  {&supervise.SignalError{Signal: syscall.SIGTERM}, Interrupted, 143},
	} {
		t.Run(name, func(t *testing.T) {
			o := locking.notStarted(c.err)
			if o.Kind != c.kind || o.ExitCode != c.code {
				t.Errorf("got %+v; want kind %d and exit code %d", o, c.kind, c.code)
			}
			if !errors.Is(o.forRecord(), lockfile.ErrNotStarted) {
				t.Error("the lock would record a run")
			}
		})
	}
}
