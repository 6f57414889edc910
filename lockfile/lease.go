package lockfile

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// A Lease is a caller's hold on a lock, or on several. Its methods are safe for
// concurrent use.
type Lease struct {
	id string
	// holdings are in the order in which the locks were given.
	holdings []*holding
	// attempt is the claim of the first lock that has a period.
	attempt record.Claim
	// standby is set if the caller has CatchUp or Retries.
	standby *standby
	// leaving waits for the caller to have left every queue.
	leaving sync.WaitGroup

	ctx     context.Context
	cancel  context.CancelCauseFunc
	renewed chan struct{}
	lost    chan struct{}
	lose    sync.Once
	// evicted is set once an operator has taken one of the locks away.
	evicted atomic.Bool

	release  sync.Once
	released atomic.Bool
	result   error
}

// ID returns the holder's ID.
func (l *Lease) ID() string { return l.id }

// Context returns the context for the work under the lock. It ends with the one
// given to [Lock.Hold], on release, or when the lease is lost, in which case its
// cause is a [*LostError].
func (l *Lease) Context() context.Context { return l.ctx }

// Fence returns a token that is greater than every earlier holder's. Ask for one with
// [Options.Keep]: a lock that is not kept remembers no holder, and gives zero.
// Each slot has its own. Of several locks, it is the first one's.
func (l *Lease) Fence() uint64 { return l.holdings[0].fence }

// Slot returns the numbered or named slot that is held, in the first lock that has one.
func (l *Lease) Slot() string {
	for _, part := range l.Parts() {
		if part.Slot != "" {
			return part.Slot
		}
	}
	return ""
}

// A Part is what a lease holds of one lock.
type Part struct {
	// Lock is the lock's URL. Slot and Fence are as in [Lease.Slot] and [Lease.Fence].
	Lock, Slot string
	Fence      uint64
}

// Parts describes each of the locks, in the order in which they were given.
func (l *Lease) Parts() []Part {
	var parts []Part
	for _, h := range l.holdings {
		part := Part{Lock: h.main.url(), Fence: h.fence}
		if !slot.IsShared(h.file.slot) {
			part.Slot = h.file.slot
		}
		parts = append(parts, part)
	}
	return parts
}

// Remaining returns how much longer the lock is certain to be exclusive unless
// it is renewed. All work must have stopped by then. It may be negative.
func (l *Lease) Remaining() time.Duration {
	deadline := clock.Forever
	for _, h := range l.holdings {
		deadline = min(deadline, h.renewals.Deadline())
	}
	return deadline - l.holdings[0].bucket.clock.Now()
}

// Grace returns how long before Remaining reaches zero the lease counts as lost.
func (l *Lease) Grace() time.Duration {
	grace := clock.Forever
	for _, h := range l.holdings {
		grace = min(grace, h.grace())
	}
	return grace
}

// Renewed receives after Remaining has grown. It serves one receiver.
func (l *Lease) Renewed() <-chan struct{} { return l.renewed }

// Lost is closed when the lease is lost or about to run out, even if the
// context was cancelled earlier for another reason.
func (l *Lease) Lost() <-chan struct{} { return l.lost }

// Release gives up the lock once the work under it has stopped with the given
// result. It returns a [*LostError] if the lease was lost meanwhile, and otherwise
// the result: a failure to release is only logged, since the lease then runs out.
// Later calls change nothing, and return the same. If the loss is what cancelled the
// work, the error does not match [context.Canceled], so it cannot pass for a shutdown.
//
// A kept lock records nil as a success, unless the lease was lost. An error with
// an ExitCode() int method is recorded as that exit code, and zero as a success.
// One with a Reason() string method is recorded with up to 200 bytes of that
// reason. A step's result is never recorded. See also [ErrNotStarted] and
// [ErrStillRunning].
//
// An error speaks only for its own lock, which its Status.Lock names. A result
// that says of an inner lock that it was busy, skipped, lost or not started
// is an ordinary failure here. The error that Release returns has its
// text, but [errors.Is] and [errors.As] do not find those in it.
func (l *Lease) Release(result error) error {
	l.release.Do(func() {
		l.cancel(nil)
		l.stopRenewing()
		loss := l.loss()
		job := newJobError(result, l.isOwnLock)
		job.echoesLoss = loss != nil && errors.Is(result, context.Canceled) && errors.Is(context.Cause(l.ctx), loss)
		l.eachHolding(func(h *holding) { h.finish(l.ctx, job, loss != nil) })
		l.leaving.Wait()
		switch {
		case loss == nil, errors.Is(job.lost, loss):
			l.result = job.forCaller()
		case job.echoesLoss && matches(result, context.Canceled):
			l.result = loss // the bare ctx.Err() adds nothing
		default:
			l.result = errors.Join(loss, job.forCaller())
		}
		l.released.Store(true)
	})
	return l.result
}

func (l *Lease) isOwnLock(url string) bool {
	return slices.ContainsFunc(l.holdings, func(h *holding) bool { return h.main.url() == url })
}
