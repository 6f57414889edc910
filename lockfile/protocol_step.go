package lockfile

import (
	"context"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// takeStep makes one attempt to run under the lock, or the slot, that was acquired.
func (h *holding) takeStep(ctx context.Context, p object.Policy) error {
	f, err := h.slots.locate(ctx, p, h.holder.ID)
	if err != nil {
		return err
	}
	return h.claim(ctx, p, f)
}

// claimStep returns the record that takes the one step lease of an acquired lock.
func (h *holding) claimStep(ctx context.Context, v record.View) (edit, error) {
	if err := h.file.requireBucket(ctx); err != nil {
		return edit{}, err
	}
	if err := h.file.requireHeld(h.holder.ID); err != nil {
		return edit{}, err
	}
	if v.StepRunning() {
		return edit{}, &BusyError{Status: h.file.status()}
	}
	// The step notices a revocation no later than the lock's lease suggests.
	length := v.Record.Length()
	h.ttl = min(h.ttl, max(minTTL, time.Duration(length)))
	step := &record.Step{ID: h.step, TTL: record.Span(h.ttl)}
	return edit{write, v.Carried().Renewed(max(length, step.TTL)).WithStep(step)}, nil
}

// endStep leaves the lock held or, if it has been revoked and covers no other work,
// frees it. How one step ended says nothing about the work under the lock as a whole.
func (h *holding) endStep(v record.View) edit {
	if v.Record.State == record.Held {
		return edit{write, v.Extended(0).WithStep(nil)}
	}
	if v.Record.Holder.Guarded {
		return edit{write, v.Carried().WithStep(nil)}
	}
	v.Date = h.file.StoreTime()
	return edit{free, v.Vacated()}
}
