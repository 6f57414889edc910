package lockfile

import (
	"bytes"
	"context"
	"errors"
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
	// longestWritePause spreads out callers who arrived together and keep colliding.
	longestWritePause = 6 * time.Second
	// toleratedFailures is how many reads in a row may fail before the order is given up.
	toleratedFailures = 2
)

// errTooSoon keeps the last waiter from deleting a queue that others may be trying to join.
// With it would go the only sign that they are there.
var errTooSoon = errors.New("others may be about to join")

// A queueFile is a lock's queue object, as one waiter sees it. Nothing here returns
// an error: a failure costs order and a warning.
type queueFile struct {
	*object.Object
	bucket *bucket
	url    string

	holderID string
	me       queue.Waiter
	// arrivedAt and waitUntil are the beginning and the end of the caller's wait.
	arrivedAt, waitUntil clock.Instant

	clock queue.Clock
	// last is what body says.
	body   []byte
	last   queue.Queue
	reads  int
	readAt clock.Instant
	// line is the waiters in order, without those who are gone. It has the caller at
	// place, whether or not the store has.
	line  []queue.Waiter
	place int
	// gone has the waiters that this one has seen served, or has dropped.
	gone map[string]bool

	// joined says whether the caller was in the queue when that was last seen, and
	// writes counts its attempts to be.
	joined bool
	writes int
	// misses counts the writes in a row that have failed, and throttled says whether
	// the store's write limit was among the reasons.
	misses    int
	throttled bool
	nextTry   clock.Instant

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
		holderID: holderID, me: me, arrivedAt: b.clock.Now(), waitUntil: waitUntil,
		line: []queue.Waiter{me}, gone: map[string]bool{},
	}
}

// once is the policy for a single try, and one more after a conflict.
func (q *queueFile) once() object.Policy {
	return object.Policy{Timeout: queueTimeout, Until: q.bucket.clock.Now()}
}

// now is the store's time, to a fraction of a second.
func (q *queueFile) now() time.Time {
	return q.clock.Read(q.bucket.clock.Now(), q.bucket.clock.Wall(), q.StoreTime())
}

// refresh reads the queue, unless that was done within maxAge.
func (q *queueFile) refresh(ctx context.Context, maxAge time.Duration) {
	if q.reads > 0 && q.faults == 0 && q.bucket.clock.Now()-q.readAt < maxAge {
		return
	}
	q.reads++
	err := q.Read(ctx, q.once())
	q.readAt = q.bucket.clock.Now()
	if err == nil {
		err = q.parse()
	}
	if err == nil {
		q.faults, q.problem = 0, nil
		return
	}
	q.faults++
	if q.faults > toleratedFailures || !q.bucket.Classify(err).Transient() {
		q.body, q.last, q.problem = nil, queue.Queue{}, err
		q.lineUp()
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
	if q.me.Ticket == 0 {
		arrival := q.now().Add(q.arrivedAt - q.bucket.clock.Now())
		if q.me.Ticket = arrival.UnixMilli(); q.reads == 1 {
			q.me.Ticket = q.last.TicketAfterAll(arrival)
		}
	}
	maps.DeleteFunc(q.gone, func(id string, _ bool) bool {
		return !slices.ContainsFunc(q.last.Waiters, func(w queue.Waiter) bool { return w.ID == id })
	})
	q.joined = slices.ContainsFunc(q.last.Waiters, q.isMe)
	if !q.joined {
		q.me.Ticket = q.last.UnusedTicket(q.me.Ticket)
	}
	q.lineUp()
	return nil
}

func (q *queueFile) isMe(w queue.Waiter) bool { return w.Is(q.holderID) }

// others returns the queue without the caller and without those who are gone.
func (q *queueFile) others() queue.Queue {
	return q.last.Without(func(w queue.Waiter) bool { return q.gone[w.ID] || q.isMe(w) })
}

func (q *queueFile) lineUp() {
	q.line = q.others().With(q.me).Line()
	q.place = slices.IndexFunc(q.line, q.isMe)
}

// rivals returns the waiters who may hold the caller up, in order.
func (q *queueFile) rivals() []queue.Waiter { return queue.Rivals(q.line[:q.place], q.me.Want) }

// leadsGroup reports whether nobody ahead wants just what the caller does.
func (q *queueFile) leadsGroup() bool {
	return !slices.ContainsFunc(q.line[:q.place], func(w queue.Waiter) bool { return w.Want.Equal(q.me.Want) })
}

// forget takes waiters out of the line. The caller's next write takes them out of the queue.
func (q *queueFile) forget(ids ...string) {
	for _, id := range ids {
		q.gone[id] = true
	}
	q.lineUp()
}

// isInCrowd reports whether the caller has yet to join, and must compete for that.
func (q *queueFile) isInCrowd() bool { return !q.joined && q.last.Crowd.Present(q.now()) }

// isLatecomer reports whether the caller has yet to join, and so may earlier arrivals.
func (q *queueFile) isLatecomer() bool {
	return !q.joined && q.last.Crowd.Precedes(q.me.Ticket, q.now())
}

// untilWrite returns how long it is until the caller may write the queue. Under a write
// limit, those at the front of the line go first, and then the others by their tickets.
func (q *queueFile) untilWrite() time.Duration {
	now := q.now()
	wait := q.last.Crowd.UntilOpen(now)
	switch {
	case !q.joined:
		wait += q.last.Crowd.Deference(q.me.Ticket, now)
	case !q.leadsGroup():
		wait += queue.FollowerDeference(q.place)
	}
	return max(wait, q.nextTry-q.bucket.clock.Now())
}

// enter writes the queue with the caller in it, and reports whether it has managed that
// by the given instant.
func (q *queueFile) enter(ctx context.Context, by clock.Instant) (wrote bool) {
	c := q.bucket.clock
	for tries := 0; ; tries++ {
		if wait := q.untilWrite(); wait > 0 || tries > 0 {
			if c.After(wait) >= by || c.SleepUntil(ctx, c.After(wait)) != nil || c.Now() >= by {
				return false
			}
		}
		if q.isLatecomer() || c.Now()-q.readAt > object.WriteGap {
			q.Forget() // somebody else has probably written meanwhile
		}
		writes := q.writes
		err := q.store(ctx, q.once(), true)
		_, ours := q.SentAt()
		switch {
		case err == nil && ours && q.writes > writes:
			q.misses, q.throttled = 0, false
			return true
		case err != nil || q.untilWrite() <= 0:
			q.miss(err)
		}
	}
}

// miss puts off the next write after one that failed, or found no room.
func (q *queueFile) miss(err error) {
	c, limit := q.bucket.clock, longestWritePause
	switch {
	case q.isContention(err) && (q.joined || q.last.Crowd.HasPassed(q.me.Ticket, q.now())):
		limit = object.WriteGap / 4 // others may take it for dead, or go before it
	case err != nil && !q.isContention(err) && (q.misses >= toleratedFailures || !q.bucket.Classify(err).Transient()):
		q.problem = err
	}
	q.nextTry = c.After(c.Jitter(c.Backoff(q.misses, limit), 0.5))
	q.misses++
}

// warn tells the user, once, if the queue cannot be used.
func (q *queueFile) warn(ctx context.Context) {
	if q.problem != nil && !q.warned && ctx.Err() == nil {
		q.warned = true
		q.bucket.log.Warn("waiting in no order, because the queue cannot be used", "error", q.problem)
	}
}

// leave removes the caller. It outlives ctx, but not a store that is down.
func (q *queueFile) leave(ctx context.Context) {
	ctx, c := context.WithoutCancel(ctx), q.bucket.clock
	p := q.once()
	p.Timeout /= 2
	giveUp, faults := c.After(leavePatience), 0
	for tries := 0; ; tries++ {
		if len(q.others().Waiters) == 0 && !q.bucket.DeleteIsConditional() || c.Now()-q.readAt > justRead {
			// An unconditional delete would catch all who have joined since the last read,
			// and a write that meets a newer state uses up a second of the store's limit.
			q.Forget()
		}
		err := q.store(ctx, p, false)
		if err == nil {
			return
		}
		next := c.After(max(q.last.Crowd.UntilOpen(q.now()), c.Backoff(tries, time.Second/4)))
		if !q.isContention(err) && !errors.Is(err, errTooSoon) {
			faults++
		}
		if faults > 1 || next > giveUp {
			q.bucket.log.Debug("could not leave the queue; the next waiter will tidy it", "error", err)
			return
		}
		_ = c.SleepUntil(ctx, next) // ctx never ends
	}
}

// store writes the queue with or without the caller, and without those who are gone.
func (q *queueFile) store(ctx context.Context, p object.Policy, withMe bool) error {
	err := q.Update(ctx, p, func() (object.Change, error) {
		if err := q.parse(); err != nil {
			return object.Change{}, err
		}
		next, now := q.others(), q.now()
		switch {
		case !withMe && len(next.Waiters) == len(q.last.Waiters) && len(next.Waiters) > 0:
			return object.Change{}, nil
		case !withMe && len(next.Waiters) == 0 && q.last.Crowd.UntilQuiet(now) > 0:
			return object.Change{}, errTooSoon
		case withMe && (q.untilWrite() > 0 || !q.joined && !next.Admits(q.me)):
			return object.Change{}, nil
		case withMe:
			next = next.With(q.renewed())
		}
		next.Crowd = q.nextCrowd(now, withMe)
		body, fits := next.Encode(randomID(6), MaxRecordSize)
		switch {
		case q.Last().Exists && (len(next.Waiters) == 0 || q.bucket.overgrown(q.Last())):
			// If the delete takes no condition, it may catch others. They join again by ticket.
			return object.Change{Delete: true, Body: body}, nil
		case len(next.Waiters) == 0 || !fits:
			return object.Change{}, nil
		default:
			return object.Change{Body: body, Volatile: true}, nil
		}
	})
	if err == nil || is[*object.NotDeletedError](err) {
		q.readAt = q.bucket.clock.Now()
		return q.parse()
	}
	q.throttled = q.throttled || FaultOf(err) == Throttled
	return err
}

// renewed returns the caller's entry for another write.
func (q *queueFile) renewed() queue.Waiter {
	q.me.ID = queue.ID(q.holderID, q.writes)
	q.writes++
	if q.waitUntil != clock.Forever {
		q.me.Until = q.StoreTime().Add(q.waitUntil - q.bucket.clock.Now() + 2*time.Second).UnixMilli()
	}
	return q.me
}

// nextCrowd returns what a write says about the competition for writes.
func (q *queueFile) nextCrowd(now time.Time, withMe bool) queue.Crowd {
	crowd := q.last.Crowd
	if !crowd.Present(now) && !q.throttled {
		return queue.Crowd{}
	}
	if crowd.Written = now.UnixMilli(); withMe && !q.joined || crowd.Joined == 0 {
		crowd.Joined = q.me.Ticket
	}
	return crowd
}

func (q *queueFile) isContention(err error) bool {
	failure := q.bucket.Classify(err)
	return failure == object.Conflict || failure == object.Throttled
}
