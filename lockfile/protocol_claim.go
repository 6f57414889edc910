package lockfile

import (
	"context"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// resultRoom is kept free in a held record for what later writes will add.
const resultRoom = 2 << 10

// claim makes one attempt to write the caller into f, on condition that f has not
// changed since it was judged. An expired lease too is replaced, never deleted first.
// From here on, f is the caller's file.
func (h *holding) claim(ctx context.Context, p object.Policy, f *file) error {
	h.file, h.holdUntil = f, 0
	if f.untouched() && !h.keeps() && !h.isStep() && h.bucket.traits.Unproven == "" {
		f.AssumeAbsent() // as such a lock is whenever it is free
	}
	err := f.update(ctx, p, func(v record.View) (edit, error) {
		switch {
		case h.owns(v) && f.slot != "" && !h.isStep() && v.Record.State == record.Held:
			// An earlier attempt gave this slot back, and that request may still arrive.
			// It cannot land once the object has changed.
			return h.enter(v.Carried(), v.Record.Holder.Pending)
		case h.owns(v):
			return edit{}, nil // a write of an earlier attempt has landed late
		case h.isStep():
			return h.claimStep(ctx, v)
		}
		if err := h.admit(f); err != nil {
			return edit{}, err
		}
		if err := h.refuseIfSlotsAreTaken(ctx, p, v); err != nil {
			return edit{}, err
		}
		next := v.Vacated()
		next.State, next.Slot = record.Held, f.slot
		if h.keeps() || next.Keep {
			next.Keep = true
			next.Fence++
		}
		return h.enter(next, h.mustBePending(v))
	})
	if !h.isStep() {
		err = h.explainConflict(ctx, f, err)
	}
	if err != nil {
		f.Forget()
		return err
	}
	if !f.Answered() {
		return h.bucket.noClock() // such a store could never let this lease expire
	}
	return h.noteEntry(ctx, p)
}

// mustBePending reports whether the caller has other locks or slots to wait for. An
// acquired lease is long, so it is pending too where it may be taken in vain: a slot
// may have to be given back, and an endless lease may land after its sender has gone.
func (h *holding) mustBePending(v record.View) bool {
	mayBeInVain := h.file != h.main || h.options.TTL == Forever
	// Others act on a claim as soon as they see it, so it waits until no lock can refuse.
	claimMustWait := h.work.claims() && len(h.requests) > 1
	return len(h.later) > 0 || claimMustWait || v.Record.Slots != nil || h.kind == record.ByAcquire && mayBeInVain
}

// enter returns the edit that makes the caller the holder in next.
func (h *holding) enter(next record.Record, pending bool) (edit, error) {
	holder, ttl := h.holder, record.Span(h.ttlWhile(pending))
	holder.Kind, holder.Pending, holder.AcquiredAt = record.ByRun, pending, record.Stamp(h.file.StoreTime())
	if h.kind == record.ByAcquire && !pending {
		holder.Kind, holder.Lease = record.ByAcquire, ttl
	}
	next.Holder, next.TTL, next.Ends = &holder, ttl, record.Ends{}
	if !pending {
		next = next.WithHold(h.options.MinHold)
		h.work.claim(&next)
		h.mayHaveClaimed = h.mayHaveClaimed || h.work.periodic()
	}
	_, err := encodeWithin(next.Trimmed(0), MaxRecordSize-resultRoom)
	return edit{write, next}, err
}

// noteEntry takes note of the record that the caller has just been found in, and sees
// to it that at least half of the lease lies ahead.
func (h *holding) noteEntry(ctx context.Context, p object.Policy) error {
	r := h.file.view().Record
	h.pending, h.fence, h.startedAt = r.Holder.Pending, r.Fence, h.file.view().AcquiredAt()
	if !h.isStep() {
		h.ttl, h.slotsToDrain = h.ttlWhile(h.pending), r.Slots.Names()
	}
	if r.Holder.Kind == record.ByAcquire {
		if err := h.file.keepMainYoung(ctx, p); err != nil {
			return err
		}
	}
	err := h.freshen(ctx, p)
	if !h.pending {
		h.holdUntil = h.bucket.clock.After(h.options.MinHold)
	}
	return err
}
