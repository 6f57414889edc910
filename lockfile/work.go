package lockfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
)

// A Schedule divides time into periods. Package schedule has the usual ones.
type Schedule interface {
	// Period returns the bounds of the period in which t lies: start <= t < end.
	Period(t time.Time) (start, end time.Time)
	// String is stored in the lock, so that callers who disagree are warned.
	String() string
}

const (
	// earlyStart lets a scheduler on another machine's clock fire a little early.
	earlyStart = 5 * time.Second
	// rememberedKeys is how many keys that succeeded a record keeps.
	rememberedKeys = 32
)

// work is what a run is for: one period, one key, or (when zero) nothing that
// the lock keeps track of.
type work struct {
	schedule   string
	start, end time.Time
	keyHash    string

	retryFailed, again bool
	// waited is set once the caller has been kept waiting.
	waited bool
	warned bool
}

func newWork(o RunOptions, now time.Time) work {
	w := work{retryFailed: o.RetryFailed, again: o.Again}
	if o.Once != "" {
		sum := sha256.Sum256([]byte(o.Once))
		w.keyHash = hex.EncodeToString(sum[:16])
	}
	if o.Schedule != nil {
		// The local clock decides, because that is the one on which cron fired.
		start, end := o.Schedule.Period(now)
		if end.Sub(now) <= min(earlyStart, end.Sub(start)/10) {
			start, end = o.Schedule.Period(end)
		}
		w.schedule, w.start, w.end = o.Schedule.String(), start.UTC(), end
	}
	return w
}

func (w *work) periodic() bool { return !w.end.IsZero() }

func (w *work) tracked() bool { return w.periodic() || w.keyHash != "" }

func (w *work) periodOver(now time.Time) bool { return w.periodic() && !now.Before(w.end) }

// admit returns nil if the caller, whose ID is id, may take the lock in v for
// this work.
func (w *work) admit(s *session, v view, id string) error {
	if v.rec == nil || !w.tracked() {
		return v.obstacle()
	}
	period := periodBefore(v.rec, id)
	if w.periodic() && period.Schedule != "" && period.Schedule != w.schedule && !w.warned {
		w.warned = true
		s.log.Warn(fmt.Sprintf("%s last ran on the schedule %q, but this host's is %q", s.URL(), period.Schedule, w.schedule),
			"hint", "give every host the same schedule and time zone")
	}
	if reason := w.alreadyDone(v.rec, period); reason != "" {
		return &SkippedError{Status: v.status(), Reason: reason}
	}
	if err := v.obstacle(); err != nil || !w.periodic() {
		return err
	}

	now := s.host.wall()
	if lead := now.Sub(s.storeTime()); lead > maxLead {
		return &StoreError{
			Fault: Unusable,
			Err:   fmt.Errorf("this host's clock is %s ahead of the store's, so it may not claim a period of %s", lead.Round(time.Second), s.URL()),
			Hint:  "set the clock right, with NTP for instance",
		}
	}
	if w.waited && w.periodOver(now) || !w.again && period.Start.After(w.start) {
		status := v.status()
		status.Detail = fmt.Sprintf("the period from %s passed before this caller's turn came", w.start.Format(time.RFC3339))
		return &BusyError{Status: status}
	}
	return nil
}

// alreadyDone returns why there is nothing to do, if that is so.
func (w *work) alreadyDone(r *record, period periodRecord) string {
	switch {
	case w.again:
		return ""
	case !w.periodic():
		if slices.Contains(r.Done, w.keyHash) {
			return "this key has already succeeded"
		}
	case !period.Succeeded.Before(w.start):
		return "this period has already succeeded"
	case !w.retryFailed && !period.Start.Before(w.start):
		return "this period has already been attempted"
	}
	return ""
}

// periodBefore returns the record's period without any claim by the holder id,
// who knows that its job never started.
func periodBefore(r *record, id string) periodRecord {
	if r.Period == nil {
		return periodRecord{}
	}
	p := *r.Period
	if p.By == id {
		p.Start, p.By, p.Previous = p.Previous, "", time.Time{}
	}
	return p
}

// claim enters the attempt in the record that takes the lock.
func (w *work) claim(r *record, id string) {
	if w.periodic() {
		p := periodBefore(r, id)
		p.Start, p.By, p.Previous, p.Schedule = later(p.Start, w.start), id, p.Start, w.schedule
		r.Period = &p
	}
}

// settle enters the end of the attempt in the record that frees the lock. A nil
// end means that the job never started.
func (w *work) settle(r *record, id string, end *PastRun) {
	switch {
	case end == nil:
		if w.periodic() {
			r.Period = new(periodBefore(r, id))
		}
	case end.Outcome != Succeeded:
	case w.periodic() && r.Period != nil:
		p := *r.Period
		p.Succeeded = later(p.Succeeded, w.start)
		r.Period = &p
	case w.keyHash != "":
		done := slices.DeleteFunc(slices.Clone(r.Done), func(hash string) bool { return hash == w.keyHash })
		r.Done = append(done[max(0, len(done)-rememberedKeys+1):], w.keyHash)
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
