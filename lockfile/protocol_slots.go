package lockfile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// This file keeps slot holders and an exclusive holder apart. Each side writes its
// own object and then reads the other's, so at least one sees the other. Each frees
// an expired lease before counting it as gone, because its holder could revive it.

const (
	// slotsAtOnce is how many slots a caller reads before it tries for those that are free.
	slotsAtOnce = 16
	// waitingTTL is the lease of an exclusive caller who waits for the slots, unless the
	// store is so slow that it would not last for tripsInALease requests.
	waitingTTL    = 6 * time.Second
	tripsInALease = 24
)

// takeAnySlot takes the first of the named slots that it can. Most callers get the
// first, so that one is tried without a look at the others.
func (h *holding) takeAnySlot(ctx context.Context, p object.Policy, names []string) error {
	h.slots.file(names[0]).Forget()
	if err := h.takeSlot(ctx, p, names[0]); !isUnavailableSlot(err) {
		return err
	}
	for batch := range slices.Chunk(names[1:], slotsAtOnce) {
		if err := h.slots.read(ctx, p, batch); err != nil {
			return err
		}
		for _, name := range batch {
			if err := h.takeSlot(ctx, p, name); !isUnavailableSlot(err) {
				return err
			}
		}
	}
	if err := h.main.look(ctx, p); err != nil {
		return err
	}
	if err := h.admit(h.main); err != nil {
		return err
	}
	if err := h.refuseDamagedSlots(ctx, p); err != nil {
		return err
	}
	return h.slotsBusy(h.main.status(), h.options.want().Names())
}

// isUnavailableSlot reports whether err concerns one slot, so that another may still do.
func isUnavailableSlot(err error) bool {
	if foreign, ok := errors.AsType[*ForeignError](err); ok {
		return foreign.Status.Slot != ""
	}
	busy, ok := errors.AsType[*BusyError](err)
	return ok && busy.Status.Slot != ""
}

// slotsBusy returns the error for a caller who is kept out by the named slots.
func (h *holding) slotsBusy(lock Status, names []string) *BusyError {
	return &BusyError{Status: lock.withSlots(h.slots.statuses(names))}
}

// takeSlot takes one slot, and keeps it if the main object then lets the caller pass.
func (h *holding) takeSlot(ctx context.Context, p object.Policy, name string) error {
	err := h.claim(ctx, p, h.slots.file(name))
	if err == nil {
		// The slot may need a second write, which a write limit is certain to put off.
		p.GiveUp, p.Until = nil, max(p.Until, h.bucket.clock.After(3*object.WriteGap))
		err = h.passMainUnderFreshLease(ctx, p, name)
	}
	if err == nil {
		return nil
	}
	if problem := h.giveBack(ctx); problem != nil {
		h.bucket.log.Debug("a write may have taken a slot; if so, its lease will run out", "error", problem)
	}
	h.file = h.main
	return err
}

// passMainUnderFreshLease looks at the main object again after any renewal, since the
// look counts only if the lease that the job starts under is older.
func (h *holding) passMainUnderFreshLease(ctx context.Context, p object.Policy, name string) error {
	for {
		if err := h.passMain(ctx, p, name); err != nil {
			return err
		}
		if h.mustKeepSlot() {
			if err := h.keepSlot(ctx, p); err != nil {
				return err
			}
			continue
		}
		if h.hasFreshLease() {
			return nil
		}
		if h.bucket.clock.Now() >= p.Until {
			return h.tooSlow()
		}
		if err := h.freshen(ctx, p); err != nil {
			return err
		}
	}
}

// passMain returns nil once the main object has been seen free, and listing the slot.
func (h *holding) passMain(ctx context.Context, p object.Policy, name string) error {
	h.main.Forget()
	err := h.main.update(ctx, p, func(v record.View) (edit, error) {
		if err := h.admit(h.main); err != nil {
			return edit{}, err
		}
		if v.Record.State == record.Free && v.Record.Slots.Has(name) && !h.mustKeepMain() && !growsOld(v.Date.Sub(v.Modified), record.Span(h.ttl)) {
			return edit{}, nil
		}
		next := v.Vacated()
		list, fits := next.Slots.With(name, h.options.want())
		if !fits {
			return edit{}, invalid("%s has had too many different slots: use the same pool each time, or destroy the lock to start afresh", h.main.url())
		}
		next.Slots, next.Keep = list, next.Keep || h.mustKeepMain()
		return edit{write, next}, nil
	})
	return h.explainConflict(ctx, h.main, err)
}

// waitForSlots returns nil once the holder of the main object has seen each slot empty.
func (h *holding) waitForSlots(ctx context.Context) error {
	waiting := h.slotsToDrain
	if len(waiting) == 0 {
		return nil
	}
	batch := len(waiting)
	drain := func(ctx context.Context, p object.Policy) error {
		p.OnFailure = nil // it is written for one goroutine
		for len(waiting) > 0 {
			err := h.slots.each(ctx, waiting[:batch], func(ctx context.Context, f *file) error { return f.freeIfExpired(ctx, p) })
			if err != nil {
				return err
			}
			occupied := h.slots.occupied(waiting[:batch])
			if damaged := h.slots.foreign(occupied); len(damaged) > 0 {
				if err := h.slots.confirmDamage(ctx, p, damaged[0]); err != nil {
					return err
				}
			}
			waiting = append(occupied, waiting[batch:]...)
			if len(occupied) > 0 {
				batch = 1 // all must end, so there is no need to watch more than one
				return h.slotsBusy(h.main.blankStatus(), waiting)
			}
			batch = len(waiting)
		}
		return nil
	}

	mustShorten := h.ttl > waitingTTL && !h.over(h.waitUntil)
	return h.repeat(ctx, max(h.waitUntil, h.bucket.clock.After(raceTime)), func(ctx context.Context, p object.Policy) error {
		err := drain(ctx, p)
		if mustShorten && is[*BusyError](err) {
			mustShorten = false
			return cmp.Or(h.shortenLease(ctx), err)
		}
		return err
	})
}

// shortenLease gives a caller who is waiting for the slots a lease of a few seconds, so
// that it keeps others out no longer than any waiter if it is killed. No job depends on
// that lease, and a caller who loses it starts over.
func (h *holding) shortenLease(ctx context.Context) error {
	h.renewals.Stop()
	ttl := min(max(waitingTTL, tripsInALease*h.file.RoundTrip()), h.ttl)
	err := h.file.update(ctx, h.bucket.policy(releasePatience), func(v record.View) (edit, error) {
		if !h.owns(v) || v.Record.State != record.Held {
			return edit{}, h.file.lostError(h.holder.ID)
		}
		next := v.Carried()
		next.TTL, next.Ends.TTL = record.Span(ttl), time.Time{}
		return edit{write, next}, nil
	})
	// The slots that the caller has seen empty count only if its lease never lapsed.
	if err := cmp.Or(context.Cause(ctx), h.renewals.Err()); err != nil {
		return err
	}
	if err != nil {
		return &LostError{Status: h.file.blankStatus(), Reason: "its lease could not be renewed: " + err.Error()}
	}
	h.ttl = ttl
	h.startRenewing()
	return nil
}

// freeIfExpired reads a slot, and frees it if its holder's lease has run out.
func (f *file) freeIfExpired(ctx context.Context, p object.Policy) error {
	f.Forget()
	return f.update(ctx, p, func(v record.View) (edit, error) {
		switch {
		case v.Busy():
			return edit{}, nil
		case v.Record.HasHolder():
			return edit{write, v.Vacated()}, nil
		default:
			return edit{}, nil
		}
	})
}

// refuseIfSlotsAreTaken spares the slots' callers an exclusive one who would shut
// them out only to give up. It is a courtesy: waitForSlots is what excludes.
func (h *holding) refuseIfSlotsAreTaken(ctx context.Context, p object.Policy, v record.View) error {
	if canWait := !h.over(h.waitUntil); canWait || v.Record.Slots == nil {
		return nil
	}
	if err := h.slots.readListed(ctx, p); err != nil {
		return err
	}
	taken := slices.DeleteFunc(h.slots.occupied(v.Record.Slots.Names()), func(name string) bool { return !h.slots.file(name).view().Busy() })
	if len(taken) > 0 {
		return &BusyError{Status: h.slots.status()}
	}
	return nil
}
