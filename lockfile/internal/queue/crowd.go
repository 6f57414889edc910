package queue

import (
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
)

const (
	// crowdLife is how long after its last write a queue still counts as crowded.
	crowdLife = 3 * time.Second
	// A caller defers for even if it came with the last to join, and for up to spread more.
	even, spread = 150 * time.Millisecond, 800 * time.Millisecond
)

// A Crowd lets callers who have yet to join do so in the order of their tickets, although
// they cannot see each other and the store lets one write through in a second. Each lets
// a little more time pass after that second, the later its ticket is.
type Crowd struct {
	// Written is when the queue was last written, and Joined is the ticket of the last
	// to join. Both are in Unix milliseconds on the store's clock.
	Written int64 `json:"written"`
	Joined  int64 `json:"joined"`
}

// Present reports whether callers may still be waiting to join.
func (c Crowd) Present(now time.Time) bool {
	return c.Written != 0 && now.Sub(time.UnixMilli(c.Written)).Abs() < crowdLife
}

// Precedes reports whether callers who came before this ticket may be waiting to join.
func (c Crowd) Precedes(ticket int64, now time.Time) bool { return c.Present(now) && c.Joined < ticket }

// HasPassed reports whether a caller who came clearly after this ticket has joined.
func (c Crowd) HasPassed(ticket int64, now time.Time) bool {
	return c.Present(now) && time.Duration(c.Joined-ticket)*time.Millisecond > even
}

// UntilQuiet returns how long it is until anybody who is waiting to join will have tried.
func (c Crowd) UntilQuiet(now time.Time) time.Duration {
	return c.UntilOpen(now) + object.WriteGap + even
}

// UntilOpen returns how long it is until the store takes another write. It is negative
// once the store does.
func (c Crowd) UntilOpen(now time.Time) time.Duration {
	if !c.Present(now) {
		return -crowdLife
	}
	return time.UnixMilli(c.Written).Add(object.WriteGap).Sub(now)
}

// Deference returns how long a caller who has yet to join lets others go first. It tells
// tickets apart best where the next to join should be, just after the last who did.
func (c Crowd) Deference(ticket int64, now time.Time) time.Duration {
	if !c.Present(now) {
		return 0
	}
	later := time.Duration(ticket-c.Joined) * time.Millisecond
	share := later.Seconds() / (later.Abs().Seconds() + 1)
	if later < 0 {
		return even + time.Duration(share*float64(even)*2/3)
	}
	return even + time.Duration(share*float64(spread))
}

// FollowerDeference is Deference for a waiter at this place who has joined, and is not
// the first of its group. Its write is needless if one ahead gets through.
func FollowerDeference(place int) time.Duration {
	return even + time.Duration(min(place, 10))*spread/40
}
