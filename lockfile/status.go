package lockfile

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// Status reads the lock, with its slots and its queue. It never writes.
func (l *Lock) Status(ctx context.Context) (Status, error) {
	s, err := l.readWhole(ctx)
	if err != nil {
		return Status{}, err
	}
	b, status := l.bucket, s.status()
	suffixes := []string{queueSuffix}
	if status.record != nil && status.record.Keep {
		suffixes = append(suffixes, succeededSuffix, failedSuffix)
	}
	found := make([]object.Snapshot, len(suffixes))
	var reads sync.WaitGroup
	for i, suffix := range suffixes {
		reads.Go(func() {
			o := object.New(b, b.clock, l.key+suffix)
			if err := o.Read(ctx, b.policy(time.Second)); err != nil && FaultOf(err) != Denied && suffix == queueSuffix {
				b.log.Warn("the waiters are not shown", "error", err)
			}
			found[i] = o.Last()
		})
	}
	reads.Wait()
	for i, suffix := range suffixes {
		if _, damaged := lockOfDamagedObject(l.key+suffix, found[i].Body); damaged {
			status.Damaged = append(status.Damaged, b.url(l.key+suffix))
		}
	}
	return status.withQueue(found[0]), nil
}

// A State is the condition of a lock.
type State string

const (
	// Free has no holder, though a minimum hold may still apply.
	Free State = "free"
	// Held has a holder whose lease is running.
	Held State = "held"
	// Expired has a lease that ran out. The next caller takes it over.
	Expired State = "expired"
	// Revoked is waiting for its holder to stop, or for the lease to run out.
	Revoked State = "revoked"
	// Closing has been released, but a request to delete it may still arrive.
	Closing State = "closing"
	// Foreign is an object that is not a lock that this version can use.
	Foreign State = "foreign"
)

// A Status describes a lock at the moment that it was read. Its text comes
// from the lock object: whoever can write to the bucket chose it.
type Status struct {
	// Lock is the lock's URL. In an error, it tells whose error that is.
	Lock string
	// Slot is set if this is the status of one slot. A shared slot's name begins with "~".
	Slot string
	// Shared is set if that slot is a reader's: see [Options.Shared].
	Shared bool
	// State is [Held] while any slot is.
	State State
	// Unreadable is set if the state is [Foreign] although cloudlock wrote the object:
	// it is damaged, or in a newer format.
	Unreadable bool
	// Damaged has the URLs of the lock's queue and outputs that cannot be used, and of any
	// such slot that [Status.Slots] does not have. [Lock.Status] and [List] set it.
	Damaged []string
	// Holder is nil if there is none or it is not known.
	Holder *Holder
	// Pending is set if Holder's job has not started, because Holder is waiting for
	// other locks or for the slots to empty, or was when its lease ran out.
	Pending bool
	// HeldFor is how long Holder has had the lock, on the store's clock. It is
	// zero unless the state is [Held] or [Revoked].
	HeldFor time.Duration
	// Unattended is set when the lock is held or revoked, [Lock.Acquire] took it,
	// and no step is running. Unless it is Guarded, no work then stops for a revocation.
	Unattended bool
	// Guarded is set if [Lock.Attend] has been called for the holder.
	Guarded bool
	// ExpiresIn is what is left of the lease, which may be [Forever].
	ExpiresIn time.Duration
	// AvailableIn is what is left of a minimum hold.
	AvailableIn time.Duration
	// Fence is the last token that a kept lock gave out, and zero on any other.
	Fence uint64
	// Sequence is the highest under which a job has started, or nil if none has.
	Sequence *uint64
	// LastRun and LastSuccess are the history of a kept lock.
	LastRun, LastSuccess *PastRun
	// Detail explains a state that does not explain itself.
	Detail string
	// Paused is nil unless a pause is in force.
	Paused *Pause
	// Period is nil unless the lock knows a schedule.
	Period *Period
	// Place is the caller's in the queue, from 1. It is set only for [Options.OnWait].
	Place int
	// ReadAt is the store's clock at the read.
	ReadAt time.Time

	key string
	// record is what the history is read from, and is nil for a foreign object.
	record  *record.Record
	slots   []Status
	waiters []Waiter
}

// Key returns the name of the lock's object, as [Lock.Key] does.
func (s Status) Key() string { return s.key }

// Object returns the URL of the object that the status describes: the lock's, or a slot's.
func (s Status) Object() string {
	if s.Slot == "" {
		return s.Lock
	}
	return s.Lock + slotInfix + s.Slot
}

// Slots describes the slots of a lock that has been taken by slot, except shared ones
// that are free and have no history. In an error it may have only some.
func (s Status) Slots() []Status { return slices.Clone(s.slots) }

// Waiters returns the lock's queue, in order. [Lock.Status] and [List] read it.
func (s Status) Waiters() []Waiter { return slices.Clone(s.waiters) }

// A Waiter is a caller in a lock's queue. It may have been killed since it joined.
type Waiter struct {
	Host string `json:"host"`
	// Since is on the store's clock.
	Since time.Time `json:"since"`
	CIURL string    `json:"ci_url,omitzero"`
}
