package record

import (
	"cmp"
	"slices"
	"time"
)

// Periods is what a kept lock remembers of its schedule. The bounds of periods are on
// the clock of the host that wrote them, and all other times on the store's.
type Periods struct {
	// Last is the latest attempt. Previous is what it goes back to if its job never
	// starts, and is nil once that can no longer happen.
	Last     Claim  `json:"last"`
	Previous *Claim `json:"previous,omitzero"`
	// Success is the last period in which a run succeeded.
	Success Firing `json:"success,omitzero"`
	Entry   *Entry `json:"entry,omitzero"`
	Clash   *Clash `json:"clash,omitzero"`

	unknown unknownFields
}

// A Firing names one period of one schedule.
type Firing struct {
	Start    time.Time `json:"start,omitzero"`
	Schedule string    `json:"schedule"`

	unknown unknownFields
}

// A Claim is one attempt at a period. Its zero value is none.
type Claim struct {
	Start    time.Time `json:"start,omitzero"`
	End      time.Time `json:"end,omitzero"`
	Schedule string    `json:"schedule"`
	// Due is when the next run is expected. It is zero if that is not known.
	Due time.Time `json:"due,omitzero"`
	// Displaced is a later period, of another schedule, that had been claimed when
	// somebody ran this one by hand.
	Displaced Firing `json:"displaced,omitzero"`
	// Missed are the firings before this one that had no run. They enter the history
	// with this run, so that a claim which is withdrawn leaves none.
	Missed *Missed `json:"missed,omitzero"`

	// By is the holder, who made the claim on Host at At, for the job with this hash.
	By   string    `json:"by,omitzero"`
	Host string    `json:"host,omitzero"`
	At   time.Time `json:"at,omitzero"`
	Job  string    `json:"job,omitzero"`

	// Attempt counts from 1. The first caller to bring Retries and Delay to a period
	// fixes them for the fleet.
	Attempt int  `json:"attempt,omitzero"`
	Retries int  `json:"retries,omitzero"`
	Delay   Span `json:"delay,omitzero"`
	// EndedAt is zero while the attempt runs. For a holder who Died, it is the end of the
	// lease. Any other ends with its release, whose time [View.Periods] and the next write fill in.
	EndedAt time.Time `json:"ended_at,omitzero"`
	Died    bool      `json:"died,omitzero"`
	// ReportedBy is the caller who has reported that death in the holder's place.
	ReportedBy string `json:"reported_by,omitzero"`
	// Stopped says that an operator has settled the period.
	Stopped bool `json:"stopped,omitzero"`

	unknown unknownFields
}

// Missed is a stretch of firings that had no run.
type Missed struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Reason says how many they are.
	Reason string `json:"reason"`

	unknown unknownFields
}

// An Entry makes a schedule known before its first claim.
type Entry struct {
	Schedule string    `json:"schedule"`
	At       time.Time `json:"at"`
	// First is the start of the first period that is owed, and Due when its run is expected.
	First time.Time `json:"first"`
	Due   time.Time `json:"due,omitzero"`
	// Overdue is when a run on the schedule before was due, if that had passed at At.
	Overdue time.Time `json:"overdue,omitzero"`

	unknown unknownFields
}

// A Clash is the last firing that was refused for being on another schedule.
type Clash struct {
	Start    time.Time `json:"start"`
	Schedule string    `json:"schedule"`
	Host     string    `json:"host,omitzero"`
	At       time.Time `json:"at"`
	// Until is when that caller should have come again, if it is still there.
	Until time.Time `json:"until"`

	unknown unknownFields
}

// rollout is how long hosts may go on with the schedule before an entry. A claim after
// that shows that the entry was not meant to last.
const rollout = time.Hour

// IsZero reports whether the lock knows no schedule.
func (p Periods) IsZero() bool { return p.Last.Start.IsZero() && p.Entry == nil }

// Entered returns the entry, unless a claim has overtaken it.
func (p Periods) Entered() *Entry {
	e := p.Entry
	if e == nil || !p.Last.Start.Before(e.First) {
		return nil
	}
	if p.Last.Schedule != e.Schedule && p.Last.At.Sub(e.At) > rollout {
		return nil
	}
	return e
}

// Expected returns the lock's schedule, and when the first run that has not been made
// was or will be due.
func (p Periods) Expected() (schedule string, due time.Time) {
	switch e := p.Entered(); {
	case e == nil:
		return p.Last.Schedule, p.Last.Due
	case p.Last.At.Before(e.At):
		return e.Schedule, cmp.Or(e.Overdue, e.Due)
	default:
		return e.Schedule, e.Due
	}
}

// Claimed returns p with c as its last claim.
func (p Periods) Claimed(c Claim) Periods {
	p.Previous, p.Last = new(p.Last), c
	return p
}

// Without returns p without any claim by the holder id, who knows that its job never started.
func (p Periods) Without(id string) Periods {
	if p.Last.By == id && p.Previous != nil {
		p.Last, p.Previous = *p.Previous, nil
	}
	return p
}

// KnownPeriods returns what the record says of periods, in whichever format.
func (r *Record) KnownPeriods() Periods {
	switch {
	case r.Periods != nil:
		return *r.Periods
	case r.Format1Period != nil:
		return r.Format1Period.upgraded(r)
	default:
		return Periods{}
	}
}

// WithPeriods returns r with these periods in place of any that it had.
func (r Record) WithPeriods(p Periods) Record {
	r.Periods, r.Format1Period = &p, nil
	if p.IsZero() {
		r.Periods = nil
	}
	return r
}

// withClaim returns r with a change to its last claim, if the holder made that.
func (r Record) withClaim(change func(*Claim)) Record {
	if r.Periods == nil || !r.HeldBy(r.Periods.Last.By) {
		return r
	}
	p := *r.Periods
	change(&p.Last)
	return r.WithPeriods(p)
}

// Stopped returns r with the period of its holder, if that has one, settled by an operator.
func (r Record) Stopped() Record { return r.withClaim(func(c *Claim) { c.Stopped = true }) }

// Unlocked is Vacated for an operator, who settles the holder's period even if it has died.
func (v View) Unlocked() Record {
	v.Record = new(v.Record.Stopped())
	return v.Vacated()
}

// withAttemptEnded returns r once its holder's run has entered the history. A holder whose
// lease was revoked has been stopped by an operator.
func (r Record) withAttemptEnded() Record {
	if missed, ok := r.missedRun(); ok {
		r.History = slices.Insert(slices.Clone(r.History), 1, entryOf(missed))
	}
	return r.withClaim(func(c *Claim) {
		c.Missed, c.Stopped = nil, c.Stopped || r.State == Revoked
	})
}

// missedRun returns the history's row for the firings before the holder's, if any had no run.
func (r *Record) missedRun() (Run, bool) {
	if r.Periods == nil || r.Periods.Last.Missed == nil || !r.HeldBy(r.Periods.Last.By) {
		return Run{}, false
	}
	m := r.Periods.Last.Missed
	return Run{StartedAt: m.First, EndedAt: m.Last, Outcome: NotRun, Reason: m.Reason}, true
}

// Settled reports whether the last period has succeeded, or an operator has stopped it.
func (p Periods) Settled() bool {
	return p.Last.Stopped || !p.Success.Start.Before(p.Last.Start) && p.Success.Schedule == p.Last.Schedule
}

// MayRetry reports whether the last period is open, and has retries left.
func (p Periods) MayRetry() bool {
	return !p.Settled() && p.Last.ReportedBy == "" && p.Last.Attempt <= p.Last.Retries
}

// Periods returns the periods, in which the attempt of a holder whose lease has run out
// has ended, though no successor has recorded that.
func (v View) Periods() Periods {
	if v.Record.HasHolder() && !v.Leased() {
		v.Record = new(v.Vacated())
	}
	return new(v.withReleaseDated()).KnownPeriods()
}

// withReleaseDated returns the record with the end of an attempt whose release is the last
// write. The holder could only guess at the store's time, and a guess that is too early
// would cut the delay before a retry short.
func (v View) withReleaseDated() Record {
	r := *v.Record
	if r.Periods == nil {
		return r
	}
	p := *r.Periods
	if p.Last.Start.IsZero() || !p.Last.EndedAt.IsZero() || r.HeldBy(p.Last.By) {
		return r
	}
	p.Last.EndedAt = v.Modified.UTC()
	return r.WithPeriods(p)
}

// RetryAt returns when an attempt may follow c after this delay. If c is still running,
// that is the soonest at which its holder could be found dead.
func (v View) RetryAt(c Claim, delay Span) time.Time {
	if c.EndedAt.IsZero() {
		return v.leaseEnd().Add(time.Duration(delay) + expirySlack)
	}
	at := c.EndedAt.Add(time.Duration(delay))
	if v.Modified.Nanosecond() == 0 {
		at = at.Add(expirySlack) // this store's clock has whole seconds
	}
	return at
}

// TakesNotes reports whether a caller who has no lease may add to the periods. Nothing
// may be written over a record that is closing, and a holder who wrote an older format
// may be a release that would lose its lease to the newer.
func (v View) TakesNotes() bool {
	return v.Record != nil && (!v.Leased() || v.Record.HasHolder() && v.Record.Format == newestFormat)
}
