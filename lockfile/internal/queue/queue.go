// Package queue is the stored line of a lock's waiters, and the rules for whose
// turn it is. It does no I/O and reads no clock. A queue is advice: exclusion
// never depends on it.
package queue

import (
	"cmp"
	"encoding/json"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

const (
	// Format is the version of the stored queue.
	Format = 1
	// capacity is how many may join. Later callers wait behind them in no order.
	capacity = 128
)

// A Queue is the body of a queue object. It is a value, like a record.
type Queue struct {
	Format int `json:"cloudlock_queue"`
	// Write makes every body unique.
	Write string `json:"write"`
	// Crowd is set while waiters compete for a store's one write a second.
	Crowd Crowd `json:"crowd,omitzero"`
	// Wants holds each want once, since a pool's may be long.
	Wants []slot.Want `json:"wants"`
	// Waiters are in the order of their tickets.
	Waiters []Waiter `json:"waiters"`
}

// A Waiter is one caller in a queue.
type Waiter struct {
	// ID is new each time that the caller writes the queue, which shows that it is alive.
	ID string `json:"id"`
	// Ticket is when the caller arrived, and Until when its wait ends, if ever.
	// Both are in Unix milliseconds on the store's clock.
	Ticket   int64   `json:"at"`
	Until    int64   `json:"until,omitzero"`
	Sequence *uint64 `json:"seq,omitzero"`
	Host     string  `json:"host,omitzero"`
	CIURL    string  `json:"ci,omitzero"`
	// Calls asks the waiters ahead to show that they are alive.
	Calls bool `json:"calls,omitzero"`
	// Parked is set while no slot that the caller wants is in service.
	Parked bool `json:"parked,omitzero"`
	// WantIndex is how Want is stored.
	WantIndex int       `json:"want,omitzero"`
	Want      slot.Want `json:"-"`
}

// idSize is how much of a caller's holder ID begins each of its IDs in a queue.
const idSize = 10

// ID returns a caller's ID for the write that follows this many of its own.
func ID(holderID string, writes int) string { return holderID[:idSize] + strconv.Itoa(writes) }

// Is reports whether the waiter is the caller with this holder ID.
func (w Waiter) Is(holderID string) bool {
	return len(w.ID) > idSize && strings.HasPrefix(holderID, w.ID[:idSize])
}

// Parse reads a body, and reports whether it is a queue that this release knows.
func Parse(body []byte) (Queue, bool) {
	var q Queue
	if json.Unmarshal(body, &q) != nil || q.Format != Format {
		return Queue{}, false
	}
	for i, w := range q.Waiters {
		if w.WantIndex < 0 || w.WantIndex >= len(q.Wants) {
			return Queue{}, false
		}
		q.Waiters[i].Want = q.Wants[w.WantIndex]
	}
	return q, true
}

// Encode returns a body of at most limit bytes, and reports whether the queue
// fits. Short of room, it gives up what only people read, from the back.
func (q Queue) Encode(write string, limit int) (body []byte, fits bool) {
	q.Format, q.Write, q.Wants, q.Waiters = Format, write, nil, slices.Clone(q.Waiters)
	for i, w := range q.Waiters {
		if !slices.ContainsFunc(q.Wants, w.Want.Equal) {
			q.Wants = append(q.Wants, w.Want)
		}
		q.Waiters[i].WantIndex = slices.IndexFunc(q.Wants, w.Want.Equal)
	}
	body, _ = json.Marshal(q) // strings and numbers cannot fail
	excess := len(body) - limit
	if excess <= 0 {
		return body, true
	}
	for i := len(q.Waiters) - 1; i >= 0 && excess > 0; i-- {
		excess -= len(q.Waiters[i].CIURL)
		q.Waiters[i].CIURL = ""
	}
	for i := len(q.Waiters) - 1; i >= 0 && excess > 0; i-- {
		excess -= len(q.Waiters[i].Host)
		q.Waiters[i].Host = ""
	}
	body, _ = json.Marshal(q)
	return body, len(body) <= limit
}

// Admits reports whether there is room for w. There always is ahead of the last.
func (q Queue) Admits(w Waiter) bool {
	return len(q.Waiters) < capacity || w.Ticket < q.Waiters[capacity-1].Ticket
}

// TicketAfterAll returns the ticket of a caller who arrives now and finds this queue.
// It is behind everybody in it, whatever their clocks have said.
func (q Queue) TicketAfterAll(now time.Time) int64 {
	if len(q.Waiters) == 0 {
		return now.UnixMilli()
	}
	return max(now.UnixMilli(), q.Waiters[len(q.Waiters)-1].Ticket+1)
}

// UnusedTicket returns the first ticket from this one on that no waiter has. So of two
// callers with one ticket, the first to join goes first.
func (q Queue) UnusedTicket(ticket int64) int64 {
	for _, w := range q.Waiters {
		if w.Ticket == ticket {
			ticket++
		}
	}
	return ticket
}

// With returns the queue with w in the place that its ticket gives it.
func (q Queue) With(w Waiter) Queue {
	place := sort.Search(len(q.Waiters), func(i int) bool {
		other := q.Waiters[i]
		return other.Ticket > w.Ticket || other.Ticket == w.Ticket && other.ID > w.ID
	})
	q.Waiters = slices.Concat(q.Waiters[:place], []Waiter{w}, q.Waiters[place:])
	return q
}

// Without returns the queue without the waiters for which gone is true.
func (q Queue) Without(gone func(Waiter) bool) Queue {
	if slices.ContainsFunc(q.Waiters, gone) {
		q.Waiters = slices.DeleteFunc(slices.Clone(q.Waiters), gone)
	}
	return q
}

// At returns the queue without those whose wait is over. They were killed, or they
// would have left.
func (q Queue) At(now time.Time) Queue {
	return q.Without(func(w Waiter) bool { return w.Until != 0 && w.Until < now.UnixMilli() })
}

// Line returns the waiters in the order in which they are served: by ticket,
// except that those with a sequence share out their places, highest first.
func (q Queue) Line() []Waiter {
	var sequenced []Waiter
	for _, w := range q.Waiters {
		if w.Sequence != nil {
			sequenced = append(sequenced, w)
		}
	}
	line := slices.Clone(q.Waiters)
	slices.SortStableFunc(sequenced, func(a, b Waiter) int { return cmp.Compare(*b.Sequence, *a.Sequence) })
	for i, w := range line {
		if w.Sequence != nil {
			line[i], sequenced = sequenced[0], sequenced[1:]
		}
	}
	return line
}
