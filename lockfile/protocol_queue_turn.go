package lockfile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/queue"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// These say how old a waiter lets its knowledge of an object become.
const (
	// justRead is recent enough to act on.
	justRead = 100 * time.Millisecond
	// lately lets the first of a group answer a roll call in time.
	lately = 2 * time.Second
	// longAgo is for an object that will not be the first to show a change.
	longAgo = 30 * time.Second
)

// spareSlots is how many free slots a latecomer leaves to those whom it cannot see.
const spareSlots = 4

// A line is a waiter's view of the queue, by which it decides when to try for the lock.
type line struct {
	h     *holding
	queue *queueFile
	watch queue.Watch
	pace  queue.Pace
	scan  scan

	looks      int
	lookBegan  clock.Instant
	mainReadAt clock.Instant
	// dueAt is when the look should have begun that follows the last to see the queue.
	dueAt clock.Instant
	// look gathers what the current look finds.
	look queue.Look
	// holderOf is who was last seen in each object.
	holderOf map[*file]string
	// putOff is set once the write limit has kept the caller from taking its turn unjoined.
	putOff bool
	// mustWrite is set while the stored queue lacks something that this waiter has found.
	mustWrite bool
}

func newLine(h *holding) *line {
	me := queue.Waiter{Ticket: h.standing.ticket, Want: h.options.want(), Host: h.holder.Host, CIURL: h.holder.CIURL}
	if !h.work.rollback {
		me.Sequence = h.work.sequence
	}
	return &line{
		h: h, queue: newQueueFile(h.main, h.holder.ID, me, h.waitUntil),
		pace: queue.Pace{Abreast: len(me.Want.Names())}, scan: scan{readIn: map[string]int{}}, holderOf: map[*file]string{},
	}
}

// takeInTurn tries for the lock if the caller's turn has come.
func (l *line) takeInTurn(ctx context.Context, p object.Policy) error {
	h, q := l.h, l.queue
	if q.joined || q.problem != nil || h.over(h.waitUntil) {
		return l.try(ctx, p)
	}
	// A caller who sat out the write limit unseen would then have to race later arrivals.
	p.GiveUp = l.isThrottledClaim
	err := l.try(ctx, p)
	if l.isThrottledClaim(err) {
		q.throttled, l.putOff = true, true
		return l.busy("it has just changed hands")
	}
	return err
}

// isThrottledClaim reports whether the store has put off a write that would have taken
// the lock or a slot.
func (l *line) isThrottledClaim(err error) bool {
	request, ok := errors.AsType[*requestError](err)
	return ok && request.verb == writing && FaultOf(err) == Throttled && (l.queue.me.Want.Whole() || request.url != l.h.main.url())
}

func (l *line) try(ctx context.Context, p object.Policy) error {
	h, q := l.h, l.queue
	l.looks++
	l.look, l.lookBegan = queue.Look{}, h.bucket.clock.Now()
	if l.looks == 1 {
		if q.refresh(ctx, 0); len(q.rivals()) == 0 && !l.mustJoinFirst() {
			l.scan.hasSwept = true
			return h.takeAny(ctx, p)
		}
	}

	free, err := l.lookAround(ctx, p)
	if h.owns(h.main.view()) {
		return h.takeAny(ctx, p) // a write of an earlier attempt has landed late
	}
	if err != nil {
		l.scan.hasSwept = false
		return err
	}

	contenders := q.line[:q.place+1]
	if q.me.Want.Whole() {
		contenders = append(slices.DeleteFunc(q.rivals(), l.waitsInVain), q.me)
	}
	l.look.Turns = queue.Turns(contenders, free, l.readersFit())
	name, myTurn := l.look.Turns[q.me.ID]
	switch {
	case l.mustJoinFirst() && len(free) <= len(q.rivals())+spareSlots:
	case name != "":
		if err := h.takeSlot(ctx, p, name); !isUnavailableSlot(err) {
			// Whoever saw the caller in a slot that it has given back takes it for served.
			l.mustWrite = l.mustWrite || err != nil
			return err
		}
	case myTurn:
		return h.takeAny(ctx, p)
	case h.over(h.waitUntil) && l.isStalled():
		return h.takeAny(ctx, p) // a wait too short to outlast a dead waiter must not fail on an idle lock
	}
	if err := h.refuseDamagedSlots(ctx, p); err != nil {
		return err
	}
	return l.busy("other callers are ahead in the queue")
}

// waitsInVain reports whether the one slot that a rival wants is out of service. Such a
// rival does not beat and gets no turn, so if it has died nothing else would show that.
func (l *line) waitsInVain(w queue.Waiter) bool {
	return w.Want.Single() && l.h.slots.isOutOfService(w.Want.Names()[0])
}

// isParked reports whether no slot that the caller wants is in service. It takes the word
// of the rivals who read some of them in its place.
func (l *line) isParked() bool {
	names, rivals := l.queue.me.Want.Names(), l.queue.rivals()
	inService := func(name string) bool {
		saysOtherwise := func(w queue.Waiter) bool { return w.Parked && w.Want.Has(name) }
		return !l.h.slots.isOutOfService(name) && !slices.ContainsFunc(rivals, saysOtherwise)
	}
	return len(names) > 0 && !slices.ContainsFunc(names, inService)
}

// busy returns the error for a lock that the caller has not got. The reason is given if
// the lock looks free.
func (l *line) busy(reason string) error {
	busy := &BusyError{Status: l.h.slots.status()}
	if busy.Status.State != Held && busy.Status.Detail == "" && !l.isParked() {
		busy.Status.Detail = reason
	}
	return busy
}

// lookAround reads what decides whose turn it is, and returns the free slots that it has
// seen, or why nobody's turn has come. While nothing happens, it mostly reads one object.
func (l *line) lookAround(ctx context.Context, p object.Policy) (free []string, err error) {
	q := l.queue
	if l.looks > 1 {
		q.refresh(ctx, l.queueAge())
	}
	mainAge := l.mainAge()
	if err := l.refreshMain(ctx, p, mainAge); err != nil {
		if len(l.look.Taken) > 0 {
			q.refresh(ctx, justRead) // the new holder may have joined since the last read
		}
		return nil, err
	}
	if free, err = l.freeSlots(ctx, p); err != nil {
		return nil, err
	}

	// If it may be somebody's turn, nothing is judged on old knowledge.
	needsNoSlot := q.me.Want.Whole() || q.line[0].Want.Whole() || len(q.rivals()) == 0 && l.readersFit()
	if len(free) > 0 || mainAge == 0 && needsNoSlot {
		q.refresh(ctx, justRead)
		if mainAge > 0 {
			err = l.refreshMain(ctx, p, justRead)
		}
	}
	return free, err
}

// queueAge returns how old the caller's knowledge of the queue may be.
func (l *line) queueAge() time.Duration {
	switch {
	case l.watch.AwaitsBeats(), l.isAlert() && len(l.queue.rivals()) > 0:
		return 0
	case l.queue.leadsGroup(), l.mayHaveToBeat():
		return lately
	default:
		return longAgo
	}
}

// mayHaveToBeat reports whether the caller would have that duty if the others of its group
// gave up, which only the queue shows. In a line where all want the same, it would either
// have no such duty or be awaiting their beats.
func (l *line) mayHaveToBeat() bool {
	want := l.queue.me.Want
	return !want.Single() && slices.ContainsFunc(l.queue.rivals(), func(w queue.Waiter) bool { return !w.Want.Equal(want) })
}

// mainAge is queueAge for the main object, which is read at each look if it alone says
// whether the caller's turn has come, or that of the first in line.
func (l *line) mainAge() time.Duration {
	q, v := l.queue, l.h.main.view()
	shut := v.Busy() || v.Paused()
	decides := q.me.Want.Whole() || shut || l.readersFit()
	switch {
	case q.line[0].Want.Whole(), q.leadsGroup() && decides:
		return 0
	case shut && l.queueAge() > 0:
		return 0 // the look would otherwise read nothing, since no slot is read until the lock opens
	case l.isAlert():
		return 5 * justRead
	default:
		return longAgo
	}
}

// isAlert reports whether the line has moved lately, or should have.
func (l *line) isAlert() bool {
	return l.watch.Suspects() || l.pace.Lively(l.h.bucket.clock.Now(), l.rank())
}

// rank is how many must be served before the caller's turn can come.
func (l *line) rank() int {
	if len(l.sight().Own) > 0 {
		return 0
	}
	return len(l.queue.rivals())
}

// readersFit reports whether readers concern the caller, and there is certainly a slot
// for each. The last step in which readers' slots are made outnumbers any queue.
func (l *line) readersFit() bool {
	r := l.h.main.view().Record
	want := l.queue.me.Want
	return (want.Shared || want.Whole()) && (r == nil || r.Slots == nil || r.Slots.Shared < slot.MaxCount)
}

// refreshMain reads the main object, unless that was done within maxAge, and returns
// why it keeps the caller out.
func (l *line) refreshMain(ctx context.Context, p object.Policy, maxAge time.Duration) error {
	h, c := l.h, l.h.bucket.clock
	if l.mainReadAt == 0 || c.Now()-l.mainReadAt >= maxAge || h.main.view().Record == nil || h.over(h.waitUntil) {
		if err := h.main.look(ctx, p); err != nil {
			return err
		}
		l.mainReadAt = c.Now()
		l.noteHolder(h.main, slot.Want{})
	}
	return h.admit(h.main)
}

// noteHolder takes note of who is in f, which is what a caller with this want takes. It
// reports whether that is a waiter, who has been served but has yet to leave the queue.
func (l *line) noteHolder(f *file, want slot.Want) (served bool) {
	before, seen := l.holderOf[f]
	l.holderOf[f] = ""
	v := f.view()
	if !v.Record.HasHolder() {
		return false
	}
	holder := v.Record.Holder.ID
	l.holderOf[f] = holder
	i := slices.IndexFunc(l.queue.line, func(w queue.Waiter) bool { return w.Is(holder) && !l.queue.isMe(w) })
	switch {
	case i < 0 && seen && holder != before:
		l.look.Taken = append(l.look.Taken, want)
	case i < 0:
	case f.slot != "" && l.queue.me.Want.Whole():
		// A slot's new holder has yet to pass the main object, and would lose its turn
		// if the whole lock were taken before it has left the queue.
	default:
		l.look.Served = true
		l.queue.forget(l.queue.line[i].ID)
	}
	return i >= 0
}

// mustJoinFirst reports whether the caller leaves the lock to others until it is in the
// queue. Earlier arrivals may be trying to join, or it would only race those who have.
func (l *line) mustJoinFirst() bool {
	q := l.queue
	hasOwnSlot := q.me.Want.Shared && l.readersFit()
	return (q.isLatecomer() || l.putOff && q.isInCrowd()) && !hasOwnSlot && !l.h.over(l.h.waitUntil)
}

// isStalled reports whether those whose turn it is have let it pass for longer than the
// first in line sleeps, or for most of a shorter wait.
func (l *line) isStalled() bool {
	return len(l.look.Turns) > 0 && l.watch.Idle(l.h.bucket.clock.Now()) >= min(time.Second, l.h.options.Wait/2)
}

// stand keeps the caller's place after a look that found the lock busy, and drops the
// dead ahead of it. It returns how long to sleep, and the place, which is 0 for none.
func (l *line) stand(ctx context.Context, lock Status) (pause time.Duration, place int) {
	c, q := l.h.bucket.clock, l.queue
	verdict := l.judge()
	q.forget(verdict.Dead...)
	if verdict.Heard {
		l.scan.hasSwept = false // the caller may have seen a free slot
	}

	parked := q.leadsGroup() && l.isParked() // the first speaks for its group
	l.mustWrite = l.mustWrite || len(verdict.Dead) > 0 || parked != q.me.Parked
	q.me.Calls, q.me.Parked = verdict.Calls, parked
	l.pace.LookTime = c.Now() - l.lookBegan
	wake := c.After(min(nextPause(c, &l.pace, l.rank(), lock), verdict.Next))
	if !q.joined || l.mustWrite || verdict.Write {
		wrote := q.enter(ctx, min(wake, l.h.waitUntil))
		if l.mustWrite = l.mustWrite && !wrote; wrote {
			l.watch.Wrote(c.Now())
		}
	}
	if !q.joined && q.throttled {
		wake = max(wake, c.After(min(q.untilWrite(), 2*lately))) // its place is probably far back
	}
	if q.faults == 0 {
		l.dueAt = max(wake, c.Now())
	}
	q.warn(ctx)
	if q.joined {
		place = q.place + 1
	}
	return wake - c.Now(), place
}

// judge returns what follows from the current look. One that could not read the queue
// shows nothing about who is alive.
func (l *line) judge() queue.Verdict {
	q, now := l.queue, l.h.bucket.clock.Now()
	if q.faults > 0 {
		return queue.Verdict{Calls: q.me.Calls, Next: lately}
	}
	l.look.At, l.look.Late = now, l.dueAt != 0 && now-l.dueAt > queueTimeout
	l.look.Line, l.look.Place, l.look.Joined = q.line, q.place, q.joined
	return l.watch.Note(l.look)
}

// nextPause returns how long to sleep after a look that found this status.
func nextPause(c clock.Clock, pace *queue.Pace, rivals int, lock Status) time.Duration {
	holder := ""
	if lock.Holder != nil {
		holder = lock.Holder.ID
	}
	heldFor := lock.HeldFor - time.Second // the store's clock has whole seconds
	return c.Jitter(pace.Next(c.Now(), rivals, holder, heldFor), 0.1)
}
