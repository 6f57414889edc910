package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A task is one period of one schedule, or one key.
type task struct {
	schedule, key string
	start         int64
}

// covers reports whether work on t excuses a caller from doing other. A slow host
// need not run a period once a later one has had its turn.
func (t task) covers(other task) bool {
	return t.schedule == other.schedule && t.key == other.key && t.start >= other.start
}

// A call is one Run or Acquire.
type call struct {
	order  order
	wishes []*wish
	host   uint64
	ctx    context.Context
	began  time.Time
	// offered is set once the library has called the job, which may still decline
	// to start.
	offered, started, succeeded, ended bool
}

// A wish is one item of a call.
type wish struct {
	*call
	item
	task task
	// claimed is set once the store has given the caller the lock, and withdrawnAt
	// once the caller has given it back with its job not started.
	claimed     bool
	withdrawnAt time.Time
	// outdated says that the caller skipped for its sequence, and not for its task.
	skipped, outdated bool
	// stopped is set if an operator may have called off the retries of the caller's period.
	stopped bool
	// renewedAt is when the store last applied a lease that the caller wrote.
	renewedAt time.Time
}

// mayBeOutdated reports whether a higher sequence is a reason for the caller to skip.
func (x *wish) mayBeOutdated() bool { return x.Sequence != nil && !x.Again && !x.Rollback }

func (x *wish) String() string {
	return fmt.Sprintf("host %d's %s %+v (again: %v, rollback: %v, retry: %v)", x.host, order{x.item}, x.task, x.Again, x.Rollback, x.RetryFailed)
}

// A pause is a call of Pause or, with no length, of Resume.
type pause struct {
	asked, written time.Time
	length         time.Duration
}

// A ledger is what the judge of periods, keys, sequences and pauses knows of one lock.
type ledger struct {
	wishes []*wish
	// lastClaim is the only one that can be withdrawn: a record remembers one step back.
	lastClaim *wish
	// queueDeletedAt has the deletes of the queue that took no condition.
	queueDeletedAt []time.Time
	// attempted, done, highest and pause are what the lock must remember, until it
	// is destroyed.
	attempted, done map[task]bool
	highest         uint64
	pause           pause
	// mayBePausedUntil is the latest end of any pause.
	mayBePausedUntil time.Time
}

func (w *world) ledger(lock string) *ledger {
	if w.ledgers[lock] == nil {
		w.ledgers[lock] = new(ledger)
		w.ledgers[lock].forget()
	}
	return w.ledgers[lock]
}

func (l *ledger) forget() {
	l.attempted, l.done, l.highest, l.pause = map[task]bool{}, map[task]bool{}, 0, pause{}
}

// noteSuccess takes note of work that must not run again. A lock remembers the success
// of one schedule only.
func (l *ledger) noteSuccess(t task) {
	maps.DeleteFunc(l.done, func(old task, _ bool) bool {
		return t.schedule != "" && old.schedule != "" && old.schedule != t.schedule
	})
	l.done[t] = true
}

// has reports whether any wish matches. It looks at the newest first, for speed.
func (l *ledger) has(matches func(*wish) bool) bool {
	for _, x := range slices.Backward(l.wishes) {
		if matches(x) {
			return true
		}
	}
	return false
}

// clockError covers the whole seconds and the skew of the store's clock.
const clockError = 3 * time.Second

// enterWrite notes what a change to the lock's main object means for its maker.
func (l *ledger) enterWrite(by *process, lock string, next *blob) {
	if l.lastClaim != nil && (next.has(`"stopped":true`) || next.field("state") == "revoked") {
		l.lastClaim.stopped = true
	}
	switch {
	case next == nil || next.byHand:
		l.forget()
	case by.pausing != nil:
		l.pause = *by.pausing
		l.pause.written = time.Now()
		if end := time.Now().Add(l.pause.length + clockError); end.After(l.mayBePausedUntil) {
			l.mayBePausedUntil = end
		}
	case by.call != nil:
		x := by.call.wishFor(lock)
		switch state := next.field("state"); {
		case state == "held" && next.taker == by: // a caller who is refused may leave a note under another's lease
			x.claimed, x.withdrawnAt, l.lastClaim = true, time.Time{}, x
		case state == "free" && !x.started && l.lastClaim == x:
			x.withdrawnAt = time.Now()
		case state == "free" && x.succeeded:
			l.noteSuccess(x.task)
		}
	}
}

func (c *call) wishFor(lock string) *wish {
	return c.wishes[slices.IndexFunc(c.wishes, func(x *wish) bool { return x.lock == lock })]
}

// enter tells the judges of a call that begins now.
func (p *process) enter(ctx context.Context, o order) *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &call{order: o, host: p.number, ctx: ctx, began: time.Now()}
	p.note(fmt.Sprint("host ", p.number, " asks for ", o, " (waits: ", o[0].Wait > 0, ", step: ", p.under != nil, ")"))
	for _, i := range o {
		x := &wish{call: c, item: i, task: task{key: i.Once}}
		if s := i.Schedule; s != nil {
			// A start up to 5 s early, and at most a tenth of the period, counts for the next.
			start, end := s.Period(p.wall())
			start, _ = s.Period(p.wall().Add(min(5*time.Second, end.Sub(start)/10)))
			x.task.schedule, x.task.start = s.String(), start.Unix()
		}
		c.wishes = append(c.wishes, x)
		if l := p.ledger(i.lock); p.under == nil {
			l.wishes = append(l.wishes, x)
		}
	}
	p.call = c
	return c
}

// leave judges the answer to a call.
func (p *process) leave(c *call, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.ended = true
	if !c.offered {
		p.note(fmt.Sprintf("host %d gets %T", p.number, err))
	}
	if errors.Is(err, lockfile.ErrInvalid) || err == nil && !c.offered {
		p.violate("host %d runs nothing under %s, and gets: %v", p.number, c.order, err)
	}
	if skip, ok := errors.AsType[*lockfile.SkippedError](err); ok {
		p.judgeSkip(c.wishFor(skip.Status.Key()), skip)
	}
	if busy, ok := errors.AsType[*lockfile.BusyError](err); ok && busy.OtherSchedule != "" {
		p.judgeClash(c.wishFor(busy.Status.Key()), busy.OtherSchedule)
	}
	if p.undisturbed && p.under == nil && p.ctx.Err() == nil {
		p.judgeUndisturbed(c, err)
	}
}

// judgeClash checks that a claim on the other schedule gives cause to refuse x.
func (w *world) judgeClash(x *wish, schedule string) {
	l := w.ledger(x.lock)
	tooClose := l.has(func(o *wish) bool {
		// The shorter of the two periods is always the world's own.
		gap := time.Duration(x.task.start-o.task.start) * time.Second
		return o.claimed && o.task.schedule == schedule && schedule != x.task.schedule && gap <= w.period/2
	})
	// Once somebody has changed the schedule by hand, the lock knows only how far claims had got.
	displaced := w.twoSchedules && l.has(func(o *wish) bool { return o.claimed && o.Again }) &&
		l.has(func(o *wish) bool { return o.claimed && o.task.start >= x.task.start })
	if !tooClose && !displaced {
		w.violate("%s is refused for a claim on %q that nobody made", x, schedule)
	}
}

// judgeStart checks that work which starts now is wanted.
func (w *world) judgeStart(x *wish) {
	l := w.ledger(x.lock)
	switch {
	case x.began.After(l.pause.written) && time.Since(l.pause.asked) < l.pause.length-clockError:
		w.violate("%s starts during a pause", x)
	case x.Again:
	case x.mayBeOutdated() && *x.Sequence < l.highest:
		w.violate("%s starts after #%d", x, l.highest)
	case x.tracked() && l.done[x.task]:
		w.violate("%s starts after its success", x)
	case x.Schedule != nil && l.attempted[x.task] && !x.RetryFailed:
		w.violate("%s is attempted twice", x)
	}
	l.attempted[x.task] = true
	if x.Sequence != nil {
		l.highest = max(l.highest, *x.Sequence)
	}
}

// excuses reports whether x's claim, if it stands, lets other skip.
func (x *wish) excuses(other *wish) bool {
	switch {
	case x == other:
		return false
	case other.outdated:
		return other.mayBeOutdated() && x.Sequence != nil && *x.Sequence > *other.Sequence
	case other.Once != "" || other.RetryFailed:
		return x.task.covers(other.task) && (x.succeeded || x.stopped && other.Once == "")
	default:
		return other.Schedule != nil && x.task.covers(other.task)
	}
}

// judgeSkip checks that a pause or another call has given this one a reason to skip.
func (w *world) judgeSkip(x *wish, skip *lockfile.SkippedError) {
	l := w.ledger(x.lock)
	periodic := slices.ContainsFunc(x.order, func(i item) bool { return i.Schedule != nil })
	if periodic && skip.Status.Paused != nil && x.began.Before(l.mayBePausedUntil) {
		return
	}
	x.skipped, x.outdated = true, skip.Outdated
	excused := l.has(func(other *wish) bool {
		return other.excuses(x) && other.claimed && (other.withdrawnAt.IsZero() || other.withdrawnAt.After(x.began))
	})
	if x.Again || x.offered || !excused {
		w.violate("%s is skipped for no reason: %s", x, skip.Reason)
	}
}

// judgeSkipsInHindsight checks that nobody skipped for a claim whose job never came.
// Only a fault excuses that.
func (w *world) judgeSkipsInHindsight(l *ledger) {
	for _, x := range l.wishes {
		if x.skipped && !l.has(func(other *wish) bool { return other.excuses(x) && other.offered }) {
			w.violate("%s, at %s, was skipped for a job that never started", x, x.began.Sub(w.began))
		}
	}
}

// checkDueWork takes a new period and a new key through a failure, a withdrawal, a
// success and a repeat, now that the lock is free and nothing goes wrong.
func (w *world) checkDueWork() {
	w.inFlight.Wait()
	w.writeGap = 0 // at one write a second, these runs would not fit in the shortest period
	h := w.newHost(98)
	periodic := lockfile.RunOptions{Schedule: everyOf(w.period), RetryFailed: true}
	// A host up to 2 minutes ahead may have claimed a period.
	_, opens := periodic.Schedule.Period(time.Now().Add(h.wallOffset + 3*time.Minute))
	time.Sleep(time.Until(opens.Add(-h.wallOffset)))

	run := func(options lockfile.RunOptions, result error) error {
		p := h.spawn()
		options.TTL = w.ttl
		return p.runFor(p.ctx, order{{w.locks[0], options}}, time.Millisecond, result)
	}
	for _, options := range []lockfile.RunOptions{periodic, {Once: "last"}} {
		failed, withdrawn := run(options, errJob), run(options, lockfile.ErrNotStarted)
		if options.Schedule != nil {
			_ = run(lockfile.RunOptions{Schedule: options.Schedule}, nil) // the judge objects if it starts
		}
		retried, repeated := run(options, nil), run(options, nil)
		if !errors.Is(failed, errJob) || !errors.Is(withdrawn, lockfile.ErrNotStarted) || retried != nil || !errors.Is(repeated, lockfile.ErrSkipped) {
			w.fail("new work gives %v, then %v, then %v, then %v", failed, withdrawn, retried, repeated)
		}
	}
}
