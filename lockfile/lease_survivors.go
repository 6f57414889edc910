package lockfile

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/lease"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// Outlast keeps the lock for work that should have stopped and has not, until wait
// returns. [Lease.Release] should follow. The work is described by survivors, which
// wait may replace through update, and which others see as [Holder.Survivors].
//
// It renews the lease even if that was revoked or has run out, for as long as nobody
// else has taken the lock. [Lock.Unlock] then returns a [*BusyError], unless it has Now.
func (l *Lease) Outlast(survivors string, wait func(update func(survivors string))) {
	l.stopRenewing()

	var described atomic.Pointer[string]
	described.Store(&survivors)
	ctx, cancel := context.WithCancel(context.WithoutCancel(l.ctx))
	var renewing sync.WaitGroup
	for _, h := range l.holdings {
		h.outlasted.Store(new(h.loss()))
		renewing.Go(func() {
			if err := h.renewForSurvivors(ctx, &described); ctx.Err() == nil {
				h.bucket.log.Warn("the lock no longer keeps others from what could not be stopped", "error", err)
				h.outlasted.Store(new(cmp.Or(h.loss(), err)))
				l.onLoss(err)
			}
		})
	}
	wait(func(survivors string) { described.Store(&survivors) })
	cancel()
	renewing.Wait()
}

// renewForSurvivors returns when ctx ends, or the record no longer names the caller. To
// revive a lease is safe, since whoever counts it as over first rewrites its record.
func (h *holding) renewForSurvivors(ctx context.Context, survivors *atomic.Pointer[string]) error {
	c := h.bucket.clock
	for {
		next := c.After(lease.Interval(h.ttl))
		err := h.file.update(ctx, h.bucket.renewalPolicy(h.ttl), func(v record.View) (edit, error) {
			if !h.owns(v) {
				return edit{}, h.file.lostError(h.holder.ID)
			}
			return edit{write, withReason(*survivors.Load(), h.renewed(v).WithSurvivors)}, nil
		})
		if err != nil {
			return err
		}
		if err := c.SleepUntil(ctx, next); err != nil {
			return err
		}
	}
}
