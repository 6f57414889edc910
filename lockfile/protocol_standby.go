package lockfile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A caller who stands by looks at the lock this often, and less often as time goes by.
// It also wakes when a retry or the end of a pause is due, so these delay neither.
const (
	firstLook, rarestLook = 3 * time.Second, 10 * time.Second
	// retrySpread keeps a fleet from asking for a retry in one instant.
	retrySpread = 500 * time.Millisecond
)

// A skipLength says for how long the reason for a skip holds.
type skipLength int

const (
	forGood skipLength = iota
	// sinceLate is for good too, but not because anybody has done the work.
	sinceLate
	// whenReported is for good once somebody has reported how the last attempt ended.
	whenReported
	whilePaused
	untilRetry
)

// A standby makes the calls of one run. With CatchUp or Retries it makes one after
// another, until its period is settled or its time is up. It has no place in the lock's
// queue, except while an attempt is due and somebody else has the lock.
type standby struct {
	bucket   *bucket
	requests []Request
	// period is that of the request at the index scheduled. If it is nil, there is only one call.
	scheduled int
	period    *period
	began     time.Duration

	// tried is set after the first call, and answered once the store has answered one.
	tried, answered bool
	// obstacle is what kept the last call from making an attempt that was due.
	obstacle error
	// unsure is a lease that may have claimed the period, with no job started.
	unsure *Lease
	// failed is the ID of the caller's own last attempt, if it has made one.
	failed string
}

// newStandby checks the requests of a run.
func newStandby(ctx context.Context, requests []Request) (*standby, error) {
	requests, err := settle(requests, record.ByRun)
	if err != nil {
		return nil, err
	}
	if err := withSchedulesOnRecord(ctx, requests); err != nil {
		return nil, err
	}
	b := requests[0].Lock.bucket
	s := &standby{bucket: b, requests: requests, began: b.clock.Now()}
	if s.scheduled = slices.IndexFunc(requests, func(r Request) bool { return r.Options.standsBy() }); s.scheduled >= 0 {
		s.period = newPeriod(requests[s.scheduled].Options, b.clock.Wall())
	}
	return s, nil
}

// hold returns the lease for the caller's next attempt, or what became of its period.
func (s *standby) hold(ctx context.Context) (*Lease, error) {
	if s.period == nil {
		return newCall(s.requests, record.ByRun).take(ctx)
	}
	c := s.bucket.clock
	for {
		lease, err := s.try(ctx)
		if err == nil {
			lease.standby = s
			return lease, nil
		}
		pause, mayPass := s.pauseAfter(err)
		if !mayPass || s.timeLeft() <= 0 {
			return nil, s.conclude(ctx, err)
		}
		if err := c.SleepUntil(ctx, c.After(min(pause, s.timeLeft()))); err != nil {
			return nil, err
		}
	}
}

// timeLeft returns for how much longer the caller may start an attempt. The window bounds
// the first attempt, and the period the others.
func (s *standby) timeLeft() time.Duration {
	p, now := s.period, s.bucket.clock.Wall()
	if p.catchUp > 0 && p.seen.Attempt == 0 {
		return min(p.end.Sub(now), p.catchUp-max(0, now.Sub(p.start)))
	}
	return p.end.Sub(now)
}

// try makes one call.
func (s *standby) try(ctx context.Context) (*Lease, error) {
	if err := s.withdraw(ctx); err != nil {
		return nil, err
	}
	c := s.newCall()
	lease, err := c.take(ctx)
	if s.tried = true; c.mayHaveClaimed && err != nil {
		s.unsure = c.lastLease
	}
	if err != nil {
		return nil, err
	}
	s.answered, s.obstacle = true, nil
	if p := s.period; p.made.Attempt == 1 && p.late(s.bucket.clock.Wall()) {
		// The write was slow, or this process was stopped meanwhile.
		status := lease.holdings[s.scheduled].main.blankStatus()
		_ = lease.Release(ErrNotStarted)
		s.unsure = lease
		return nil, cmp.Or(s.withdraw(ctx), p.tooLate(status))
	}
	return lease, nil
}

// newCall returns a call that tries once or, after one that found the lock busy, waits in
// the queue. An uncontended run thus costs no more than it does without standing by.
func (s *standby) newCall() *call {
	requests := slices.Clone(s.requests)
	silent := requests[0].Options.Wait == 0
	for i := range requests {
		o := &requests[i].Options
		if silent {
			o.OnWait = nil
		}
		if o.Wait = 0; is[*BusyError](s.obstacle) {
			o.Wait = max(0, s.timeLeft())
		}
	}
	c := newCall(requests, record.ByRun)
	c.works[s.scheduled].period, c.waited, c.silent = s.period, s.tried, silent
	return c
}

// withdraw gives back a claim that an outage may have left. The caller would otherwise
// take it for another's, and nobody would make the run.
func (s *standby) withdraw(ctx context.Context) error {
	if s.unsure == nil {
		return nil
	}
	for _, h := range s.unsure.holdings {
		if err := h.giveBack(ctx); err != nil {
			return err
		}
	}
	s.unsure = nil
	return nil
}

// pauseAfter reports whether what kept a call from the lock may pass, and when to try again.
func (s *standby) pauseAfter(err error) (pause time.Duration, mayPass bool) {
	c := s.bucket.clock
	look := min(firstLook+(c.Now()-s.began)/16, rarestLook) + c.Jitter(retrySpread, 1)
	skipped, isSkip := errors.AsType[*SkippedError](err)
	switch {
	case isSkip && skipped.lasts == untilRetry:
		s.answered, s.obstacle = true, nil
		return min(look, skipped.wait+c.Jitter(retrySpread, 1)), true
	case isSkip && skipped.lasts == whilePaused:
		s.answered, s.obstacle = true, err
		return min(look, skipped.Status.Paused.Until.Sub(skipped.Status.ReadAt)+c.Jitter(retrySpread, 1)), true
	case isSkip, isOtherSchedule(err):
		return 0, false
	case is[*BusyError](err):
		if !is[*BusyError](s.obstacle) {
			look = 0 // the next call waits its turn
		}
		s.answered, s.obstacle = true, err
		return look, true
	case is[*LostError](err), s.isOutage(err): // no job had started, so a loss costs nothing
		s.obstacle = err
		return look, true
	}
	return 0, false
}

// isOutage reports whether err is a failure of the store that may pass. A store that has
// answered properly is down when it fails, whatever the failure looks like.
func (s *standby) isOutage(err error) bool {
	return s.bucket.Classify(err).Transient() || s.answered && (is[*requestError](err) || isGarbled(err))
}

// conclude returns the caller's answer, once the last call has ended with err.
func (s *standby) conclude(ctx context.Context, err error) error {
	last := s.period.seen
	skipped, isSkip := errors.AsType[*SkippedError](err)
	waitedInVain := is[*BusyError](err) && !isOtherSchedule(err)
	switch {
	case ctx.Err() != nil:
		return err
	case isSkip && skipped.lasts == sinceLate && s.obstacle != nil:
		return s.obstacle // the caller itself came in time
	case last.Attempt == 0 || s.period.retries == 0:
		return err
	case last.Died && (waitedInVain || isSkip && skipped.lasts != forGood):
		return s.reportDeath(ctx, last)
	case s.failed != "" && last.By == s.failed:
		return ErrLastAttempt
	case waitedInVain:
		return s.skip("this period's last attempt was another caller's")
	}
	return err
}

// reportDeath settles who speaks for the holder of the period's last attempt, who died.
// Of all who stand by, only the one whose write lands gets a failure.
func (s *standby) reportDeath(ctx context.Context, last record.Claim) error {
	f, me := s.requests[s.scheduled].Lock.file(), randomID(8)
	reporter := ""
	err := f.inspect(ctx, func(v record.View) (edit, error) {
		if reporter = ""; v.Record == nil {
			return edit{}, f.foreignError()
		}
		known := v.Periods()
		if known.Last.By != last.By || !known.Last.Died || known.Settled() {
			return edit{}, nil
		}
		if reporter = known.Last.ReportedBy; reporter != "" {
			return edit{}, nil
		}
		next := v.Carried()
		if v.Record.HeldBy(last.By) {
			next = v.Vacated()
		}
		// Once reported, the attempt stands, even if its holder lives and had not yet started.
		reporter, known.Last.ReportedBy, known.Previous = me, me, nil
		return edit{write, next.WithPeriods(known)}, nil
	})
	switch {
	case err != nil:
		return err
	case reporter != me:
		return s.skip("this period has had its last attempt")
	case s.failed != "" && last.By == s.failed:
		return ErrLastAttempt // the caller lived, but could not record its result
	default:
		return &DiedError{Status: f.status(), Host: last.Host, Attempt: last.Attempt}
	}
}

func (s *standby) skip(reason string) error {
	return &SkippedError{Status: s.requests[s.scheduled].Lock.file().blankStatus(), Reason: reason}
}

// after stands by once the caller's own attempt, under lease, has ended.
func (s *standby) after(ctx context.Context, lease *Lease) (*Lease, error) {
	made, end := lease.attempt, lease.holdings[s.scheduled].result
	failed := end != nil && end.Outcome == record.Failed && !errors.Is(lease.result, ErrStillRunning)
	if !failed || s.period.retries == 0 || made.Attempt > made.Retries || ctx.Err() != nil {
		return nil, ErrLastAttempt
	}
	s.period.seen, s.failed = made, lease.id
	return s.hold(ctx)
}
