package lockfile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/calendar"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A Schedule divides time into periods. Package schedule has the usual ones.
//
// It may have two more methods. SameAs(text string) bool reports whether another
// schedule's String describes the same periods; without it, the two texts must
// be equal. Due(t time.Time) time.Time returns the first time after t at which a
// run is certainly expected, or zero for never; without it, that is the end of
// the period.
type Schedule interface {
	// Period returns the bounds of the period in which t lies: start <= t < end.
	Period(t time.Time) (start, end time.Time)
	// String is stored in the lock, to tell the claims of two schedules apart.
	String() string
}

// ScheduledAt returns the start of the period that the lease is for, which is when its
// job was due, in the schedule's time zone. It is zero if no lock has a Schedule. Of several, it is the first one's.
func (l *Lease) ScheduledAt() time.Time { return l.attempt.Start }

// Attempt counts the attempts at that period across all callers, from 1. It is zero if no
// lock has a Schedule.
func (l *Lease) Attempt() int { return l.attempt.Attempt }

// StandBy is for a caller with [RunOptions.Retries] who has released the lease. If its
// attempt has failed, it stands by as [Lock.Hold] does, and returns the lease for another.
// It returns [ErrLastAttempt] if no attempt follows this one, whose result then stands, and
// a [*SkippedError] if another caller has made the last. Call it once for each lease.
func (l *Lease) StandBy(ctx context.Context) (*Lease, error) {
	switch {
	case !l.released.Load():
		return nil, invalid("a lease must be released before its holder stands by")
	case l.standby == nil:
		return nil, ErrLastAttempt
	}
	return l.standby.after(ctx, l)
}

// EnterSchedule makes a schedule known to the lock without running anything, so that a
// job can be listed, checked and paused before its first run. A period that has already
// begun is not owed: a caller with [RunOptions.CatchUp] skips it. Nor is one that comes too
// soon after a claim on another schedule. If the lock knows the schedule, this only reads.
func (l *Lock) EnterSchedule(ctx context.Context, s Schedule) error {
	if s == nil {
		return invalid("no schedule is given")
	}
	f := l.file()
	return f.inspect(ctx, func(v record.View) (edit, error) {
		if v.Record == nil || v.Record.State == record.Closing && v.Leased() {
			return edit{}, f.obstacle() // the delete that is on its way would take the entry with it
		}
		known := v.Record.KnownPeriods()
		if schedule, _ := known.Expected(); !known.IsZero() && calendar.Same(s, schedule) {
			return edit{}, nil
		}
		if err := requireFairClock(f); err != nil {
			return edit{}, err
		}
		entry := firstOwed(s, known.Last, l.bucket.clock.Wall())
		entry.At = record.Stamp(v.Date)
		if _, due := expectedRun(known); due.Before(v.Date) {
			entry.Overdue = due // an edit must not silence an alarm
		}
		known.Entry = &entry
		next := v.Carried().WithPeriods(known)
		next.Keep = true
		return edit{write, next}, nil
	})
}

// firstOwed returns the entry for the first period that begins after now, and could be claimed.
func firstOwed(s Schedule, last record.Claim, now time.Time) record.Entry {
	_, first := s.Period(now)
	for range calendar.MaxCount {
		p := newPeriod(RunOptions{Schedule: s, At: first}, now)
		if _, clashes := p.clash(last); !clashes {
			break
		}
		first = p.end
	}
	return record.Entry{Schedule: s.String(), First: first.UTC(), Due: calendar.DueAfter(s, first.Add(-time.Nanosecond))}
}

// Owed reports whether [Lock.Run] with these options would do anything but skip at once.
// A pause or a busy lock leaves the work owed. It never writes, and reads one object, so the
// status that it returns has no slots and no waiters.
func (l *Lock) Owed(ctx context.Context, o RunOptions) (bool, Status, error) {
	if err := o.check(record.ByRun); err != nil {
		return false, Status{}, err
	}
	f, w := l.file(), newWork(o, l.bucket.clock.Wall())
	if err := f.inspect(ctx, doNothing); err != nil {
		return false, Status{}, err
	}
	if w.periodic() {
		w.period.warned = true // that is for the run to say
	}
	skipped, skips := errors.AsType[*SkippedError](w.needed(f, ""))
	if skips && skipped.lasts == whenReported {
		return o.Retries > 0 && w.period.seen.Died, f.status(), nil
	}
	return !skips || skipped.lasts == untilRetry, f.status(), nil
}

// RecordFailedStart enters in the history that a scheduled job cannot start on this host,
// as when its program is missing. The failure is recorded as [Lease.Release] would record
// it. No lease is taken, so the period stays open for a host that can run the job. Nothing
// is written if the lock is held, the period has had its run, or the same is on record.
func (l *Lock) RecordFailedStart(ctx context.Context, o RunOptions, failure error) error {
	if o.Schedule == nil || failure == nil {
		return invalid("a failed start needs a schedule and a failure")
	}
	f, p := l.file(), newPeriod(o, l.bucket.clock.Wall())
	run := newJobError(failure, func(string) bool { return false }).outcome(false)
	if run == nil || run.Outcome != record.Failed {
		run = &record.Run{Outcome: record.Failed, Reason: reasonOf(failure)}
	}
	return f.inspect(ctx, func(v record.View) (edit, error) {
		if open := v.Record != nil && !v.Busy() && p.refusal(f, v.Periods()) == nil; !open {
			return edit{}, nil
		}
		// A fleet with one mistyped line would otherwise fill the history in a night.
		if last := v.Record.LastRun; last != nil && last.Outcome == run.Outcome && last.Reason == run.Reason && !last.EndedAt.Before(p.start) {
			return edit{}, nil
		}
		run.Host, run.StartedAt, run.EndedAt = thisProcess().Host, record.Stamp(v.Date), record.Stamp(v.Date)
		return edit{write, p.enteredIn(v.Vacated(), v.Date).WithRun(*run)}, requireFairClock(f)
	})
}

// withSchedulesOnRecord gives its lock's own schedule to each request that asks to run
// again and does not say what.
func withSchedulesOnRecord(ctx context.Context, requests []Request) error {
	for i, r := range requests {
		if o := r.Options; !o.Again || o.tracked() || !o.want().Whole() {
			continue
		}
		f := r.Lock.file()
		if err := f.inspect(ctx, doNothing); err != nil {
			return err
		}
		if f.view().Record == nil {
			return f.obstacle()
		}
		text, due := expectedRun(f.view().Record.KnownPeriods())
		if s, ok := calendar.Stored(text, due); ok {
			requests[i].Options.Schedule = s
		}
	}
	again := slices.ContainsFunc(requests, func(r Request) bool { return r.Options.Again })
	if again && !slices.ContainsFunc(requests, func(r Request) bool { return r.Options.tracked() }) {
		return invalid("%s has no schedule on record: %w", requests[0].Lock.URL(), cause.ErrNothingToRepeat)
	}
	return nil
}

// expectedRun returns the lock's schedule, and when the first run that has not been made
// was or will be due. That is zero if none is, or if it cannot be known.
func expectedRun(known record.Periods) (schedule string, due time.Time) {
	schedule, due = known.Expected()
	if due.IsZero() && known.Entered() == nil && known.Last.End.IsZero() {
		// Not every claim in format 1 says when the next is due.
		due = calendar.Due(schedule, known.Last.Start.Add(time.Nanosecond))
	}
	return schedule, due
}
