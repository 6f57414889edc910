package lockfile

import (
	"context"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// A Pause keeps new holders from a lock.
type Pause struct {
	// By is "user@host".
	By     string `json:"by"`
	Reason string `json:"reason,omitzero"`
	// Until is on the store's clock.
	Until time.Time `json:"until"`
}

// Pause keeps new holders from the lock for d, in place of any earlier pause, and
// leaves a running job alone. Meanwhile a caller with a period gets a [*SkippedError]
// and does not spend it, and any other, or one with Again, gets a [*BusyError]. Up to 200 bytes of the
// reason are stored.
func (l *Lock) Pause(ctx context.Context, d time.Duration, reason string) (Status, error) {
	return l.PauseSlot(ctx, "", d, reason)
}

// PauseSlot is [Lock.Pause] for one of the slots that the lock has had, or with no name for
// the whole lock. Callers get the other slots, and an exclusive one is not affected.
func (l *Lock) PauseSlot(ctx context.Context, name string, d time.Duration, reason string) (Status, error) {
	if d < time.Second || d > clock.Longest {
		return Status{}, invalid("a pause must last between a second and 100 years")
	}
	f, err := l.fileToPause(ctx, name)
	if err != nil {
		return Status{}, err
	}
	err = f.inspectOnceReleased(ctx, func(v record.View) (edit, error) {
		if v.Record == nil || v.Record.State == record.Closing && v.Leased() {
			return edit{}, f.obstacle() // the delete that is on its way would take the pause with it
		}
		return edit{write, withReason(reason, func(reason string) record.Record {
			next := v.WithPause(record.Pause{By: operator(), Reason: reason, Since: pausedSince(v), Until: record.Stamp(v.Date.Add(d))})
			if name != "" {
				next.Slot = name
			}
			return next
		})}, nil
	})
	if err != nil {
		return Status{}, err
	}
	return f.status(), nil
}

// Resume ends a pause, if one is in force. It returns the status that it found.
func (l *Lock) Resume(ctx context.Context) (Status, error) { return l.ResumeSlot(ctx, "") }

// ResumeSlot is [Lock.Resume] for what [Lock.PauseSlot] has paused.
func (l *Lock) ResumeSlot(ctx context.Context, name string) (Status, error) {
	f, err := l.fileToPause(ctx, name)
	if err != nil {
		return Status{}, err
	}
	var found Status
	err = f.inspect(ctx, func(v record.View) (edit, error) {
		if found.Paused == nil {
			found = f.status()
		}
		switch {
		case v.Record == nil && !v.Leased():
			return edit{}, f.foreignError()
		case !v.Paused():
			return edit{}, nil
		}
		next := v.Resumed()
		if next.State == record.Free {
			return edit{free, next}, nil
		}
		return edit{write, next}, nil
	})
	return found, err
}

// fileToPause returns the object of the named slot, or with no name the main one.
func (l *Lock) fileToPause(ctx context.Context, name string) (*file, error) {
	main := l.file()
	if name == "" {
		return main, nil
	}
	switch err := main.inspect(ctx, doNothing); {
	case err != nil:
		return nil, err
	case main.isForeign():
		return nil, main.foreignError()
	case slot.IsShared(name) || !slices.Contains(main.listedSlots(), name):
		return nil, invalid("cannot pause or resume the slot %q of %s: %w", name, l.URL(), cause.ErrNoSuchSlot)
	default:
		return main.slotFile(name), nil
	}
}

// operator names whoever pauses or unlocks.
func operator() string { return thisProcess().User + "@" + thisProcess().Host }
