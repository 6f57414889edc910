package record

import (
	"cmp"
	"time"
)

// A Format1Period is how formats 1 and 2 stored periods. It stays as it is until
// somebody changes the periods, so that a plain run does not lock older releases out.
//
// Some of its writers knew only the first five fields, and carried the others along
// unchanged. So each of the others counts only if it names the same start.
type Format1Period struct {
	// Start is that of the last period claimed, and By the holder who did.
	Start    time.Time `json:"start,omitzero"`
	By       string    `json:"by,omitzero"`
	Previous time.Time `json:"previous,omitzero"`
	// Succeeded is the start of the last period in which a run succeeded.
	Succeeded time.Time `json:"succeeded,omitzero"`
	Schedule  string    `json:"schedule"`

	// These describe Start, Previous and Succeeded.
	Claim         format1Claim `json:"claim,omitzero"`
	PreviousClaim format1Claim `json:"previous_claim,omitzero"`
	Success       format1Claim `json:"success,omitzero"`

	unknown unknownFields
}

type format1Claim struct {
	Start    time.Time `json:"start,omitzero"`
	By       string    `json:"by,omitzero"`
	Schedule string    `json:"schedule"`
	Due      time.Time `json:"due,omitzero"`
	Host     string    `json:"host,omitzero"`
	At       time.Time `json:"at,omitzero"`
	Job      string    `json:"job,omitzero"`
}

// upgraded returns the same periods in today's form. They are those of r.
func (old *Format1Period) upgraded(r *Record) Periods {
	p := Periods{unknown: old.unknown}
	if old.Start.IsZero() {
		return p
	}
	p.Last = Claim{Start: old.Start, Schedule: old.Schedule, By: old.By, Attempt: 1}
	if c := old.Claim; c.Start.Equal(old.Start) && (old.By == c.By || old.By == "") {
		p.Last.Schedule, p.Last.Due, p.Last.Host, p.Last.At, p.Last.Job = c.Schedule, c.Due, c.Host, c.At, c.Job
	}
	if !r.HeldBy(old.By) {
		p.Last.EndedAt = cmp.Or(r.LastRun, &Run{EndedAt: old.Start}).EndedAt
	}
	if !old.Succeeded.IsZero() {
		p.Success = Firing{Start: old.Succeeded, Schedule: p.Last.Schedule}
		if old.Success.Start.Equal(old.Succeeded) {
			p.Success.Schedule = old.Success.Schedule
		}
	}
	return p
}
