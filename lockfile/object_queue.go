package lockfile

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/queue"
)

const (
	// queueTimeout is short, since the queue must not hold up an attempt on the lock.
	queueTimeout = 2 * time.Second
	// leavePatience is how long a waiter competes with others to write that it has left.
	leavePatience = 5 * time.Second
	// longestJoinPause lets a crowd that arrives together through one write a second.
	longestJoinPause = 30 * time.Second
	// rereadQueue is how often the first in line reads the queue while the lock is busy.
	rereadQueue = 3 * time.Second
	// toleratedFailures is how many reads in a row may fail before the order is given up.
	toleratedFailures = 2
)

// A queueFile is a lock's queue object, as one waiter sees it. Nothing here returns
// an error: a failure costs order and a warning.
type queueFile struct {
	*object.Object
	bucket *bucket
	url    string

	holderID string
	me       queue.Waiter
	// waitUntil is the end of the caller's wait.
	waitUntil clock.Instant
	// last is what body says, and ahead are those in it who come before the caller.
	body   []byte
	last   queue.Queue
	ahead  []queue.Waiter
	readAt clock.Instant
	// dead are the waiters that this one has dropped, even if it could not write that.
	dead map[string]bool

	// joined says whether the caller was in the queue when it was last seen, and
	// hasTried whether it may be.
	joined, hasTried          bool
	timesDropped, triesToJoin int
	nextTry                   clock.Instant

	// faults counts the reads in a row that have failed.
	faults  int
	problem error
	warned  bool
}

func newQueueFile(main *file, holderID string, me queue.Waiter, waitUntil clock.Instant) *queueFile {
	b, key := main.bucket, main.key+queueSuffix
	me.ID = queue.ID(holderID, 0)
	return &queueFile{
		Object: object.New(b, b.clock, key), bucket: b, url: b.url(key),
		holderID: holderID, me: me, waitUntil: waitUntil, dead: map[string]bool{},
	}
}

// once is the policy for a single try, and one more after a conflict.
func (q *queueFile) once() object.Policy {
	return object.Policy{Timeout: queueTimeout, Until: q.bucket.clock.Now()}
}

func (q *queueFile) isStale() bool {
	return q.faults > 0 || q.bucket.clock.Now()-q.readAt > rereadQueue
}

func (q *queueFile) read(ctx context.Context) {
	q.readAt = q.bucket.clock.Now()
	err := q.Read(ctx, q.once())
	if err == nil {
		err = q.parse()
	}
	if err == nil {
		q.faults, q.problem = 0, nil
		return
	}
	q.faults++
	if q.faults > toleratedFailures || !q.bucket.Classify(err).Transient() {
		q.body, q.last, q.ahead, q.problem = nil, queue.Queue{}, nil, err
	}
}

// parse takes in the state that was last read or written.
func (q *queueFile) parse() error {
	if body := q.Last().Body; body == nil || !bytes.Equal(body, q.body) {
		stored, ours := queue.Parse(body)
		if q.Last().Exists && !ours {
			return fmt.Errorf("%s is not a queue that this version can use", q.url)
		}
		q.body, q.last = body, stored
	}
	q.last = q.last.At(q.StoreTime())
	maps.DeleteFunc(q.dead, func(id string, _ bool) bool { return q.place(id) < 0 })
	switch i := q.place(q.me.ID); {
	case i >= 0:
		q.joined, q.triesToJoin, q.me.Ticket = true, 0, q.last.Waiters[i].Ticket
	case q.joined:
		// It has been dropped. Under a new ID, nobody still takes it for dead.
		q.timesDropped++
		q.joined, q.nextTry, q.me.ID = false, 0, queue.ID(q.holderID, q.timesDropped)
	}
	q.lineUp()
	return nil
}

func (q *queueFile) place(id string) int {
	return slices.IndexFunc(q.last.Waiters, func(w queue.Waiter) bool { return w.ID == id })
}

// others returns the queue without the caller and without the dead.
func (q *queueFile) others() queue.Queue {
	return q.last.Without(func(w queue.Waiter) bool { return q.dead[w.ID] || w.Is(q.holderID) })
}

// lineUp finds the waiters before the caller's place, or the place that it would get.
func (q *queueFile) lineUp() {
	line := q.others().With(q.me, q.StoreTime()).Line()
	q.ahead = line[:slices.IndexFunc(line, func(w queue.Waiter) bool { return w.ID == q.me.ID })]
}

func (q *queueFile) drops() int { return q.last.Dropped + len(q.dead) }

// join enters the caller, unless it is in the queue or has tried too recently. It
// returns how long it is until the next try.
func (q *queueFile) join(ctx context.Context) time.Duration {
	c := q.bucket.clock
	if !q.joined && c.Now() >= q.nextTry {
		q.hasTried = true
		q.note(q.store(ctx, q.once(), true))
		q.nextTry = c.After(c.Jitter(c.Backoff(q.triesToJoin, longestJoinPause), 0.5))
		q.triesToJoin++
	}
	if q.problem != nil && !q.warned && ctx.Err() == nil {
		q.warned = true
		q.bucket.log.Warn("waiting in no order, because the queue cannot be used", "error", q.problem)
	}
	if q.joined {
		return clock.Forever
	}
	return q.nextTry - c.Now()
}

// drop removes waiters who have let their turn pass.
func (q *queueFile) drop(ctx context.Context, ids []string) {
	for _, id := range ids {
		q.dead[id] = true
	}
	if len(ids) > 0 {
		q.lineUp()
		q.hasTried = true
		q.note(q.store(ctx, q.once(), true))
	}
}

// leave removes the caller. It outlives ctx, but not a store that is down.
func (q *queueFile) leave(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	faults := 0
	p := object.Policy{Timeout: queueTimeout / 2, Until: q.bucket.clock.After(leavePatience), MaxPause: time.Second / 2}
	p.OnFailure = func(err error) {
		if !q.isContention(err) {
			if faults++; faults > 1 {
				cancel()
			}
		}
	}
	if q.Last().Exists && len(q.others().Waiters) == 0 && !q.bucket.DeleteIsConditional() {
		q.Forget() // the delete would catch all who have joined since the last read
	}
	if err := q.store(ctx, p, false); err != nil {
		q.bucket.log.Debug("could not leave the queue; the next waiter will tidy it", "error", err)
	}
}

// store writes the queue with or without the caller, and without the dead.
func (q *queueFile) store(ctx context.Context, p object.Policy, withMe bool) error {
	err := q.Update(ctx, p, func() (object.Change, error) {
		if err := q.parse(); err != nil {
			return object.Change{}, err
		}
		next := q.others()
		next.Dropped = q.drops()
		if withMe && (q.me.Ticket != 0 || !next.Full()) {
			if q.waitUntil != clock.Forever {
				q.me.Until = q.StoreTime().Add(q.waitUntil - q.bucket.clock.Now() + 2*time.Second).UnixMilli()
			}
			next = next.With(q.me, q.StoreTime())
		}
		body, fits := next.Encode(randomID(6), MaxRecordSize)
		same := slices.EqualFunc(next.Waiters, q.last.Waiters, func(a, b queue.Waiter) bool { return a.ID == b.ID })
		switch {
		case q.Last().Exists && (len(next.Waiters) == 0 || q.bucket.overgrown(q.Last())):
			// If the delete takes no condition, it may catch others. They join again by ticket.
			return object.Change{Delete: true, Body: body}, nil
		case same || !fits:
			return object.Change{}, nil
		default:
			return object.Change{Body: body, Volatile: true}, nil
		}
	})
	if err == nil || is[*object.NotDeletedError](err) {
		return q.parse()
	}
	return err
}

func (q *queueFile) note(err error) {
	if err != nil && !q.isContention(err) && (q.triesToJoin >= toleratedFailures || !q.bucket.Classify(err).Transient()) {
		q.problem = err
	}
}

func (q *queueFile) isContention(err error) bool {
	failure := q.bucket.Classify(err)
	return failure == object.Conflict || failure == object.Throttled
}
