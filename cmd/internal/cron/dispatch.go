package cron

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/timetable"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

const (
	// A copy has startsAtOnce turns. In a turn it reads a job's lock and, if the firing is
	// still owed, starts its process and waits for that to claim it. When many jobs are due,
	// most have been claimed by another copy before their turn comes, and cost no process.
	startsAtOnce = 6
	// claimPatience ends the turn of a process that waits for a busy lock.
	claimPatience = time.Second
	entriesAtOnce = 16

	// leastPatience is how long a read may take, however soon its window ends.
	leastPatience = 3 * time.Second
	// lastChance is how long before its window ends a firing gets its process in any case.
	lastChance = 5 * time.Second

	firstPause, longestPause = 250 * time.Millisecond, 10 * time.Second
)

// A dispatcher decides which firings are worth a process, and starts those.
type dispatcher struct {
	*app.App
	store           lockfile.Store
	turns, entering *semaphore.Weighted
	// jobsCtx ends when running jobs are to be stopped.
	jobsCtx context.Context
	// fail ends the copy.
	fail func(error)

	// served is set once the store has served a request, and failing while it does not.
	served, failing atomic.Bool
}

func newDispatcher(jobsCtx context.Context, a *app.App, store lockfile.Store, fail func(error)) *dispatcher {
	return &dispatcher{
		App: a, store: store, jobsCtx: jobsCtx, fail: fail,
		turns: semaphore.NewWeighted(startsAtOnce), entering: semaphore.NewWeighted(entriesAtOnce),
	}
}

// entries gives a job that was edited a new key. That ends the waits of the old version,
// which must not start any more, and leaves its running job alone.
func (d *dispatcher) entries(jobs []Job) []timetable.Entry {
	var entries []timetable.Entry
	for _, j := range jobs {
		lock, err := d.Lock(d.store, j.lock.Target)
		if err != nil {
			d.Log.Error(j.Name+" cannot run", "error", err, "job", j.Name)
			continue
		}
		s := &served{dispatcher: d, job: j, lock: lock}
		entries = append(entries, timetable.Entry{Key: j.order().fingerprint(), Next: j.Schedule.Next, Call: s.fire})
	}
	return entries
}

// A served is a job that a copy has in force.
type served struct {
	*dispatcher
	job     Job
	lock    *lockfile.Lock
	entered atomic.Bool
}

// fire sees to the job's latest firing, which at the start is one to make up.
func (s *served) fire(ctx context.Context) {
	if !s.enter(ctx) {
		return
	}
	options := s.job.lock.Options
	start, end, fired := s.job.Schedule.Current(time.Now())
	options.At = start
	if windowEnd := start.Add(options.CatchUp); options.Retries == 0 && windowEnd.Before(end) {
		end = windowEnd
	}
	for pause := time.Second; fired && time.Now().Before(end); pause *= 2 {
		err := s.startIfOwed(ctx, options, end)
		if err == nil || s.jobsCtx.Err() != nil {
			return
		}
		// The lock knows whether the job had started, and so whether to try again.
		s.Log.Error(s.job.Name+": the process for its firing failed", "error", err, "job", s.job.Name)
		if !sleep(ctx, pause) {
			return
		}
	}
}

// enter makes the job known in the bucket, and waits for a store that is down. It reports
// false only if ctx has ended.
func (s *served) enter(ctx context.Context) bool {
	for pause := firstPause; !s.entered.Load(); pause = min(2*pause, longestPause) {
		if !takeTurn(ctx, s.entering) {
			return false
		}
		err := s.lock.EnterSchedule(ctx, s.job.Schedule.Periods)
		s.entering.Release(1)
		switch {
		case ctx.Err() != nil:
			return false
		case err == nil:
			s.entered.Store(true)
			s.noteStore(nil)
			return true
		case isLasting(err) && !s.served.Load():
			s.fail(err) // A copy that was set up wrongly must not look healthy.
			return false
		case cause.Is[*lockfile.StoreError](err) && !isLasting(err):
			s.noteStore(err)
		case pause == firstPause:
			s.Log.Error(s.job.Name+" cannot run until its lock can be used", "error", err, "job", s.job.Name)
		}
		if !sleep(ctx, pause) {
			return false
		}
	}
	return true
}

// isLasting reports whether the store has refused for a reason that no wait will cure.
func isLasting(err error) bool {
	return slices.Contains([]lockfile.Fault{lockfile.Denied, lockfile.NoBucket, lockfile.Unusable}, lockfile.FaultOf(err))
}

// noteStore logs the start and the end of an outage, once for all jobs.
func (d *dispatcher) noteStore(err error) {
	switch wasFailing := d.failing.Swap(err != nil); {
	case err != nil && !wasFailing:
		d.Log.Warn("waiting for the store", "error", err)
	case err == nil && wasFailing:
		d.Log.Info("the store answers again")
	}
	if err == nil {
		d.served.Store(true)
	}
}

// startIfOwed returns when the firing needs no process, or its process has ended.
//
// Run could wait out an outage or a pause itself, but with two processes for each job
// that is due. So the copy waits, and leaves only the last moments to run, which then
// fails or skips as it always does.
func (s *served) startIfOwed(ctx context.Context, options lockfile.RunOptions, end time.Time) error {
	handOver := end.Add(-min(lastChance, end.Sub(options.At)/2))
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if !takeTurn(ctx, s.turns) {
			return nil
		}
		switch next := s.look(ctx, options, handOver); {
		case next == leave:
			s.turns.Release(1)
			return nil
		case next == begin || !time.Now().Before(handOver):
			return s.runProcess(ctx, options.At)
		}
		s.turns.Release(1)
		if !sleep(ctx, min(pause, time.Until(handOver))) {
			return nil
		}
	}
}

// runProcess is called in a turn, which it ends.
func (s *served) runProcess(ctx context.Context, firing time.Time) error {
	endTurn := sync.OnceFunc(func() { s.turns.Release(1) })
	defer endTurn()
	defer time.AfterFunc(claimPatience, endTurn).Stop()
	o := s.job.order()
	o.At = firing
	return o.runProcess(ctx, s.jobsCtx, endTurn)
}

// A step is what to do about a firing.
type step int

const (
	begin step = iota
	wait
	leave
)

func (s *served) look(ctx context.Context, options lockfile.RunOptions, handOver time.Time) step {
	if s.failing.Load() && !time.Now().Before(handOver) {
		return wait // A read would use up the time that is left.
	}
	readCtx, cancel := context.WithTimeoutCause(ctx, max(time.Until(handOver), leastPatience), errSilentStore)
	defer cancel()
	owed, status, err := s.lock.Owed(readCtx, options)
	switch {
	case ctx.Err() != nil:
		return leave
	case cause.Is[*lockfile.StoreError](err) || errors.Is(err, errSilentStore):
		s.noteStore(err)
		return wait
	case err != nil:
		return begin // Run reports it, to the hook and the monitor too.
	}
	s.noteStore(nil)
	switch {
	case !owed:
		return leave
	case status.Paused != nil:
		return wait
	default:
		return begin
	}
}

var errSilentStore = errors.New("it has not answered in time")

// takeTurn reports false if ctx ends first.
func takeTurn(ctx context.Context, turns *semaphore.Weighted) bool {
	return turns.Acquire(ctx, 1) == nil
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
