package lockfile

import (
	"context"
	"errors"
	"fmt"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// DestroyOptions widen what [Lock.Destroy] may remove.
type DestroyOptions struct {
	// Held allows a lock that is held. The next holder may overlap this one.
	Held bool
	// Foreign allows an object that is not a lock, whatever it is, and a damaged slot,
	// queue or output. A record in a newer format is left alone even so.
	Foreign bool
}

// Destroy removes the lock's object with its history, slots, queue and output, so that
// the fence starts again and periods, keys and sequences are forgotten. It returns the
// status that it found, which is zero if there was no object, or a [*BusyError] or
// [*ForeignError] for what the options do not allow.
func (l *Lock) Destroy(ctx context.Context, o DestroyOptions) (Status, error) {
	found, err := l.file().destroy(ctx, o, refuseSlots)
	if errors.Is(err, errHasSlots) {
		found, err = l.destroyWithSlots(ctx, o)
	}
	if err != nil {
		return found, err
	}
	for _, suffix := range []string{queueSuffix, succeededSuffix, failedSuffix} {
		if err := l.bucket.deleteSideObject(ctx, l.key+suffix, o.Foreign); err != nil {
			return found, err
		}
	}
	return found, l.destroyUnlistedSlots(ctx, o.Foreign)
}

// errHasSlots says that a lock cannot be destroyed without a look at its slots.
var errHasSlots = errors.New("the lock has slots")

func refuseSlots(*file) error { return errHasSlots }

// destroyWithSlots removes the list of slots only while it holds the whole lock, since
// without that list an exclusive caller would not see a slot's holder.
func (l *Lock) destroyWithSlots(ctx context.Context, o DestroyOptions) (Status, error) {
	s, err := l.readWhole(ctx)
	if err != nil {
		return Status{}, err
	}
	found := s.status()
	lease, err := l.Hold(ctx, RunOptions{Options: Options{Command: "destroy", ignorePause: true}})
	names := s.main.listedSlots()
	switch {
	case err == nil:
		defer func() { _ = lease.undo() }() // which finds nothing to do once the object has gone
		names = lease.holdings[0].slotsToDrain
	case o.Held && (is[*BusyError](err) || is[*ForeignError](err)):
		// The caller has waived exclusion.
	default:
		return found, err
	}

	err = s.each(ctx, names, func(ctx context.Context, f *file) error {
		f.Forget()
		if _, err := f.destroy(ctx, o, refuseSlots); !is[*BusyError](err) {
			return err
		}
		return nil // its caller will find the lock busy, or gone, and go on from there
	})
	if err != nil {
		return found, err
	}
	if lease != nil {
		lease.stopRenewing()
	}
	_, err = l.file().destroy(ctx, o, func(f *file) error {
		if o.Held || f.view().Record.HeldBy(lease.id) {
			return nil
		}
		return f.lostError(lease.id)
	})
	return found, err
}

// destroyUnlistedSlots removes what a caller has left who never got past the main
// object. That takes a listing, which is optional.
func (l *Lock) destroyUnlistedSlots(ctx context.Context, evenDamaged bool) error {
	var idle []*file
	_ = l.bucket.readAll(ctx, l.key+slotInfix, func(f *file) { // they hold nothing up if they stay
		key, isSide := lockOfSideObject(f.key, f.Last().Body)
		if !isSide && evenDamaged {
			key, isSide = lockOfDamagedObject(f.key, f.Last().Body)
		}
		if isSide && key == l.key && !f.view().Busy() {
			idle = append(idle, f)
		}
	})
	for _, f := range idle {
		if _, err := f.destroy(ctx, DestroyOptions{Foreign: evenDamaged}, refuseSlots); err != nil && !is[*BusyError](err) {
			return err
		}
	}
	return nil
}

// destroy removes one object. For a record that lists slots, checkSlots decides.
func (f *file) destroy(ctx context.Context, o DestroyOptions, checkSlots func(*file) error) (Status, error) {
	var found Status
	var target string
	err := f.inspect(ctx, func(v record.View) (edit, error) {
		if v.Content == record.Absent {
			return edit{}, nil
		}
		if f.LostReplies() == 0 {
			found, target = f.status(), f.Last().Version
		}
		switch {
		case f.Last().Version != target:
			return edit{}, &StoreError{
				Fault: Unusable,
				Err:   fmt.Errorf("%s changed after a request whose reply was lost, so it may be a new lock already", f.url()),
				Hint:  "look at its status, and destroy it again if need be",
			}
		case v.Content == record.FromNewer, v.Record == nil && !o.Foreign:
			return edit{}, f.foreignError()
		case f.listedSlots() != nil:
			return edit{erase, v.Vacated()}, checkSlots(f)
		case v.Busy() && !o.Held:
			return edit{}, f.obstacle()
		case v.Record == nil:
			return f.eraseForeign()
		default:
			return edit{erase, v.Vacated()}, nil
		}
	})
	return found, err
}

// eraseForeign deletes an object that cannot be closed first. Where the delete
// takes no condition, one that may still arrive is not sent again.
func (f *file) eraseForeign() (edit, error) {
	if f.LostReplies() > 0 && !f.bucket.DeleteIsConditional() {
		return edit{}, &StoreError{
			Fault: Unusable,
			Err:   fmt.Errorf("the request to delete %s got no answer", f.url()),
			Hint:  "it may still arrive: leave the lock unused for 15 minutes",
		}
	}
	return edit{action: erase}, nil
}
