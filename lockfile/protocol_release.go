package lockfile

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// finish records how the job ended, and releases the lock unless some of the job still
// runs. The renewals have been stopped.
func (h *holding) finish(ctx context.Context, job *jobError, lost bool) {
	if h.result = job.outcome(lost); h.result != nil {
		*h.result = h.result.By(h.holder)
		h.result.StartedAt, h.result.EndedAt = h.startedAt, h.file.StoreTime().UTC().Round(time.Second)
	}
	h.failedStart = job.failedStart(h.file.StoreTime())
	if job.stillRunning {
		return
	}
	if err := h.release(ctx, h.result); err == nil {
		h.bucket.log.Debug("released", "lock", h.file.url())
	} else if !lost {
		h.bucket.log.Warn("could not release the lock", "error", err)
	}
}

// release ends the lease once its work has stopped. It outlives ctx. A nil end
// means that the work never began.
func (h *holding) release(ctx context.Context, end *record.Run) error {
	f, id := h.file, h.holder.ID
	p := h.bucket.policy(releasePatience)
	p.Timeout = releasePatience / 2
	if end != nil && h.step == "" && h.fence > 0 {
		// A success that is not recorded would mean a repeated run.
		p.Timeout = max(p.Timeout, h.bucket.renewalPolicy(h.ttl).Timeout)
		p.Until, p.RetryAll = max(p.Until, h.renewals.Deadline()), true
	}

	lostBefore := f.LostReplies()
	return f.update(context.WithoutCancel(ctx), p, func(v record.View) (edit, error) {
		switch {
		case h.owns(v) && h.step != "":
			return h.endStep(v), nil
		case h.owns(v):
			next := h.freed(v, end)
			if end != nil && v.Record.State == record.Held {
				next = next.WithHold(h.holdLeft())
			}
			return edit{free, next}, nil
		case end == nil && v.Busy() && v.TakesNotes() && h.hasClaimIn(v):
			// The caller's lease has run out, and another has the lock for other work.
			next := v.Carried()
			h.work.withdraw(&next, id)
			return edit{write, next}, nil
		case f.LostReplies() > lostBefore && (end != nil || !h.hasClaimIn(v)):
			return edit{}, nil // an earlier try has landed, and others have moved on
		case end == nil && h.work.claims() && f.obstacle() == nil:
			// The caller's claim may yet land, and spend the period or sequence. Any write stops that.
			next := v.Vacated()
			next.Keep = true
			h.work.withdraw(&next, id)
			return edit{write, next}, nil
		default:
			return edit{}, f.lostError(id)
		}
	})
}

// hasClaimIn reports whether v has a claim that this call made. A step has its lock's ID, but
// the sequence is not its own.
func (h *holding) hasClaimIn(v record.View) bool {
	return h.work.claims() && v.Record.HasClaimToWithdraw(h.holder.ID)
}

// freed returns the caller's record without its lease, and with what has become of its work.
func (h *holding) freed(v record.View, end *record.Run) record.Record {
	next, now := v.Carried(), h.file.StoreTime()
	if end == nil {
		h.work.withdraw(&next, h.holder.ID)
		if h.failedStart != nil && h.work.periodic() {
			next = h.work.period.enteredIn(next, now)
		}
		return next.Freed(h.failedStart)
	}
	h.work.settle(&next, end.Outcome, now)
	if h.handle.evicted.Load() {
		next = next.Stopped() // an operator has stopped the job, through whichever of its locks
	}
	return next.Freed(end)
}

// giveBack releases a lock that was, or may have been, taken for nothing. After
// an error it may still be taken.
func (h *holding) giveBack(ctx context.Context) error {
	if v := h.file.view(); !h.owns(v) {
		if h.file.LostReplies() == 0 && !h.hasClaimIn(v) {
			return nil
		}
		h.file.Forget()
	}
	if err := h.release(ctx, nil); !is[*LostError](err) {
		return err
	}
	return nil
}

// undo gives back what a failed take has taken. It returns an error only if a lock may stay
// taken for ever. Any other lease will run out.
func (l *Lease) undo() error {
	l.cancel(nil)
	l.stopRenewing()
	var endless atomic.Pointer[StoreError]
	l.eachHolding(func(h *holding) {
		switch err := h.giveBack(l.ctx); {
		case err != nil && h.options.TTL == Forever && !h.startedAt.IsZero():
			endless.Store(&StoreError{
				Fault: Unknown,
				Err:   fmt.Errorf("%s may now be held for ever, as %s: %w", h.main.url(), l.id, err),
				Hint:  "once the store answers, release it with the ID " + l.id,
			})
		case err != nil:
			h.bucket.log.Debug("a write may have taken the lock; if so, its lease will run out", "error", err)
		}
	})
	l.leaving.Wait()
	if err := endless.Load(); err != nil {
		return err
	}
	return nil
}

// eachHolding calls do for every lock at once, so that a slow one holds up no other.
func (l *Lease) eachHolding(do func(*holding)) {
	var group errgroup.Group
	group.SetLimit(l.holdings[0].bucket.parallel)
	for _, h := range l.holdings {
		group.Go(func() error { do(h); return nil })
	}
	_ = group.Wait() // nothing returns an error
}
