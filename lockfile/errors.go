package lockfile

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	// ErrInvalid is wrapped by the errors for a bad name or option.
	ErrInvalid = errors.New("invalid argument")

	// ErrBusy, ErrSkipped and ErrLost match a [*BusyError], a [*SkippedError] and
	// a [*LostError] in [errors.Is].
	ErrBusy    = errors.New("the lock is busy")
	ErrSkipped = errors.New("there is nothing to do")
	ErrLost    = errors.New("the lock is not held")

	// ErrLastAttempt is returned by [Lease.StandBy].
	ErrLastAttempt = errors.New("no attempt follows this one")

	// ErrNotStarted may be wrapped by the function given to [Lock.Run], to say
	// that it did no work at all. The period stays open. No run is recorded, unless
	// the error also has an ExitCode() int method, as one for a missing program may.
	ErrNotStarted = errors.New("the job did not start")

	// ErrStillRunning may be wrapped by the function given to [Lock.Run], to
	// say that some of its work could not be stopped. The lock is then not
	// released, and its lease is left to run out.
	ErrStillRunning = errors.New("part of the job is still running")
)

// An invalidError reads like its cause, and matches [ErrInvalid] too.
type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, ErrInvalid} }

func invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// A BusyError says that the store answered, and somebody else has the lock.
type BusyError struct {
	Status Status
	// OtherSchedule, if set, is the schedule of a claim that covers the caller's period, but
	// was made on another schedule or for another [RunOptions.Job]. No wait helps.
	OtherSchedule string

	// inDoubt stands for a skip that is not yet certain, and never reaches the caller.
	inDoubt bool
	// passed says that the caller's period is over, so that its wait would only hold others up.
	passed bool
}

func (e *BusyError) Error() string {
	// A free lock is busy only for a reason, which follows and says enough.
	return fmt.Sprintf("%s is busy: %s", e.Status.Lock, strings.TrimPrefix(e.Status.String(), string(Free)+"; "))
}

// Is makes the error match [ErrBusy].
func (*BusyError) Is(target error) bool { return target == ErrBusy }

// A SkippedError says that there was nothing to do: the period or key has been
// done or, without [RunOptions.RetryFailed], attempted; the period falls in a
// pause, or its [RunOptions.CatchUp] has passed; its last attempt was another caller's;
// or the sequence is outdated.
type SkippedError struct {
	Status Status
	Reason string
	// Outdated is set if the reason is that a higher sequence has started.
	Outdated bool

	// lasts tells a caller who stands by whether to go on, and wait for how long at most.
	lasts skipLength
	wait  time.Duration
}

func (e *SkippedError) Error() string { return fmt.Sprintf("%s: %s", e.Status.Lock, e.Reason) }

// Is makes the error match [ErrSkipped].
func (*SkippedError) Is(target error) bool { return target == ErrSkipped }

// A LostError says that the caller does not hold the lock, or no longer does.
type LostError struct {
	// Status is the last state that was read; only its Lock is set if the store
	// could not be reached.
	Status Status
	Reason string
}

func (e *LostError) Error() string { return fmt.Sprintf("not holding %s: %s", e.Status.Lock, e.Reason) }

// Is makes the error match [ErrLost].
func (*LostError) Is(target error) bool { return target == ErrLost }

// A DiedError says that the holder of a period's last attempt died, and so cannot report
// that the period has failed. One of the callers who stand by gets it in that one's place.
type DiedError struct {
	Status  Status
	Host    string
	Attempt int
}

func (e *DiedError) Error() string {
	return fmt.Sprintf("the job under %s has failed: attempt %d was its last, and its holder died on %s", e.Status.Lock, e.Attempt, e.Host)
}

// A ForeignError says that the object is not a lock that this version can use.
// It has been left as it was.
type ForeignError struct {
	Status Status
	// Hint says what a person can do about it.
	Hint  string
	cause error
}

func (e *ForeignError) Unwrap() error { return e.cause }

func (e *ForeignError) Error() string {
	what := "lock"
	if e.Status.Slot != "" {
		what = "slot"
	}
	return fmt.Sprintf("%s is not a usable %s: %s", e.Status.Object(), what, e.Status.Detail)
}

// is reports whether err wraps an error of type E.
func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
