package lockfile

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/lease"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A holding is a call's dealings with one lock, from its first attempt to its release.
// Its methods are filed by the stage of its life that they serve:
//
//	protocol_wait.go     repeats attempts until one succeeds or the wait is over
//	protocol_admit.go    decides whether the caller may take the lock as it stands
//	protocol_claim.go    writes the caller into the record
//	protocol_slots.go    does that for a slot, or waits until the slots are empty
//	protocol_step.go     does that for a step under an acquired lock
//	protocol_confirm.go  lets the job start, once the caller has all its locks
//	protocol_renew.go    keeps the lease running
//	protocol_release.go  ends it
type holding struct {
	*call
	handle  *Lease
	options RunOptions
	work    *work
	// standing outlasts a start over.
	standing *standing
	// later are the locks that the call takes after this one.
	later []*holding

	// main is the lock's own object. file is the one that has the caller's lease,
	// which is main or one of slots.
	main, file *file
	slots      *slots
	line       *line

	// holder is the caller as the record shows it.
	holder record.Holder
	// step is set when the caller runs under a lock that was acquired as holder.ID.
	step string

	// These are set once the caller is in the record.
	ttl          time.Duration
	pending      bool
	fence        uint64
	startedAt    time.Time
	holdUntil    clock.Instant
	slotsToDrain []string
	renewals     *lease.Lease
	// outlasted is set once [Lease.Outlast] has taken over from the renewals, with any loss.
	outlasted atomic.Pointer[error]
	// result is how the job ended, if it started.
	result *record.Run
	// failedStart is why it could not start, if that is worth recording.
	failedStart *record.Run
}

// ttlWhile returns the length of the caller's lease, while its record is pending or not.
func (h *holding) ttlWhile(pending bool) time.Duration {
	switch {
	case h.kind == record.ByRun:
		return cmp.Or(h.options.TTL, defaultRunTTL)
	case pending:
		return min(h.ttlWhile(false), defaultRunTTL)
	default:
		return cmp.Or(h.options.TTL, defaultAcquireTTL)
	}
}

func (h *holding) keeps() bool { return h.options.Keep || h.work.tracked() }

// owns reports whether v shows this caller's lease, revoked or not.
func (h *holding) owns(v record.View) bool {
	return v.Record.HeldBy(h.holder.ID) && (h.step == "" || v.Record.Step != nil && v.Record.Step.ID == h.step)
}
