package lockfile

import (
	"errors"
	"fmt"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// This file turns the state that was last seen into the API's errors.

// obstacle returns why the lock cannot be taken now, if there is a reason.
func (f *file) obstacle() error {
	switch v := f.view(); {
	case v.Busy():
		return &BusyError{Status: f.status()}
	case v.Record == nil:
		return f.foreignError()
	default:
		return nil
	}
}

// requireAcquired returns nil if id took the lock with Acquire.
func (f *file) requireAcquired(id string) error {
	switch v := f.view(); {
	case v.Record == nil && !v.Leased():
		return f.foreignError()
	case !v.Record.HeldBy(id):
		return f.lostError(id)
	case v.Record.Holder.Pending:
		return &LostError{Status: f.status(), Reason: "that ID is still taking its locks"}
	case v.Record.Holder.Kind != record.ByAcquire:
		return &LostError{Status: f.status(), Reason: "that ID belongs to a run, which renews and releases its own lock"}
	}
	return nil
}

// requireHeld is requireAcquired for a lock that must not have been revoked.
func (f *file) requireHeld(id string) error {
	err := f.requireAcquired(id)
	if err == nil && f.view().Record.State != record.Held {
		return f.lostError(id)
	}
	return err
}

// lostError explains why a holder is not, or no longer, in the record.
func (f *file) lostError(id string) error {
	v, status := f.view(), f.status()
	reason := "it is " + status.String()
	switch {
	case v.Content == record.Absent && f.slot != "":
		reason = "nobody holds the slot " + f.slot
	case v.Content == record.Absent:
		reason = "the lock object is gone"
	case v.Record != nil && v.Record.Slots != nil && v.Record.State == record.Free:
		reason = "that ID holds neither the lock nor a slot of it"
	case status.State == Foreign:
		reason = "the object is not a usable lock: " + status.Detail
	case v.Record.WhyRevoked(id) != "":
		reason = "it was " + v.Record.WhyRevoked(id)
	case v.Record.HeldBy(id) && v.Record.State == record.Revoked:
		reason = "it was revoked"
	}
	return &LostError{Status: status, Reason: reason}
}

func (f *file) foreignError() error {
	hint, why := whyForeign(f.view())
	return &ForeignError{Status: f.status(), Hint: hint, cause: why}
}

// whyForeign explains an object that has no usable record.
func whyForeign(v record.View) (hint string, why error) {
	switch v.Content {
	case record.FromJava:
		return "once no Java job is running under it, unlock it", cause.ErrFromJava
	case record.FromNewer:
		return "upgrade cloudlock on this host", errors.New("a newer cloudlock wrote it")
	case record.Damaged:
		return "once no job is running under it, destroy it", fmt.Errorf("%w: %w", cause.ErrDamaged, v.Damage)
	default:
		return "choose another lock name", cause.ErrUnrelated
	}
}
