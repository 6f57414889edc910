package lockfile

import (
	"cmp"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/calendar"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A Period describes a lock's schedule, and the last period that was claimed.
type Period struct {
	// Start is zero if no period has been claimed yet.
	Start    time.Time
	Schedule string
	// NextRun is when the first run that has not been made was or will be due, leaving out
	// those that a pause covers. It is zero if none is due.
	NextRun time.Time
	// Missed is when the first run was due that a pause has kept from starting. It is zero
	// if there is none, or if a period has been claimed since.
	Missed time.Time
	// Retry is nil unless an attempt at the period has failed, and another is running or to come.
	Retry *Retry
	// Clash is nil unless a caller has lately been refused for having another schedule.
	Clash *Clash
}

// A Retry is an attempt that follows a failed one.
type Retry struct {
	// Attempt is its number, out of at most Attempts.
	Attempt  int `json:"attempt"`
	Attempts int `json:"attempts"`
	// DueAt is zero once it is running.
	DueAt time.Time `json:"due_at,omitzero"`
}

// A Clash is a firing that was refused, because it came too soon after one on another schedule.
type Clash struct {
	Schedule string    `json:"schedule"`
	Host     string    `json:"host"`
	At       time.Time `json:"at"`
}

// Firings are the times at which runs are due, in some stretch of time.
type Firings struct {
	First, Last time.Time
	Count       int
}

// MaxFirings is as far as [Firings] are counted.
const MaxFirings = calendar.MaxCount

// retryPatience is how long a retry may be due and still be expected. Callers who stand
// by start it within seconds, so after this none is left.
const retryPatience = time.Minute

func periodOf(v record.View) *Period {
	known := v.Periods()
	if known.IsZero() {
		return nil
	}
	p := &Period{Start: known.Last.Start, Retry: retryOf(v, known)}
	p.Schedule, p.NextRun = expectedRun(known)
	if pause := v.Record.Pause; !p.NextRun.IsZero() && pause.Covers(p.NextRun) {
		if !p.NextRun.After(v.Date) {
			p.Missed = p.NextRun
		}
		p.NextRun = cmp.Or(calendar.Due(p.Schedule, pause.Until), pause.Until)
	}
	if c := known.Clash; c != nil && v.Date.Before(c.Until) {
		p.Clash = &Clash{Schedule: c.Schedule, Host: c.Host, At: c.At}
	}
	return p
}

func retryOf(v record.View, known record.Periods) *Retry {
	last := known.Last
	if last.Retries == 0 || known.Settled() {
		return nil
	}
	if last.EndedAt.IsZero() {
		if last.Attempt == 1 || last.Attempt > last.Retries+1 {
			return nil
		}
		return &Retry{Attempt: last.Attempt, Attempts: last.Retries + 1}
	}
	due := v.RetryAt(last, last.Delay)
	if !known.MayRetry() || !due.Before(last.End) || !v.Date.Before(last.End) || v.Date.Sub(due) > retryPatience {
		return nil
	}
	return &Retry{Attempt: last.Attempt + 1, Attempts: last.Retries + 1, DueAt: record.Stamp(due)}
}

// PausedFirings returns those that are still to come in the pause that is in force. They
// are not known without a pause and a schedule, or for a schedule of a program's own kind.
func (s Status) PausedFirings() (firings Firings, known bool) {
	if s.Paused == nil || s.Period == nil {
		return firings, false
	}
	schedule, known := calendar.Stored(s.Period.Schedule, s.Period.NextRun)
	if !known {
		return firings, false
	}
	first := calendar.DueAfter(schedule, s.ReadAt)
	if firings.Count, firings.Last = calendar.Count(schedule, first, s.Paused.Until); firings.Count > 0 {
		firings.First = first
	}
	return firings, true
}

// pausedSince returns when a pause that is asked for now counts as having begun. One that
// follows another is the same maintenance, unless a run has fallen due between them.
func pausedSince(v record.View) time.Time {
	earlier, period := v.Record.Pause, periodOf(v)
	if v.Paused() || earlier != nil && period != nil && !period.Missed.IsZero() && period.NextRun.After(v.Date) {
		return earlier.Since
	}
	return record.Stamp(v.Date)
}
