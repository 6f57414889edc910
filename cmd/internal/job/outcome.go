package job

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A Kind is one way for a caller to end.
type Kind int

const (
	// Ran is a job that ended with a status of its own, or an acquire that has its locks.
	Ran Kind = iota
	// Skipped had nothing to do.
	Skipped
	// Busy found the lock held or paused.
	Busy
	// Interrupted got a signal before its job started.
	Interrupted
	// Refused was given bad usage or configuration.
	Refused
	// Lost had its job stopped, because the lock was lost.
	Lost
	// TimedOut had its job stopped at its timeout.
	TimedOut
	// CutShort had a period or a key, and a job that exited 0 when it was asked to stop.
	CutShort
	// Failed met a failure of the store or of the system.
	Failed
)

// An Outcome is how a caller ended. It alone decides the exit code, the hook, the
// ping and what the lock records.
type Outcome struct {
	Kind     Kind
	ExitCode int
	// Cause is why the exit code is not the job's own, and is nil if it is.
	Cause error
	// Signal is the one that ended the job or the wait, if any.
	Signal syscall.Signal
	// Started says whether a process of the job has run.
	Started bool
	// StopFailed says that a process could not be killed, or the stop command failed.
	StopFailed bool
	// StillRunning says that some of the work may go on, so that the lock is not released.
	StillRunning bool
}

// judge decides how a job has ended. A lost lock comes first, since another job may
// follow at once, and then the timeout. Output that was lost spoils only a success.
func judge(result supervise.Result, lockURL string, timeout time.Duration, outputErr error) Outcome {
	o := Outcome{Kind: Ran, ExitCode: result.ExitCode, Started: true, StopFailed: stopFailed(result)}
	switch result.Stopped {
	case supervise.LeaseEnded:
		o.Kind, o.ExitCode, o.Cause = Lost, exit.Lost, lostError(lockURL, "the lease ran out before it could be renewed")
	case supervise.GuardDied:
		o.Kind, o.ExitCode, o.Cause = Lost, exit.Lost, lostError(lockURL, "the guard process died, so nothing could make sure that the job ends within its lease")
	case supervise.TimedOut:
		o.Kind, o.ExitCode, o.Cause = TimedOut, exit.Timeout, timeoutError{timeout, o.StopFailed}
	default:
		o.Signal = result.Signal
	}
	return o.unlessOutputLost(outputErr)
}

type timeoutError struct {
	limit      time.Duration
	stopFailed bool
}

func (e timeoutError) Error() string { return "it " + e.whatHappened() }

func (e timeoutError) whatHappened() string {
	if e.stopFailed {
		return "could not be stopped at its timeout of " + e.limit.String()
	}
	return "was stopped at its timeout of " + e.limit.String()
}

// unlessCutShort turns a success into a failure if the job was asked to stop, by that
// signal. Many programs exit 0 then, however far they have come.
func (o Outcome) unlessCutShort(request syscall.Signal) Outcome {
	if request != 0 && o.Kind == Ran && o.ExitCode == 0 {
		o.Kind, o.ExitCode, o.Signal = CutShort, exit.Signal+int(request), request
		o.Cause = errors.New("the job exited 0 after it was asked to stop, so its work does not count as done")
	}
	return o
}

func lostError(lockURL, reason string) error {
	return &lockfile.LostError{Status: lockfile.Status{Lock: lockURL}, Reason: reason}
}

// unlessOutputLost turns a success into a failure if outputErr is set. A job cannot know
// that what it wrote, which may be a backup, met a full disk.
func (o Outcome) unlessOutputLost(outputErr error) Outcome {
	if outputErr != nil && o.Kind == Ran && o.ExitCode == 0 {
		o.Kind, o.ExitCode, o.Cause = Failed, exit.System, fmt.Errorf("the job exited 0, but some of its output is lost: %s", outputErr.Error())
	}
	return o
}

// notStarted is the outcome of a caller whose work err has kept from starting.
func (l Locking) notStarted(err error) Outcome {
	if lost, ok := errors.AsType[*lockfile.LostError](err); ok {
		err = lost // whatever else went wrong followed from this
	}
	o := Outcome{Kind: Failed, ExitCode: exit.Code(err), Cause: err}
	signal, isSignal := errors.AsType[*supervise.SignalError](err)
	switch {
	case cause.Is[*lockfile.SkippedError](err):
		o.Kind, o.ExitCode = Skipped, l.SkipExitCode
	case isClash(err):
		o.Kind = Busy // A job that is due has not run, which -E must not hide.
	case cause.Is[*lockfile.BusyError](err):
		o.Kind, o.ExitCode = Busy, l.BusyExitCode
	case isSignal:
		o.Kind, o.Signal = Interrupted, signal.Signal
	case o.ExitCode == exit.Usage:
		o.Kind = Refused
	}
	return o
}

func isBadCommand(err error) bool {
	return errors.Is(err, supervise.ErrNotFound) || errors.Is(err, supervise.ErrNotExecutable)
}

// isClash reports whether err refuses a period that was claimed on another schedule, or
// for another command.
func isClash(err error) bool {
	busy, ok := errors.AsType[*lockfile.BusyError](err)
	return ok && busy.OtherSchedule != ""
}

// reason says in one line why the run failed. It is empty if the exit code is the job's own.
func (o Outcome) reason() string {
	if lost, ok := errors.AsType[*lockfile.LostError](o.Cause); ok && o.Kind == Lost {
		return "the lock was lost: " + lost.Reason
	}
	if exit.IsSilent(o.Cause) {
		return ""
	}
	return o.Cause.Error()
}

// forRecord returns the outcome in the form that [lockfile.Lease.Release] records.
func (o Outcome) forRecord() error {
	var result error = recorded{o.ExitCode, o.reason()}
	switch {
	case !o.Started && isBadCommand(o.Cause):
		return errors.Join(result, lockfile.ErrNotStarted)
	case !o.Started:
		return errors.Join(o.Cause, lockfile.ErrNotStarted)
	case o.Kind == Lost:
		result = o.Cause
	}
	if o.StillRunning {
		return errors.Join(result, lockfile.ErrStillRunning)
	}
	return result
}

// A recorded is an exit code for the lock's history. Even a success is one, which tells
// the lock that the job ended by itself, whatever has become of the lease since.
type recorded struct {
	code   int
	reason string
}

func (r recorded) Error() string  { return exit.Status(r.code).Error() }
func (r recorded) ExitCode() int  { return r.code }
func (r recorded) Reason() string { return r.reason }

// Exit returns the outcome's exit code in the form that a command returns: an error that
// [exit.Code] turns back into the number, and that is not logged again. After an INT it
// names the signal, so that the process can die of it too.
func (o Outcome) Exit() error {
	switch {
	case o.Signal == syscall.SIGINT:
		return &supervise.SignalError{Signal: o.Signal}
	case o.ExitCode == 0:
		return nil
	default:
		return exit.Status(o.ExitCode)
	}
}
