package queue

import "time"

// A Clock tells the store's time more finely than the store does, which gives whole
// seconds. It serves order, never exclusion. Its zero value is ready.
type Clock struct {
	// reached is the latest time that the store's clock is known to have reached by
	// reachedAt, which is on a monotonic clock.
	reached   time.Time
	reachedAt time.Duration
	// second is the last that the store has told, and seconds counts the different ones.
	second  int64
	seconds int
}

// transit allows for a reply's way from the store.
const transit = 200 * time.Millisecond

// Read returns the store's time, which has certainly reached earliest. That is the host's
// if it agrees so far. Otherwise the reply that came soonest after a second began tells it
// best, so the error shrinks with each reply.
func (c *Clock) Read(now time.Duration, wall, earliest time.Time) time.Time {
	latest := earliest.Add(time.Second + transit)
	c.reached, c.reachedAt = c.reached.Add(now-c.reachedAt), now
	if c.reached.Before(earliest) || c.reached.After(latest) {
		c.reached = earliest
	}
	if c.second != earliest.Unix() {
		c.second, c.seconds = earliest.Unix(), c.seconds+1
	}
	if wall.Before(earliest) || wall.After(latest) {
		return c.reached.Add(time.Second / time.Duration(c.seconds+1))
	}
	return wall
}
