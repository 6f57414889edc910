// Package record is the stored format of a lock, and what follows from a record
// and the store's time. It does no I/O and reads no clock.
//
// Records are values. A change is made to a copy, and what the pointers lead to
// is never modified.
package record

import (
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// A State is what a record says of its lock.
type State string

const (
	Free State = "free"
	Held State = "held"
	// Revoked asks the holder to stop. Its lease still runs, and is renewed only
	// for survivors.
	Revoked State = "revoked"
	// Closing keeps everybody out while a delete that takes no condition may arrive.
	Closing State = "closing"
)

// A Record is the body of a lock object. Each span in it counts from the
// object's Last-Modified, unless Ends says when it ends.
type Record struct {
	Format int   `json:"cloudlock"`
	State  State `json:"state"`
	// Writer and Seq identify one attempt to write, and make every body unique.
	Writer string `json:"writer"`
	Seq    uint64 `json:"seq"`

	TTL    Span    `json:"ttl,omitzero"`
	Hold   Span    `json:"hold,omitzero"`
	Holder *Holder `json:"holder,omitzero"`
	Step   *Step   `json:"step,omitzero"`
	Ends   Ends    `json:"ends,omitzero"`

	Keep        bool   `json:"keep,omitzero"`
	Fence       uint64 `json:"fence,omitzero"`
	LastRun     *Run   `json:"last_run,omitzero"`
	LastSuccess *Run   `json:"last_success,omitzero"`
	// At most one of these two is set. [Record.KnownPeriods] reads either.
	Format1Period *Format1Period `json:"period,omitzero"`
	Periods       *Periods       `json:"periods,omitzero"`
	Done          []string       `json:"done,omitempty"`
	Sequence      *Sequence      `json:"sequence,omitzero"`
	History       []entry        `json:"history,omitempty"`

	Pause      *Pause      `json:"pause,omitzero"`
	Revocation *Revocation `json:"revocation,omitzero"`

	// Slots is set in the main record of a lock that has been taken by slot, and
	// Slot in the record of each of those slots.
	Slots *slot.List `json:"slots,omitzero"`
	Slot  string     `json:"slot,omitzero"`

	// Proved is the endpoint that was shown to enforce conditions.
	Proved string `json:"proved,omitzero"`

	unknown unknownFields
}

// A Kind says which call took the lock.
type Kind string

const (
	// ByRun renews and releases its own lease.
	ByRun Kind = "run"
	// ByAcquire lets whoever knows its ID extend the lease, run steps and release.
	ByAcquire Kind = "acquire"
)

// A Holder is identified by its ID. The fields up to AcquiredAt are for people.
type Holder struct {
	ID         string            `json:"id"`
	Host       string            `json:"host,omitzero"`
	User       string            `json:"user,omitzero"`
	PID        int               `json:"pid,omitzero"`
	Command    string            `json:"command,omitzero"`
	CIURL      string            `json:"ci_url,omitzero"`
	Pod        string            `json:"pod,omitzero"`
	Labels     map[string]string `json:"labels,omitempty"`
	AcquiredAt time.Time         `json:"acquired_at"`
	Kind       Kind              `json:"kind"`
	// Lease is the longest lease that an acquired lock was asked for.
	Lease Span `json:"lease,omitzero"`
	// Pending is set until the holder has all that it needs to start its job.
	Pending bool `json:"pending,omitzero"`
	// Guarded is set on an acquired lock whose renewing process stops the work if the
	// lease is revoked. Only that process knows when the work is over.
	Guarded bool `json:"guarded,omitzero"`
	// Sequence is the holder's own, which is not the highest in a rollback.
	Sequence *uint64 `json:"sequence,omitzero"`
	// Survivors describes work that could not be stopped, for which the lease is renewed.
	Survivors string `json:"survivors,omitzero"`

	unknown unknownFields
}

// A Step is the lease of a job that runs under an acquired lock. It is never
// longer than the lock's own.
type Step struct {
	ID  string `json:"id"`
	TTL Span   `json:"ttl"`
	// Survivors is as for a holder.
	Survivors string `json:"survivors,omitzero"`

	unknown unknownFields
}

// An Outcome is how a run ended.
type Outcome string

const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Released is an acquired lock that was given back, with no result known.
	Released Outcome = "released"
	// NotRun stands in the history for firings that had no run.
	NotRun Outcome = "missed"
)

// A Run is a holder's time with a kept lock, on the store's clock.
type Run struct {
	Host      string    `json:"host"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at"`
	ExitCode  *int      `json:"exit_code,omitzero"`
	Outcome   Outcome   `json:"outcome"`
	Reason    string    `json:"reason,omitzero"`
	Sequence  *uint64   `json:"sequence,omitzero"`
	CIURL     string    `json:"ci_url,omitzero"`
	// InHistory is missing from a last run whose writer kept no history.
	InHistory bool `json:"in_history,omitzero"`

	unknown unknownFields
}

// maxLinkSize keeps one run's link from crowding the others out of the history.
const maxLinkSize = 256

// By returns the run with what the history remembers of its holder.
func (r Run) By(h Holder) Run {
	r.Host, r.StartedAt, r.Sequence = h.Host, h.AcquiredAt, h.Sequence
	if len(h.CIURL) <= maxLinkSize {
		r.CIURL = h.CIURL
	}
	return r
}

// Guarded returns r with a holder whose work is guarded.
func (r Record) Guarded() Record {
	holder := *r.Holder
	holder.Guarded, r.Holder = true, &holder
	return r
}

// HasHolder reports whether the record names a holder, revoked or not.
func (r *Record) HasHolder() bool { return r != nil && (r.State == Held || r.State == Revoked) }

// HeldBy reports whether that holder is id.
func (r *Record) HeldBy(id string) bool { return r.HasHolder() && r.Holder.ID == id }

// HasClaimToWithdraw reports whether the record can go back to what it said of its period or
// its sequence before the holder id claimed that.
func (r *Record) HasClaimToWithdraw(id string) bool {
	if r == nil {
		return false
	}
	period := r.Periods != nil && r.Periods.Last.By == id && r.Periods.Previous != nil
	return period || r.Sequence != nil && r.Sequence.By == id
}

// Freed returns r without a holder. On a kept lock the run that ends here enters
// the history. A nil end means that the holder's job never started.
func (r Record) Freed(end *Run) Record {
	if r.HasHolder() {
		revoked := r.WhyRevoked(r.Holder.ID)
		if revoked == "" {
			r.Revocation = nil // it was for an earlier holder, who has had time to read it
		}
		if r.Keep && end != nil && !r.Holder.Pending {
			run := end.By(*r.Holder)
			if revoked != "" && run.Outcome != Succeeded {
				run.Reason = revoked
			}
			r = r.WithRun(run).withAttemptEnded()
		}
	}
	r.State, r.TTL, r.Hold, r.Holder, r.Step, r.Ends = Free, 0, 0, nil, nil, Ends{}
	return r
}

// MustStay reports whether a free record says more than a missing object would.
func (r Record) MustStay() bool { return r.Keep || r.Hold > 0 || r.Slots != nil || r.Pause != nil }

// Stamp is a time as it is stored and shown.
func Stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
