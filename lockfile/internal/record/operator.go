package record

import (
	"fmt"
	"time"
)

// A Pause keeps new holders from a lock until a time on the store's clock.
type Pause struct {
	By     string `json:"by"`
	Reason string `json:"reason,omitzero"`
	// Since is missing from a pause in format 1 or 2.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until"`

	unknown unknownFields
}

// Paused reports whether a pause is in force.
func (v View) Paused() bool {
	return v.Record != nil && v.Record.Pause != nil && v.Date.Before(v.Record.Pause.Until)
}

// WithPause returns the record with this pause in place of any other.
func (v View) WithPause(pause Pause) Record {
	r := *v.Record
	r.Pause, v.Record = &pause, &r
	return v.Carried()
}

// Resumed returns the record with its pause ended now.
func (v View) Resumed() Record {
	pause := *v.Record.Pause
	pause.Until = Stamp(v.Date)
	return v.WithPause(pause)
}

// Covers reports whether a run that is due at t falls in the pause, which may be nil.
func (p *Pause) Covers(t time.Time) bool { return p != nil && !t.Before(p.Since) && t.Before(p.Until) }

// upToDate returns the record from which every write starts. It has no pause that has
// ended, unless that explains why a run was not made.
func (v View) upToDate() Record {
	r := v.withReleaseDated()
	if r.Pause == nil || v.Paused() {
		return r
	}
	periods := r.KnownPeriods()
	if _, due := periods.Expected(); periods.IsZero() || !r.Pause.Covers(due) {
		r.Pause = nil
	}
	return r
}

// A Revocation says who took the lock from the holder ID, and why.
type Revocation struct {
	ID     string `json:"id"`
	By     string `json:"by"`
	Reason string `json:"reason"`

	unknown unknownFields
}

// WhyRevoked returns what was said on revoking the lease of the holder id, if anything.
func (r *Record) WhyRevoked(id string) string {
	if r == nil || r.Revocation == nil || r.Revocation.ID != id {
		return ""
	}
	return fmt.Sprintf("revoked by %s: %s", r.Revocation.By, r.Revocation.Reason)
}

// Explained returns the view with a note for the holder, if there is a holder and a reason.
// A holder whose lease has run out gets none, since its run is over and would change.
func (v View) Explained(by, reason string) View {
	if v.Record.HasHolder() && v.Leased() && reason != "" {
		r := *v.Record
		r.Revocation = &Revocation{ID: r.Holder.ID, By: by, Reason: reason}
		v.Record = &r
	}
	return v
}
