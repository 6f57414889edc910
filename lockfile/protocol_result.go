package lockfile

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// maxReasonSize bounds a job's reason in the history, in bytes.
const maxReasonSize = 200

// signatureRoom covers what a record gains when it is signed for a write.
const signatureRoom = 64

// lostReason is the history's reason for a run that did not keep its lock to the end.
const lostReason = "the lock was lost or revoked"

// A jobError is what a job returned, with what that says about the job's own
// lock. It has no Unwrap method, because neither a caller nor an outer Run may
// find in it what speaks for another lock.
type jobError struct {
	err                      error
	lost                     *LostError
	notStarted, stillRunning bool
	// echoesLoss is set if err reports the cancellation that the loss of the lease caused.
	echoesLoss bool
}

func newJobError(err error, isOwnLock func(url string) bool) *jobError {
	// Work that could not be stopped is still running under every lock around it.
	e := &jobError{err: err, stillRunning: errors.Is(err, ErrStillRunning)}
	for part := range parts(err) {
		if lost, ok := part.(*LostError); ok && isOwnLock(lost.Status.Lock) && e.lost == nil { //nolint:errorlint // parts does the unwrapping.
			e.lost = lost
		}
		e.notStarted = e.notStarted || matches(part, ErrNotStarted)
	}
	return e
}

// forCaller returns the job's own error, unless it could be misread.
func (e *jobError) forCaller() error {
	lost, _ := errors.AsType[*LostError](e.err)
	if lost != e.lost || e.echoesLoss || is[*BusyError](e.err) || is[*SkippedError](e.err) || errors.Is(e.err, ErrNotStarted) {
		return e
	}
	return e.err
}

// outcome describes the job's end for the history, or is nil if it never began.
func (e *jobError) outcome(leaseLost bool) *record.Run {
	if e.notStarted {
		return nil
	}
	end := &record.Run{Outcome: record.Failed, Reason: reasonOf(e.err)}
	var exit interface{ ExitCode() int }
	exited := errors.As(e.err, &exit)
	switch {
	case e.lost != nil, leaseLost && !exited:
		end.Reason = lostReason // even a nil may mean only that the job gave up
	case is[*LostError](e.err):
		// The job lost another lock, so no exit code makes it a success.
	case e.err == nil:
		end.ExitCode = new(0)
	case exited:
		end.ExitCode = new(exit.ExitCode())
	}
	if end.ExitCode != nil && *end.ExitCode == 0 {
		end.Outcome = record.Succeeded
	}
	return end
}

// failedStart describes for the history a job that could not begin and has an exit code
// for that, as a mistyped command has. It is nil for any other.
func (e *jobError) failedStart(now time.Time) *record.Run {
	var exit interface{ ExitCode() int }
	if !e.notStarted || !errors.As(e.err, &exit) || exit.ExitCode() == 0 {
		return nil
	}
	return &record.Run{EndedAt: record.Stamp(now), Outcome: record.Failed, ExitCode: new(exit.ExitCode()), Reason: reasonOf(e.err)}
}

func (e *jobError) Error() string { return e.err.Error() }

func (e *jobError) Is(target error) bool {
	switch target {
	case ErrBusy, ErrSkipped:
		return false
	case ErrLost:
		return e.lost != nil
	case context.Canceled:
		return !e.echoesLoss && errors.Is(e.err, target)
	case ErrNotStarted:
		return e.notStarted
	default:
		return errors.Is(e.err, target)
	}
}

func (e *jobError) As(target any) bool {
	switch target := target.(type) {
	case **BusyError, **SkippedError:
		return false
	case **LostError:
		if e.lost != nil {
			*target = e.lost
		}
		return e.lost != nil
	default:
		return errors.As(e.err, target)
	}
}

// parts yields err and all that it wraps, but nothing of an inner Run's jobError.
func parts(err error) iter.Seq[error] {
	return func(yield func(error) bool) {
		for queue := []error{err}; len(queue) > 0; queue = queue[1:] {
			switch part := queue[0].(type) { //nolint:errorlint // This is the unwrapping.
			case nil, *jobError:
				continue
			case interface{ Unwrap() error }:
				queue = append(queue, part.Unwrap())
			case interface{ Unwrap() []error }:
				queue = append(queue, part.Unwrap()...)
			}
			if !yield(queue[0]) {
				return
			}
		}
	}
}

// matches is [errors.Is] without unwrapping.
func matches(err, target error) bool {
	custom, ok := err.(interface{ Is(target error) bool })
	return err == target || ok && custom.Is(target) //nolint:errorlint // parts does the unwrapping.
}

// An abandonedError stands for the result of a job that never returned.
type abandonedError struct{}

func (e abandonedError) Error() string { return e.Reason() }

func (abandonedError) Reason() string { return "the job panicked, or ended its goroutine" }

// A stoppedError stands for the result of a job that returned nil once its context had ended.
type stoppedError struct{ cause error }

func (e stoppedError) Error() string { return e.Reason() + ": " + e.cause.Error() }

func (e stoppedError) Unwrap() error { return e.cause }

func (stoppedError) Reason() string { return "the job was asked to stop" }

// reasonOf returns the reason that a job's error gives for the history, if any.
func reasonOf(err error) string {
	var reasoned interface{ Reason() string }
	if !errors.As(err, &reasoned) {
		return ""
	}
	return shortReason(reasoned.Reason())
}

// shortReason returns as much of a reason as a record has room for.
func shortReason(reason string) string {
	reason = strings.ToValidUTF8(reason, "\uFFFD")
	return strings.ToValidUTF8(reason[:min(len(reason), maxReasonSize)], "")
}

// withReason returns the record that build makes of as much of an operator's reason as fits.
func withReason(reason string, build func(reason string) record.Record) record.Record {
	for reason = shortReason(reason); ; reason = strings.ToValidUTF8(reason[:len(reason)/2], "") {
		next := build(reason)
		if _, err := encodeWithin(next.Trimmed(0), MaxRecordSize-signatureRoom); err == nil || reason == "" {
			return next
		}
	}
}
