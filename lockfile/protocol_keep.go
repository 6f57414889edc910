package lockfile

import (
	"context"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A kept lock is kept for every caller. Each slot has a record of its own, so the first
// that is kept tells the main record, and the main record tells the others.

// mustKeepMain reports whether the caller's slot is kept, and the main record is not yet.
func (h *holding) mustKeepMain() bool { return h.file.view().Record.Keep && !h.main.view().Record.Keep }

// mustKeepSlot reports the opposite.
func (h *holding) mustKeepSlot() bool { return h.main.view().Record.Keep && !h.file.view().Record.Keep }

// keepSlot makes the slot that the caller has just taken a kept one. That renews its lease.
func (h *holding) keepSlot(ctx context.Context, p object.Policy) error {
	err := h.file.update(ctx, p, func(v record.View) (edit, error) {
		if !h.owns(v) || v.Record.State != record.Held {
			return edit{}, h.file.lostError(h.holder.ID)
		}
		next := v.Carried()
		next.Keep = true
		next.Fence++
		return h.enter(next, v.Record.Holder.Pending)
	})
	if err != nil {
		return err
	}
	return h.noteEntry(ctx, p)
}
