// Package timetable calls functions at times of the wall clock. It knows nothing of
// locks, and may call twice for one time when the clock is set back.
package timetable

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// longestSleep bounds how late a call is after the clock has jumped or the machine
	// has slept, neither of which Go's timers notice.
	longestSleep = time.Second
	// callsAtOnce allows for a run that has not ended, and the next one that waits for it.
	callsAtOnce = 2
)

// An Entry is a function and its times.
type Entry struct {
	// Key tells whether an entry of a new set is one that is already in force.
	Key string
	// Next returns the first of the times after t.
	Next func(t time.Time) time.Time
	// Call is called when the entry comes into force, and at each of its times. Times
	// that pass while it cannot be called lead to one call. Its context ends with the entry.
	Call func(ctx context.Context)
}

// Run keeps the last set of entries that it has received in force until ctx ends, and
// returns once every call has.
func Run(ctx context.Context, now func() time.Time, sets <-chan []Entry) {
	t := &table{}
	defer t.calls.Wait()
	alarm := time.NewTimer(longestSleep)
	defer alarm.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case set := <-sets:
			t.replace(ctx, set, now())
		case <-alarm.C:
		}
		t.advance(now())
		sleep := longestSleep
		if len(t.rows) > 0 {
			sleep = min(sleep, t.rows[0].next.Sub(now()))
		}
		alarm.Reset(sleep)
	}
}

type table struct {
	// rows are in the order of their next times.
	rows  []*row
	calls sync.WaitGroup
	// reading is what the clock showed last.
	reading time.Time
}

// A row is an entry that is in force.
type row struct {
	Entry
	ctx  context.Context
	end  context.CancelFunc
	next time.Time

	mu      sync.Mutex
	calling int
	// behind is set if a time has passed for which there was no room for a call.
	behind bool
}

func (t *table) replace(ctx context.Context, set []Entry, now time.Time) {
	old := map[string]*row{}
	for _, r := range t.rows {
		old[r.Key] = r
	}
	t.rows = nil
	for _, entry := range set {
		r, kept := old[entry.Key]
		if !kept {
			r = &row{Entry: entry, next: now.Round(0)}
			r.ctx, r.end = context.WithCancel(ctx)
		}
		delete(old, entry.Key)
		t.rows = append(t.rows, r)
	}
	for _, r := range old {
		r.end()
	}
	t.sort()
}

// advance calls the rows whose time has come.
func (t *table) advance(now time.Time) {
	now = now.Round(0) // Without its monotonic reading, a time is compared by the wall clock.
	if now.Before(t.reading) {
		for _, r := range t.rows {
			if r.next.After(now) {
				r.next = r.Next(now)
			}
		}
		t.sort()
	}
	t.reading = now

	count := 0
	for count < len(t.rows) && !t.rows[count].next.After(now) {
		count++
	}
	// Each process takes them in an order of its own, so that they seldom meet at one.
	for _, i := range rand.Perm(count) {
		r := t.rows[i]
		r.next = r.Next(now)
		if r.admit() {
			t.calls.Go(r.call)
		}
	}
	if count > 0 {
		t.sort()
	}
}

func (t *table) sort() {
	slices.SortFunc(t.rows, func(a, b *row) int { return a.next.Compare(b.next) })
}

// admit reports whether there is room for another call, and takes it.
func (r *row) admit() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calling == callsAtOnce {
		r.behind = true
		return false
	}
	r.calling++
	return true
}

func (r *row) call() {
	for again := true; again && r.ctx.Err() == nil; again = r.keepRoom() {
		r.Call(r.ctx)
	}
}

// keepRoom reports whether a time is waiting for the room of a call that has returned.
func (r *row) keepRoom() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.behind {
		r.behind = false
		return true
	}
	r.calling--
	return false
}
