package lockfile

import (
	"cmp"
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/calendar"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// This file decides whether a caller may make an attempt at its period.

const (
	// earlyStart lets a scheduler on another machine's clock fire a little early.
	earlyStart = 5 * time.Second
	// sameFiring is how far apart a host may start two lines of its crontab that
	// are due together.
	sameFiring = 30 * time.Second
	// maxLead is how far ahead of the store a host may be and claim a period.
	maxLead           = 2 * time.Minute
	defaultRetryDelay = time.Minute
)

// A period is the one that a caller has come for, with what it has learnt of it.
type period struct {
	schedule   Schedule
	start, end time.Time
	// zone is the schedule's own, in which start has the date that its user expects.
	zone    *time.Location
	jobHash string

	catchUp, retryDelay time.Duration
	retries             int
	retryFailed, again  bool

	// seen is the latest attempt at this period that the caller has read of, and made
	// the one that it has written.
	seen, made record.Claim
	// unknown is set if the lock was last seen to know no schedule, and clashed if the
	// caller was refused for a claim on another.
	unknown, clashed bool
	warned           bool
	// spellings says of each stored schedule whether it is this one, which is slow to work out.
	spellings map[string]bool
}

func newPeriod(o RunOptions, now time.Time) *period {
	// The local clock decides, because that is the one on which cron fired.
	start, end := o.Schedule.Period(cmp.Or(o.At, now))
	if o.At.IsZero() && end.Sub(now) <= margin(start, end) {
		start, end = o.Schedule.Period(end)
	}
	p := &period{schedule: o.Schedule, start: start.UTC(), end: end.UTC(), zone: start.Location(), again: o.Again, spellings: map[string]bool{}}
	if !o.Again { // that is a person, who wants one attempt, now
		p.catchUp, p.retries, p.retryFailed = o.CatchUp, o.Retries, o.RetryFailed || o.Retries > 0
		p.jobHash = shortHash(o.Job, 2) // a command line may hold a password, and two bytes confirm no guess
	}
	if p.retries > 0 {
		p.retryDelay = cmp.Or(o.RetryDelay, defaultRetryDelay)
	}
	return p
}

// margin is the end of a period that already counts for the next.
func margin(start, end time.Time) time.Duration { return min(earlyStart, end.Sub(start)/10) }

func (p *period) over(now time.Time) bool { return !now.Before(p.end) }

func (p *period) standsBy() bool { return p.catchUp > 0 || p.retries > 0 }

// late reports whether the time for a first attempt has passed.
func (p *period) late(now time.Time) bool { return p.catchUp > 0 && now.Sub(p.start) > p.catchUp }

// onSchedule reports whether text, as a lock stores it, is this period's schedule.
func (p *period) onSchedule(text string) bool {
	same, known := p.spellings[text]
	if !known {
		same = calendar.Same(p.schedule, text)
		p.spellings[text] = same
	}
	return same
}

// is reports whether c is an attempt at this period.
func (p *period) is(c record.Claim) bool { return c.Start.Equal(p.start) && p.onSchedule(c.Schedule) }

// needed returns an error if the lock shows that the caller may make no attempt now.
func (p *period) needed(f *file, id string) error {
	known := f.view().Periods().Without(id)
	if p.unknown = known.IsZero(); p.is(known.Last) {
		p.seen = known.Last
	}
	err := p.refusal(f, known)
	if is[*SkippedError](err) && p.isSecondJob(known.Last, f.StoreTime()) {
		status := f.status()
		status.Detail = "this host has just claimed the period for another command, so this one does not run"
		return &BusyError{Status: status, OtherSchedule: known.Last.Schedule}
	}
	if schedule, _ := known.Expected(); err == nil && !p.unknown && !p.warned && !p.onSchedule(schedule) && !p.onSchedule(known.Last.Schedule) {
		p.warned = true
		f.bucket.log.Warn(fmt.Sprintf("%s last ran on the schedule %q, but this host's is %q", f.url(), schedule, p.schedule),
			"hint", "give each job its own lock, and every host of one job the same schedule and time zone")
	}
	return err
}

func (p *period) refusal(f *file, known record.Periods) error {
	last, entry := known.Last, known.Entered()
	other, clashes := p.clash(last)
	switch {
	case !known.Success.Start.Before(p.start) && p.onSchedule(known.Success.Schedule):
		return skip(f, forGood, "this period has already succeeded")
	case p.is(last):
		return p.refuseRetry(f, last)
	case p.catchUp > 0 && entry != nil && p.start.Before(entry.First) && p.onSchedule(entry.Schedule):
		return skip(f, forGood, "this period began before its schedule was entered")
	case p.late(f.bucket.clock.Wall()):
		return p.tooLate(f.status())
	case clashes && p.retries > 0 && p.seen.Attempt > 0:
		return skip(f, forGood, "another schedule has taken over")
	case clashes:
		p.clashed = true
		status := f.status()
		status.Detail = fmt.Sprintf("a run on the schedule %q has taken the period from %s, so this job, on %q, does not run",
			other, p.start.Format(time.RFC3339), p.schedule)
		return &BusyError{Status: status, OtherSchedule: other}
	case last.Start.After(p.start) && (!p.retryFailed || p.standsBy()):
		return skip(f, forGood, "a later period has already been attempted")
	}
	return nil
}

// refuseRetry returns why no attempt may follow last now, or nil if one may.
func (p *period) refuseRetry(f *file, last record.Claim) error {
	retries, delay := p.budget(last)
	switch {
	case !p.retryFailed:
		return skip(f, forGood, "this period has already been attempted")
	case last.Stopped:
		return skip(f, forGood, "an operator has stopped this period's run")
	case last.ReportedBy != "":
		return skip(f, forGood, "this period has had its last attempt")
	case retries == 0:
		return nil // RetryFailed alone sets no limit
	}

	v := f.view()
	usedUp := last.Attempt > retries
	if usedUp {
		delay = 0 // all that is left to wait for is the holder's death
	}
	// These times are the store's, so that all hosts agree on which attempt is the last.
	retryAt, lastCall := v.RetryAt(last, delay), p.end.Add(-margin(p.start, p.end))
	switch wait := retryAt.Sub(v.Date); {
	case last.EndedAt.IsZero():
		return p.notYet(f, wait, "an attempt at this period is running")
	case usedUp, !retryAt.Before(lastCall), p.over(v.Date):
		return skip(f, whenReported, "this period has had its last attempt")
	case !v.Date.Before(lastCall):
		// A retry that began just in time may yet land, and would then be the one to report.
		return p.notYet(f, p.end.Sub(v.Date), "this period is about to end")
	case wait > 0:
		return p.notYet(f, wait, "the next attempt at this period is due at "+record.Stamp(retryAt).Format(time.RFC3339))
	}
	return nil
}

// budget returns how many retries the period allows, and the delay before each. The first
// caller who brings them fixes them for the fleet.
func (p *period) budget(last record.Claim) (int, record.Span) {
	if p.is(last) && last.Retries > 0 {
		return last.Retries, last.Delay
	}
	return p.retries, record.Span(p.retryDelay)
}

// notYet has the caller stand by or, if it has no retries of its own, find the lock busy.
func (p *period) notYet(f *file, wait time.Duration, reason string) error {
	if p.retries > 0 {
		return &SkippedError{Status: f.status(), Reason: reason, lasts: untilRetry, wait: wait}
	}
	status := f.status()
	status.Detail = cmp.Or(status.Detail, reason)
	return &BusyError{Status: status}
}

func skip(f *file, lasts skipLength, reason string) error {
	return &SkippedError{Status: f.status(), Reason: reason, lasts: lasts}
}

func (p *period) tooLate(status Status) error {
	reason := fmt.Sprintf("the run that was due at %s is missed, since it may start at most %s late", p.start.Format(time.RFC3339), p.catchUp)
	return &SkippedError{Status: status, Reason: reason, lasts: sinceLate}
}

// clash reports whether the period is too close to one that was claimed on another
// schedule, and names that. The two are then most likely one job, seen from two zones or
// from an old crontab and a new.
func (p *period) clash(last record.Claim) (schedule string, clashes bool) {
	displaced := last.Displaced
	switch {
	case last.Start.IsZero():
		return "", false
	case p.onSchedule(last.Schedule):
		// The lock no longer knows whether such a period has had its run.
		return displaced.Schedule, p.start.After(last.Start) && !p.start.After(displaced.Start)
	}
	shorter := p.end.Sub(p.start)
	if end := cmp.Or(last.End, last.Due); !end.IsZero() {
		shorter = min(shorter, end.Sub(last.Start))
	}
	return last.Schedule, p.start.Sub(last.Start) <= shorter/2 || !p.start.After(displaced.Start)
}

// isSecondJob reports whether this host made the claim a moment ago for another
// job, as it does when two lines of a crontab share a lock and a schedule.
func (p *period) isSecondJob(c record.Claim, now time.Time) bool {
	otherJob := c.Job != "" && p.jobHash != "" && c.Job != p.jobHash
	return otherJob && p.is(c) && c.Host == thisProcess().Host && now.Sub(c.At).Abs() <= sameFiring
}

// inTime returns an error if it is too early or too late to claim the period.
func (p *period) inTime(f *file, id string, waited bool) error {
	if err := requireFairClock(f); err != nil {
		return err
	}
	overtaken := !p.again && f.view().Record.KnownPeriods().Without(id).Last.Start.After(p.start)
	if overtaken || waited && p.over(f.bucket.clock.Wall()) {
		status := f.status()
		status.Detail = fmt.Sprintf("the period from %s passed before this caller's turn came", p.start.Format(time.RFC3339))
		return &BusyError{Status: status, passed: true}
	}
	return nil
}

// requireFairClock keeps a host whose clock is fast from using up periods that have not
// begun, and from entering one as the first that is owed.
func requireFairClock(f *file) error {
	lead := f.bucket.clock.Wall().Sub(f.StoreTime())
	if lead <= maxLead {
		return nil
	}
	return &StoreError{
		Fault: Unusable,
		Err:   fmt.Errorf("this host's clock is %s ahead of the store's, so it may not claim a period of %s", lead.Round(time.Second), f.url()),
		Hint:  "set the clock right, with NTP for instance",
	}
}
