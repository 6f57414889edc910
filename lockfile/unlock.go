package lockfile

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// UnlockOptions say whom [Lock.Unlock] takes the lock from, and how.
type UnlockOptions struct {
	// ID, if set, must be the holder's; otherwise Unlock returns a [*LostError].
	ID string
	// Slot, if set, is the one slot to take away.
	Slot string
	// Reason, if set, reaches the holder's [*LostError] and the history, with the name
	// of this user and host. Up to 200 bytes of it are stored.
	Reason string
	// Now frees the lock without waiting for its holder to stop, so the next
	// holder may overlap it. A lease of [Forever] needs it.
	Now bool
	// OnWait, if set, is called each time that the holder is found still there.
	OnWait func(Status)
}

// Unlock takes the lock away from its holder. It revokes the lease, and returns
// when the holder has stopped its work or the lease has run out. It acts only
// on the holder that it finds first, whose status it returns. With neither an ID nor
// a Slot, it also takes every slot away, and spares an exclusive caller who waits for them.
// A caller who loses a lock before its job has started goes on waiting.
//
// It settles the holder's period, so that no other caller retries it. On a lock with no
// holder, it calls off any retries that are still to come.
//
// Without an ID it also ends a minimum hold, and clears an object left by the
// Java cloud-lock library. Any other foreign object gives a [*ForeignError].
func (l *Lock) Unlock(ctx context.Context, o UnlockOptions) (Status, error) {
	s, err := l.readWhole(ctx)
	if err != nil {
		return Status{}, err
	}
	if slot.ValidName(o.Slot) && !slices.Contains(s.main.listedSlots(), o.Slot) {
		if err := s.read(ctx, l.bucket.policy(storePatience), []string{o.Slot}); err != nil {
			return Status{}, err
		}
	}
	var targets []*file
	found := s.status()
	switch holder := s.heldBy(o.ID); {
	case o.Slot != "" && !slices.Contains(s.known(), o.Slot):
		return found, invalid("cannot unlock the slot %q of %s: %w", o.Slot, l.URL(), cause.ErrNoSuchSlot)
	case o.Slot != "":
		targets, found = []*file{s.file(o.Slot)}, s.file(o.Slot).status()
	case holder != nil:
		targets, found = []*file{holder}, holder.status()
	case o.ID != "":
		targets = []*file{s.main}
	default:
		if err := s.main.stopRetries(ctx); err != nil {
			return found, err
		}
		for _, name := range s.main.listedSlots() {
			if f := s.file(name); f.occupant() != "" {
				targets = append(targets, f)
			}
		}
		if waitsForSlots := len(targets) > 0 && found.Pending && found.State == Held; !waitsForSlots {
			targets = append(targets, s.main)
		}
	}

	// All are revoked at once, so that the waits for them run side by side.
	if onWait := o.OnWait; onWait != nil {
		var turn sync.Mutex
		o.OnWait = func(status Status) {
			turn.Lock()
			defer turn.Unlock()
			onWait(status)
		}
	}
	var group errgroup.Group
	for _, f := range targets {
		group.Go(func() error { return f.unlock(ctx, o) })
	}
	err = group.Wait()
	return found, err
}

func (f *file) unlock(ctx context.Context, o UnlockOptions) error {
	explained := func(change func(record.View) record.Record) func(record.View) record.Record {
		return func(v record.View) record.Record {
			return withReason(o.Reason, func(reason string) record.Record { return change(v.Explained(operator(), reason)) })
		}
	}
	return eviction{
		file: f, onWait: o.OnWait, leaveRecord: o.Reason != "",
		atWork: func(v record.View) bool { return v.Leased() && !o.Now },
		revoke: explained(record.View.Revoked),
		free:   explained(record.View.Unlocked),
		choose: func(v record.View) error {
			switch {
			case v.Record == nil && v.Content != record.FromJava:
				return f.foreignError()
			case o.ID != "" && !v.Record.HeldBy(o.ID):
				return f.lostError(o.ID)
			}
			return nil
		},
	}.run(ctx, ctx)
}

// stopRetries settles a period that is between two attempts.
func (f *file) stopRetries(ctx context.Context) error {
	return f.inspect(ctx, func(v record.View) (edit, error) {
		if v.Record == nil || v.Record.State != record.Free {
			return edit{}, nil
		}
		known := v.Periods()
		if known.IsZero() || !known.MayRetry() || !v.Date.Before(known.Last.End) {
			return edit{}, nil
		}
		known.Last.Stopped = true
		return edit{write, v.Carried().WithPeriods(known)}, nil
	})
}
