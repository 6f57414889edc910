package lockfile

import (
	"fmt"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/queue"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// This file turns the state that was last seen of a lock's objects into a Status.

// blankStatus names the lock, and says nothing else.
func (f *file) blankStatus() Status {
	return Status{Lock: f.bucket.url(f.lock), Slot: f.slot, Shared: slot.IsShared(f.slot), key: f.lock}
}

// status describes the state that was last seen.
func (f *file) status() Status {
	v, s := f.view(), f.blankStatus()
	s.ReadAt = v.Date
	r := v.Record
	if r == nil {
		_, why := whyForeign(v)
		s.State, s.Detail = Foreign, why.Error()
		s.Unreadable = v.Content == record.Damaged || v.Content == record.FromNewer
		if v.Leased() {
			s.State, s.ExpiresIn = Held, v.LeaseLeft()
		}
		return s
	}

	s.State, s.Fence, s.AvailableIn, s.Detail = State(r.State), r.Fence, v.HoldLeft(), detail(v)
	past := r
	if r.HasHolder() && !v.Leased() {
		past = new(v.Vacated()) // a dead holder's run has failed, though no successor has recorded that
	}
	s.LastRun, s.LastSuccess, s.record = pastRun(past.LastRun, v.Date), pastRun(r.LastSuccess, v.Date), past
	s.Period = periodOf(v)
	if r.Sequence != nil {
		s.Sequence = new(r.Sequence.Highest)
	}
	if v.Paused() {
		s.Paused = &Pause{By: r.Pause.By, Reason: r.Pause.Reason, Until: r.Pause.Until}
	}
	if r.State == record.Free {
		return s
	}
	s.Holder, s.Pending = holderOf(r.Holder), r.HasHolder() && r.Holder.Pending
	if !v.Leased() {
		s.State = Expired
		return s
	}
	s.ExpiresIn = max(0, v.LeaseLeft())
	if r.HasHolder() {
		s.HeldFor = max(0, v.Date.Sub(v.AcquiredAt()))
		s.Holder.Survivors = v.Survivors()
		s.Unattended = r.Holder.Kind == record.ByAcquire && !v.StepRunning()
		s.Guarded = r.Holder.Guarded
	}
	return s
}

func detail(v record.View) string {
	switch ahead := v.Modified.Sub(v.Date); {
	case !v.Busy():
		return ""
	case ahead > time.Minute:
		return fmt.Sprintf("its object is dated %s ahead of the store's clock, so its time has not begun to run: was the clock set back?", ahead.Round(time.Second))
	case v.Record.State == record.Closing:
		return "no job is running, but a request to delete the object may still arrive, so nobody may take it until that request has expired"
	case v.Record.HasHolder() && v.Record.Holder.Pending:
		return "its job has not started: it is waiting for its other locks, or for the slots to empty"
	case v.Record.HasHolder() && v.Survivors() != "":
		return "its job could not be stopped, and keeps the lock until this has ended: " + v.Survivors()
	case v.StepRunning():
		return "a step is running under it"
	default:
		return ""
	}
}

// withSlots returns the status of a lock with these slots. It is held while any of them is.
func (s Status) withSlots(slots []Status) Status {
	s.slots = slices.DeleteFunc(slots, func(one Status) bool {
		return one.Shared && one.State == Free && one.LastRun == nil && one.AvailableIn == 0
	})
	if s.State == "" {
		s.State = Free
	}
	if s.isTaken() {
		return s
	}
	for _, one := range s.slots {
		if one.isTaken() {
			s.State, s.Holder, s.Pending, s.ExpiresIn = Held, nil, false, max(s.ExpiresIn, one.ExpiresIn)
		}
	}
	return s
}

func (s Status) isTaken() bool { return s.State == Held || s.State == Revoked }

// isAboutToStart reports whether a live holder of the lock, or else of a slot, is
// still taking its locks.
func (s Status) isAboutToStart() bool {
	if s.Holder != nil {
		return s.Pending && s.isTaken()
	}
	return slices.ContainsFunc(s.slots, Status.isAboutToStart)
}

// withQueue returns the status of a lock with this queue object.
func (s Status) withQueue(o object.Snapshot) Status {
	q, _ := queue.Parse(o.Body) // anything else has no waiters
	for _, w := range q.At(o.Date).Line() {
		if !s.isHeldBy(w) && !slices.ContainsFunc(s.slots, func(one Status) bool { return one.isHeldBy(w) }) {
			s.waiters = append(s.waiters, Waiter{Host: w.Host, Since: record.Stamp(time.UnixMilli(w.Ticket)), CIURL: w.CIURL})
		}
	}
	return s
}

func (s Status) isHeldBy(w queue.Waiter) bool { return s.Holder != nil && w.Is(s.Holder.ID) }
