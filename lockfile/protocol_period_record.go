package lockfile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/calendar"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// This file writes what becomes of a caller's period into the record.

// claimedIn returns r with its holder's attempt at the period.
func (p *period) claimedIn(r record.Record) record.Record {
	known := r.KnownPeriods().Without(r.Holder.ID)
	last := known.Last
	c := record.Claim{
		Start: p.start, End: p.end, Schedule: p.schedule.String(), Due: calendar.DueAfter(p.schedule, p.start),
		By: r.Holder.ID, Host: thisProcess().Host, At: r.Holder.AcquiredAt, Job: p.jobHash, Attempt: 1,
	}
	c.Retries, c.Delay = p.budget(last)
	switch {
	case p.is(last):
		c.Attempt, c.Stopped, c.Displaced = last.Attempt+1, last.Stopped, last.Displaced
	case p.start.After(last.Start):
		c.Missed = p.missedSince(known)
		if !p.start.After(last.Displaced.Start) {
			c.Displaced = last.Displaced
		}
	case p.onSchedule(last.Schedule):
		p.made = c
		return r // running an older period again must not reopen a newer one
	case last.Displaced.Start.After(last.Start):
		c.Displaced = last.Displaced
	default:
		c.Displaced = record.Firing{Start: last.Start, Schedule: last.Schedule}
	}
	p.made = c
	return r.WithPeriods(known.Claimed(c))
}

// missedSince returns the firings before this period for which the lock has had no claim.
// After a change of schedule, only those count that the new one has too.
func (p *period) missedSince(known record.Periods) *record.Missed {
	schedule, first := expectedRun(known)
	if first.IsZero() {
		return nil
	}
	if !p.onSchedule(schedule) {
		first = calendar.DueAfter(p.schedule, first.Add(-time.Nanosecond))
	}
	n, last := calendar.Count(p.schedule, first, p.start)
	if n == 0 {
		return nil
	}
	missed := &record.Missed{First: first, Last: last}
	switch entry := known.Entered(); {
	case entry != nil && first.Equal(entry.Overdue):
		missed.Reason = "the schedule has changed since" // so they cannot be counted
	case n == calendar.MaxCount:
		missed.Reason = fmt.Sprintf("at least %d runs", n)
	case n > 1:
		missed.Reason = fmt.Sprintf("%d runs", n)
	}
	return missed
}

// endedIn returns r with the end of its holder's job, which has started for certain.
func (p *period) endedIn(r record.Record, end record.Outcome, now time.Time) record.Record {
	known := r.KnownPeriods()
	if end == record.Succeeded && (!known.Success.Start.After(p.start) || !p.onSchedule(known.Success.Schedule)) {
		known.Success = record.Firing{Start: p.start, Schedule: p.schedule.String()}
	}
	if known.Last.By != r.Holder.ID {
		return r.WithPeriods(known)
	}
	// A person who runs the job on another schedule accepts that one.
	accepted := p.again && known.Clash != nil && p.onSchedule(known.Clash.Schedule)
	if accepted || known.Clash != nil && !now.Before(known.Clash.Until) {
		known.Clash = nil
	}
	known.Previous, known.Entry = nil, known.Entered()
	return r.WithPeriods(known)
}

// enteredIn returns r with this period owed, if r knows no schedule. A job whose very
// first run is not made would otherwise show nowhere.
func (p *period) enteredIn(r record.Record, now time.Time) record.Record {
	if !r.KnownPeriods().IsZero() {
		return r
	}
	entry := record.Entry{Schedule: p.schedule.String(), At: record.Stamp(now), First: p.start, Due: p.start}
	if r.Pause != nil && r.Pause.Since.After(p.start) {
		entry.Due = r.Pause.Since // the caller has only just come, and it is the pause that keeps it out
	}
	r.Keep = true
	return r.WithPeriods(record.Periods{Entry: &entry})
}

// clashNotedIn returns r with the clash for which the caller was refused.
func (p *period) clashNotedIn(r record.Record, now time.Time) record.Record {
	// The margin keeps the note in force until the next firing has had time to renew it.
	length := p.end.Sub(p.start)
	until := now.Add(length).Add(min(length/10, 15*time.Minute))
	known := r.KnownPeriods()
	known.Clash = &record.Clash{Start: p.start, Schedule: p.schedule.String(), Host: thisProcess().Host, At: record.Stamp(now), Until: until.UTC().Round(time.Millisecond)}
	return r.WithPeriods(known)
}

// noteRefusal leaves word in the lock of a run that was due and is not made, where nothing
// else would show that. The caller's own answer stands whether or not the word arrives.
func (p *period) noteRefusal(ctx context.Context, lock *Lock, refusal error) {
	skip, ok := errors.AsType[*SkippedError](refusal)
	keptOut := is[*BusyError](refusal) || ok && (skip.lasts == sinceLate || skip.lasts == whilePaused)
	firstRun := keptOut && p.unknown
	if !firstRun && !p.clashed {
		return
	}
	f := lock.file()
	err := f.update(ctx, lock.bucket.policy(releasePatience), func(v record.View) (edit, error) {
		if !v.TakesNotes() {
			return edit{}, nil
		}
		switch known := v.Record.KnownPeriods(); {
		case firstRun && known.IsZero():
			return edit{write, p.enteredIn(v.Carried(), v.Date)}, requireFairClock(f)
		case p.clashed && !known.IsZero() && !p.isNoted(known.Clash):
			return edit{write, p.clashNotedIn(v.Carried(), v.Date)}, nil
		}
		return edit{}, nil
	})
	if err != nil {
		lock.bucket.log.Debug("could not note the run that was not made", "lock", lock.URL(), "error", err)
	}
}

// isNoted reports whether another host with this schedule has noted the same clash.
func (p *period) isNoted(c *record.Clash) bool {
	return c != nil && c.Start.Equal(p.start) && p.onSchedule(c.Schedule)
}
