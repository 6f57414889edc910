package lockfile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// take takes the lease's locks. This is the whole protocol, from the top.
func (l *Lease) take() error {
	ctx := l.ctx // it also ends if a lock that is already held is lost

	// All callers go in the same order, so none waits for one who waits for it.
	ordered := slices.SortedFunc(slices.Values(l.holdings), func(a, b *holding) int { return cmp.Compare(a.main.key, b.main.key) })
	for i, h := range ordered {
		// 1. A caller with nothing to do waits for nothing.
		h.later = ordered[i+1:]
		if err := h.checkLaterWork(ctx); err != nil {
			return err
		}

		// 2. When the caller's turn comes, write it into the lock's record, or a
		// slot's. From then on its lease is renewed.
		if err := h.waitForTurn(ctx); err != nil {
			return err
		}
		h.bucket.log.Debug("acquired", "lock", h.file.url(), "id", h.holder.ID, "fence", h.fence)
		h.startRenewing()

		// 3. The whole lock is the caller's once each slot has been seen empty. No
		// new slot holder gets in meanwhile.
		if err := h.waitForSlots(ctx); err != nil {
			return err
		}
	}

	// 4. A record that was written before the caller had everything is pending: it
	// claims no period and has a short lease. Now the job is certain to start.
	if err := confirmAll(ctx, ordered); err != nil {
		return err
	}
	return cmp.Or(l.loss(), context.Cause(ctx))
}

// takeAll returns a lease on all the locks, or an error and nothing.
func takeAll(ctx context.Context, requests []Request, kind record.Kind) (*Lease, error) {
	requests, err := settle(requests, kind)
	if err != nil {
		return nil, err
	}
	return newCall(requests, kind).take(ctx)
}

// take is takeAll for requests that have been checked.
func (c *call) take(ctx context.Context) (*Lease, error) {
	for {
		lease := c.newLease(ctx)
		c.lastLease = lease
		err := lease.take()
		if err == nil {
			lease.attempt = c.attemptMade()
			return lease, nil
		}
		if problem := lease.undo(); problem != nil {
			return nil, problem
		}
		if !c.mayStartOver(err) {
			c.noteRefusal(ctx, err)
			return nil, err
		}
		c.waited = true
		if err := c.bucket.clock.SleepUntil(ctx, c.bucket.clock.After(restartPause)); err != nil {
			return nil, err
		}
	}
}

// mayStartOver reports whether a caller should wait afresh, under a new ID, after err
// has cost it locks that it already had.
func (c *call) mayStartOver(err error) bool {
	// A caller who met its own claim would take it for another's, and skip in silence.
	if c.mayHaveClaimed || c.over(c.waitUntil) {
		return false
	}
	if is[*LostError](err) {
		return !c.isStep() // no job had started, so an operator who took the lock away meant another
	}
	if busy, ok := errors.AsType[*BusyError](err); ok {
		return busy.Status.Paused != nil && busy.OtherSchedule == ""
	}
	return c.bucket.Classify(err).Transient() || c.isOutage(err)
}

// over reports whether a wait that lasts until the given instant has ended, or a
// period for which the caller was waiting has.
func (c *call) over(until clock.Instant) bool {
	now := c.bucket.clock.Wall()
	return c.bucket.clock.Now() >= until || slices.ContainsFunc(c.works, func(w *work) bool { return w.periodOver(now) })
}
