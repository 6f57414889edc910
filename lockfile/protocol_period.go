package lockfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

const (
	// earlyStart lets a scheduler on another machine's clock fire a little early.
	earlyStart = 5 * time.Second
	// sameFiring is how far apart a host may start two lines of its crontab that
	// are due together.
	sameFiring = 30 * time.Second
	// maxLead is how far ahead of the store a host may be and claim a period.
	maxLead = 2 * time.Minute
)

// work is what a run is for: a period or a key, a sequence, or (when zero) nothing
// that the lock keeps track of.
type work struct {
	schedule   Schedule
	start, end time.Time
	jobHash    string
	keyHash    string
	sequence   *uint64
	// rollback lets the job run although its sequence is outdated.
	rollback bool

	retryFailed, again bool
	warned             bool
}

func newWork(o RunOptions, now time.Time) *work {
	w := &work{schedule: o.Schedule, retryFailed: o.RetryFailed, again: o.Again, rollback: o.Again || o.Rollback}
	if o.Sequence != nil {
		w.sequence = new(*o.Sequence)
	}
	// A command line may hold a password. Two bytes are too few to confirm a guess.
	w.jobHash, w.keyHash = shortHash(o.Job, 2), shortHash(o.Once, 16)
	if o.Schedule != nil {
		// The local clock decides, because that is the one on which cron fired.
		start, end := o.Schedule.Period(now)
		if end.Sub(now) <= min(earlyStart, end.Sub(start)/10) {
			start, end = o.Schedule.Period(end)
		}
		w.start, w.end = start.UTC(), end
	}
	return w
}

// shortHash returns the first bytes of the hash of text, or nothing for no text.
func shortHash(text string, bytes int) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:bytes])
}

func (w *work) periodic() bool { return !w.end.IsZero() }

// claims reports whether the work is spent by starting, as opposed to succeeding.
func (w *work) claims() bool { return w.periodic() || w.sequence != nil }

func (w *work) tracked() bool { return w.claims() || w.keyHash != "" }

func (w *work) periodOver(now time.Time) bool { return w.periodic() && !now.Before(w.end) }

// onSchedule reports whether text, as a lock stores it, is this work's schedule.
func (w *work) onSchedule(text string) bool {
	if text == w.schedule.String() {
		return true
	}
	s, ok := w.schedule.(interface{ SameAs(string) bool })
	return ok && s.SameAs(text)
}

// nextDue returns when the run after this one is expected.
func (w *work) nextDue() time.Time {
	if s, ok := w.schedule.(interface{ Due(time.Time) time.Time }); ok {
		return s.Due(w.start).UTC()
	}
	return w.end.UTC()
}

// needed returns an error if the lock shows that the caller, whose ID is id, has no
// work to do.
func (w *work) needed(f *file, id string) error {
	r := f.view().Record
	if r == nil {
		return nil
	}
	if s := r.SequenceBefore(id); w.sequence != nil && !w.rollback && s != nil && s.Highest > *w.sequence {
		reason := fmt.Sprintf("sequence %d is outdated, since %d has already started", *w.sequence, s.Highest)
		return &SkippedError{Status: f.status(), Reason: reason, Outdated: true}
	}
	switch {
	case w.periodic():
		return w.periodNeeded(f, r.PeriodBefore(id))
	case w.keyHash != "" && !w.again && slices.Contains(r.Done, w.keyHash):
		return &SkippedError{Status: f.status(), Reason: "this key has already succeeded"}
	}
	return nil
}

func (w *work) periodNeeded(f *file, period record.Period) error {
	last := period.LastClaim()
	if last.Schedule != "" && !w.warned && !w.onSchedule(last.Schedule) {
		w.warned = true
		f.bucket.log.Warn(fmt.Sprintf("%s last ran on the schedule %q, but this host's is %q", f.url(), last.Schedule, w.schedule),
			"hint", "give each job its own lock, and every host of one job the same schedule and time zone")
	}
	err := w.alreadyDone(f, period)
	if is[*SkippedError](err) && w.isSecondJob(last, f.StoreTime()) {
		f.bucket.log.Warn(fmt.Sprintf("skipping the job: this host has just claimed the period of %s for another command", f.url()),
			"hint", "give each job its own lock")
	}
	return err
}

// inTime returns an error if it is too early or too late to claim the period.
func (w *work) inTime(f *file, id string, waited bool) error {
	if !w.periodic() {
		return nil
	}
	now, period := f.bucket.clock.Wall(), f.view().Record.PeriodBefore(id)
	if lead := now.Sub(f.StoreTime()); lead > maxLead {
		return &StoreError{
			Fault: Unusable,
			Err:   fmt.Errorf("this host's clock is %s ahead of the store's, so it may not claim a period of %s", lead.Round(time.Second), f.url()),
			Hint:  "set the clock right, with NTP for instance",
		}
	}
	if waited && w.periodOver(now) || !w.again && period.Start.After(w.start) {
		status := f.status()
		status.Detail = fmt.Sprintf("the period from %s passed before this caller's turn came", w.start.Format(time.RFC3339))
		return &BusyError{Status: status}
	}
	return nil
}

// alreadyDone returns an error if an earlier claim covers this period. It is a
// skip only if that claim was for the same schedule: any other was made by a
// different job, and says nothing of whether this one has run.
func (w *work) alreadyDone(f *file, period record.Period) error {
	if w.again {
		return nil
	}
	success, last := period.LastSuccess(), period.LastClaim()
	succeeded := !success.Start.Before(w.start)
	attempted := !w.retryFailed && !last.Start.Before(w.start)
	switch {
	case succeeded && w.onSchedule(success.Schedule):
		return &SkippedError{Status: f.status(), Reason: "this period has already succeeded"}
	case attempted && w.onSchedule(last.Schedule):
		return &SkippedError{Status: f.status(), Reason: "this period has already been attempted"}
	case succeeded:
		return w.takenBy(success.Schedule, f)
	case attempted, last.Start.After(w.start) && !w.onSchedule(last.Schedule):
		return w.takenBy(last.Schedule, f)
	}
	return nil
}

func (w *work) takenBy(otherSchedule string, f *file) error {
	status := f.status()
	status.Detail = fmt.Sprintf("a run on the schedule %q has taken the period from %s, so this job, on %q, does not run",
		otherSchedule, w.start.Format(time.RFC3339), w.schedule)
	return &BusyError{Status: status, OtherSchedule: otherSchedule}
}

// isSecondJob reports whether this host made the claim a moment ago for another
// job, as it does when two lines of a crontab share a lock and a schedule.
func (w *work) isSecondJob(c record.Claim, now time.Time) bool {
	otherJob := c.Job != "" && w.jobHash != "" && c.Job != w.jobHash
	return otherJob && c.Host == thisProcess().Host && now.Sub(c.At).Abs() <= sameFiring
}

// claim enters the attempt in the record that takes the lock.
func (w *work) claim(r *record.Record) {
	id := r.Holder.ID
	if w.sequence != nil {
		r.Sequence = r.SequenceBefore(id).Raised(*w.sequence, id)
	}
	if !w.periodic() {
		return
	}
	p := r.PeriodBefore(id)
	c := record.Claim{
		Start: w.start, Schedule: w.schedule.String(), Due: w.nextDue(),
		Host: thisProcess().Host, At: r.Holder.AcquiredAt, Job: w.jobHash,
	}
	if p.Start.After(w.start) {
		c = p.LastClaim() // running an older period again must not reopen a newer one
	}
	c.By = id
	r.Period, r.Pause = new(p.Claimed(c)), nil
}

// settle enters the end of the attempt in the record that frees the lock. A nil
// end means that the job never started.
func (w *work) settle(r *record.Record, id string, end *record.Run) {
	switch {
	case end == nil:
		r.Sequence = r.SequenceBefore(id)
		if w.periodic() {
			r.Period = new(r.PeriodBefore(id))
		}
	case w.periodic() && r.Period != nil:
		p := *r.Period
		p.PreviousClaim = record.Claim{} // the claim can no longer be withdrawn
		if end.Outcome == record.Succeeded && !p.Succeeded.After(w.start) {
			p.Succeeded, p.Success = w.start, record.Claim{Start: w.start, Schedule: w.schedule.String()}
		}
		r.Period = &p
	case w.keyHash != "" && end.Outcome == record.Succeeded:
		done := slices.DeleteFunc(slices.Clone(r.Done), func(hash string) bool { return hash == w.keyHash })
		r.Done = append(done[max(0, len(done)-record.RememberedKeys+1):], w.keyHash)
	}
}

func periodOf(r *record.Record) *Period {
	if r.Period == nil || r.Period.Start.IsZero() {
		return nil
	}
	claim := r.Period.LastClaim()
	p := &Period{Start: claim.Start, Schedule: claim.Schedule, NextRun: claim.Due}
	if r.Pause != nil && r.Pause.Until.After(p.Start) && r.Pause.Until.After(p.NextRun) {
		p.NextRun = r.Pause.Until
	}
	return p
}
