package lockfile

import (
	"cmp"
	"context"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/lease"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// KeepAlive calls [Lock.Extend] for the holder id, at once and then whenever a third of
// ttl has passed, and calls onRenewal, if set, after each. A zero ttl means the longest
// that id has asked for.
//
// It returns nil when ctx ends. After the first renewal it rides out any failure of the
// store, and returns a [*LostError] once the lock has been released, revoked or taken.
// It does not notice the lease running out meanwhile, so it protects no work by itself.
func (l *Lock) KeepAlive(ctx context.Context, id string, ttl time.Duration, onRenewal func()) error {
	return l.renew(ctx, id, ttl, record.View.Attended, func(r Renewal) {
		if r.Err == nil && onRenewal != nil {
			onRenewal()
		}
	})
}

// A Renewal is the result of one attempt to renew an acquired lock.
type Renewal struct {
	// Err is set if the attempt failed. Another follows.
	Err error

	clock    clock.Clock
	deadline clock.Instant
}

// Remaining returns how much longer the lock is certain to be exclusive unless it is
// renewed again, as [Lease.Remaining] does.
func (r Renewal) Remaining() time.Duration { return r.deadline - r.clock.Now() }

// Attend is [Lock.KeepAlive] for a caller that stops its work in time. It reports each
// attempt from the first that succeeds, and report must not block.
//
// From then on [Lock.Release] revokes the lease and waits, as [Lock.Unlock] does, and the
// caller frees the lock with [Lock.Finish].
func (l *Lock) Attend(ctx context.Context, id string, ttl time.Duration, report func(Renewal)) error {
	return l.renew(ctx, id, ttl, func(v record.View, ttl record.Span) record.Record { return v.Attended(ttl).Guarded() }, report)
}

// renew makes the first renewal in the given way, and then goes on renewing.
func (l *Lock) renew(ctx context.Context, id string, ttl time.Duration, first extender, report func(Renewal)) error {
	f, err := l.extend(ctx, id, ttl, first)
	if err == nil {
		// An endless lease needs no renewal, but its release should still end this call.
		length := min(cmp.Or(ttl, time.Duration(f.view().Record.Length())), defaultAcquireTTL)
		err = f.keepAlive(ctx, id, ttl, length, report)
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // This is how the caller ends it.
	}
	return err
}

// Outlast is [Lease.Outlast] for the holder id of an acquired lock, and renews its lease for
// ttl at a time. It returns nil when ctx ends, and a [*LostError] once the record no longer
// names id. [Lock.Finish] should follow.
func (l *Lock) Outlast(ctx context.Context, id string, ttl time.Duration, survivors string) error {
	if ttl <= 0 || ttl == Forever {
		return invalid("a lease that is renewed needs a finite length")
	}
	p := l.bucket.renewalPolicy(ttl)
	f, err := newSlots(l.file()).locate(ctx, p, id)
	for c := l.bucket.clock; err == nil; {
		next := c.After(lease.Interval(ttl))
		err = f.update(ctx, p, func(v record.View) (edit, error) {
			if !v.Record.HeldBy(id) {
				return edit{}, f.lostError(id)
			}
			return edit{write, withReason(survivors, v.Extended(record.Span(ttl)).WithSurvivors)}, nil
		})
		if err == nil {
			err = c.SleepUntil(ctx, next)
		}
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // This is how the caller ends it.
	}
	return err
}

func (f *file) keepAlive(ctx context.Context, id string, ttl, length time.Duration, report func(Renewal)) error {
	c := f.bucket.clock
	for {
		sentAt, _ := f.SentAt()
		deadline := sentAt + lease.Usable(length)
		report(Renewal{clock: c, deadline: deadline})
		if err := c.SleepUntil(ctx, sentAt+c.Jitter(length/3, 0.1)); err != nil {
			return err
		}
		p := f.bucket.renewalPolicy(length)
		p.OnFailure = func(err error) { report(Renewal{Err: err, clock: c, deadline: deadline}) }
		if err := f.update(ctx, p, f.extension(id, ttl, record.View.Attended)); err != nil {
			return err
		}
	}
}
