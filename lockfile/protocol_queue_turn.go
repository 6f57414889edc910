package lockfile

import (
	"context"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/queue"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

const (
	// A waiter near the front reads manySlots at each look, and any other fewSlots.
	manySlots, fewSlots = 32, 4
)

// A line is a waiter's view of the queue, by which it decides when to try for the lock.
type line struct {
	h     *holding
	queue *queueFile
	watch queue.Watch
	pace  queue.Pace

	looks int
	// turns and holders are what the last look found.
	turns   map[string]string
	holders []string
	// holderOf is who was last seen in each object, and taken what has a new holder.
	holderOf map[*file]string
	taken    []slot.Want
}

func newLine(h *holding) *line {
	me := queue.Waiter{Want: h.options.want(), Host: h.holder.Host, CIURL: h.holder.CIURL}
	if !h.work.rollback {
		me.Sequence = h.work.sequence
	}
	return &line{h: h, queue: newQueueFile(h.main, h.holder.ID, me, h.waitUntil), holderOf: map[*file]string{}}
}

// takeInTurn tries for the lock if the caller's turn has come.
func (l *line) takeInTurn(ctx context.Context, p object.Policy) error {
	h, first := l.h, l.looks == 0
	l.looks++
	l.turns, l.holders, l.taken = nil, nil, nil
	if first {
		if l.queue.read(ctx); len(l.ahead()) == 0 {
			return h.takeAny(ctx, p)
		}
	}

	if err := h.main.look(ctx, p); err != nil {
		return err
	}
	if h.owns(h.main.view()) {
		return h.takeAny(ctx, p) // a write of an earlier attempt has landed late
	}
	l.noteHolder(h.main.view())
	l.noteChange(h.main, slot.Want{})
	refusal := h.admit(h.main)
	if !first && (refusal == nil || l.rivals() > 0 || l.queue.isStale()) {
		l.queue.read(ctx)
	}
	if refusal != nil {
		return refusal
	}

	free, err := l.freeSlots(ctx, p)
	if err != nil {
		return err
	}
	l.turns = queue.Turns(append(l.ahead(), l.queue.me), free)
	name, myTurn := l.turns[l.queue.me.ID]
	switch {
	case name != "":
		if err := h.takeSlot(ctx, p, name); !isBusySlot(err) {
			return err
		}
	case myTurn:
		return h.takeAny(ctx, p)
	case h.over(h.waitUntil) && l.isStalled():
		return h.takeAny(ctx, p) // a wait too short to outlast a dead waiter must not fail on an idle lock
	}
	busy := &BusyError{Status: h.slots.status()}
	if busy.Status.State != Held && busy.Status.Detail == "" {
		busy.Status.Detail = "other callers are ahead in the queue"
	}
	return busy
}

// freeSlots looks at the slots that decide whose turn it is.
func (l *line) freeSlots(ctx context.Context, p object.Policy) ([]string, error) {
	few := manySlots
	if l.rivals() > queue.NearFront {
		few = fewSlots
	}
	names, err := l.h.slots.sample(ctx, p, queue.Deciding(append(l.ahead(), l.queue.me)), few)
	return slices.DeleteFunc(names, func(name string) bool {
		v := l.h.slots.file(name).view()
		l.noteChange(l.h.slots.file(name), slot.Want{Pool: []string{name}})
		// A slot's new holder has yet to pass the main object, and would lose its turn
		// if the whole lock were taken before it has left the queue.
		if !l.queue.me.Want.Whole() {
			l.noteHolder(v)
		}
		return v.Busy() && !l.h.owns(v)
	}), err
}

// noteHolder remembers a holder, who counts as served even if it has yet to leave the queue.
func (l *line) noteHolder(v record.View) {
	if v.Record.HasHolder() {
		l.holders = append(l.holders, v.Record.Holder.ID)
	}
}

// noteChange remembers whether f, which is what a caller with this want takes, has a new holder.
func (l *line) noteChange(f *file, want slot.Want) {
	holder := ""
	if r := f.view().Record; r.HasHolder() {
		holder = r.Holder.ID
	}
	if before, seen := l.holderOf[f]; seen && holder != "" && holder != before {
		l.taken = append(l.taken, want)
	}
	l.holderOf[f] = holder
}

// isStalled reports whether those whose turn it is have let it pass for longer than the
// first in line sleeps, or for most of a shorter wait.
func (l *line) isStalled() bool {
	for id := range l.turns {
		if l.watch.Idle(id, l.h.bucket.clock.Now()) < min(time.Second, l.h.options.Wait/2) {
			return false
		}
	}
	return len(l.turns) > 0
}

// ahead returns the waiters who come before the caller, in order.
func (l *line) ahead() []queue.Waiter {
	return slices.DeleteFunc(slices.Clone(l.queue.ahead), func(w queue.Waiter) bool { return slices.ContainsFunc(l.holders, w.Is) })
}

func (l *line) rivals() int { return queue.Rivals(l.ahead(), l.queue.me.Want) }

// stand keeps the caller's place after a look that found the lock busy, and drops the
// dead ahead of it. It returns how long to sleep, and the place, which is 0 for none.
func (l *line) stand(ctx context.Context, lock Status) (pause time.Duration, place int) {
	c := l.h.bucket.clock
	untilRetry := l.queue.join(ctx)
	ahead := l.ahead()
	if l.queue.joined {
		place = len(ahead) + 1
	}

	dead, untilDrop := l.watch.Note(queue.Look{At: c.Now(), Ahead: ahead, Turns: l.turns, Taken: l.taken, Drops: l.queue.drops()})
	l.queue.drop(ctx, dead)
	pause = nextPause(c, &l.pace, queue.Rivals(ahead, l.queue.me.Want), lock)
	return min(pause, untilDrop, untilRetry), place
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
