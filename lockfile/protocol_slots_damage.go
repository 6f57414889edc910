package lockfile

import (
	"context"
	"errors"
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
)

// This file deals with a slot whose object is not a usable record. The other slots
// still serve, but an exclusive caller cannot know that this one is empty.

// errNoRecordInSlot is damage too, since nobody else has a reason to use a slot's name.
var errNoRecordInSlot = errors.New("it is empty, or holds something else")

// A lastingDamage is a [*ForeignError] that no wait will ride out, since the store
// is answering properly.
type lastingDamage struct{ error }

func (e lastingDamage) Unwrap() error { return e.error }

// confirmDamage tells a damaged slot from a proxy's page, which would come for the main
// object too. It returns nil if the slot turns out to be sound.
func (s *slots) confirmDamage(ctx context.Context, p object.Policy, name string) error {
	main, f := s.main.bucket.file(s.main.key), s.file(name) // the renewals may be using the caller's own
	if err := main.look(ctx, p); err != nil {
		return err
	}
	if main.view().Garbled() {
		return main.foreignError()
	}
	if err := f.look(ctx, p); err != nil || !f.isForeign() {
		return err
	}
	return lastingDamage{f.foreignError()}
}

// foreign returns those of the named slots that were last seen to hold no usable record.
func (s *slots) foreign(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.files[name] == nil || !s.files[name].isForeign() })
}

func (f *file) isForeign() bool { return f.view().Record == nil && !f.view().Busy() }

// refuseDamagedSlots is for a caller who has found no free slot. It returns an error if
// one is damaged, unless the caller can still wait for another.
func (h *holding) refuseDamagedSlots(ctx context.Context, p object.Policy) error {
	wanted := h.options.want().Names()
	damaged := h.slots.foreign(wanted)
	if len(damaged) > 0 && (len(damaged) == len(wanted) || h.over(h.waitUntil)) {
		return h.slots.confirmDamage(ctx, p, damaged[0])
	}
	h.warnOfDamagedSlots(ctx)
	return nil
}

// warnOfDamagedSlots tells the user, once, that the caller is doing without a slot.
func (h *holding) warnOfDamagedSlots(ctx context.Context) {
	damaged := h.slots.foreign(h.options.want().Names())
	if len(damaged) == 0 || h.standing.warnedOfDamage {
		return
	}
	if err := h.slots.confirmDamage(ctx, h.bucket.policy(0), damaged[0]); is[lastingDamage](err) {
		h.standing.warnedOfDamage = true
		h.bucket.log.Warn("a slot is out of service", "error", err)
	}
}
