package queue

import "time"

const (
	// firstPause and longestPause cap the sleep of the first in line, and of anybody.
	firstPause   = 800 * time.Millisecond
	longestPause = 5 * time.Second
	// settleTime is how long after a line has moved it may well move again.
	settleTime = 3 * time.Second
)

// A Pace says how long a waiter sleeps between two looks, so that short jobs hand over
// fast and long ones are cheap to wait for. Its zero value is ready.
type Pace struct {
	// Abreast is how many of the waiters can be served at once, if that is more than one.
	Abreast int
	// LookTime is how long the last look took.
	LookTime time.Duration

	// These describe the last look.
	looked bool
	rivals int
	holder string
	// changedAt is when the holder or the rivals were last seen to change, and movedAt
	// when the rivals last became fewer.
	changedAt, movedAt time.Duration
	// steps are the last two estimates of how long the line takes to move by one place.
	steps [2]time.Duration
}

// Lively reports whether the line has moved lately, if this many rivals are ahead now.
func (p *Pace) Lively(now time.Duration, rivals int) bool {
	return !p.looked || rivals != p.rivals || now-p.changedAt < settleTime
}

// Next takes note of one look, at now on a monotonic clock, and returns the pause
// after it. The holder has had the lock for at least heldFor.
func (p *Pace) Next(now time.Duration, rivals int, holder string, heldFor time.Duration) time.Duration {
	if moved := p.rivals - rivals; moved > 0 {
		p.steps, p.movedAt = [2]time.Duration{p.steps[1], (now - p.movedAt) / time.Duration(moved)}, now
	}
	if !p.looked {
		p.movedAt = now
	}
	if !p.looked || rivals != p.rivals || holder != p.holder {
		p.changedAt = now
	}
	p.looked, p.rivals, p.holder = true, rivals, holder

	still := max(now-p.changedAt, heldFor)
	seconds := min(still.Seconds(), 60)
	// While the line stands still, pauses grow with the square of the time. They are next
	// to nothing for a second or two, and reach their limits within twenty.
	unit := time.Duration(seconds * seconds * float64(10*time.Millisecond))
	if rivals == 0 {
		// A hand-over adds a small part to the job before it, or to those before that.
		return min(5*time.Millisecond+max(min(unit, still/16), p.step()/32), firstPause)
	}
	// While the line moves, a waiter wakes half-way to its turn. No place is gained faster
	// than a look, so a store that is overloaded gets fewer requests, and not more.
	places, abreast := time.Duration(rivals), time.Duration(min(max(p.Abreast, 1), 4))
	whileMoving := places * max(p.step()/2, max(15*time.Millisecond, p.LookTime)/abreast)
	whileStill := unit * min(places/max(abreast, 2)+1, 10)
	return min(max(whileMoving+whileStill, 15*time.Millisecond), time.Second+places*250*time.Millisecond, longestPause)
}

func (p *Pace) step() time.Duration { return min(p.steps[0], p.steps[1]) }

// SlotsPerSecond returns how fast the first in line reads this many slots in turn. It is
// fast while jobs may be short, and then settles at a cost that does not grow with them.
func (p *Pace) SlotsPerSecond(now time.Duration, slots int) float64 {
	const least, most, settled = 2, 10, 10 * time.Second
	haste := settled.Seconds() / max(now-p.changedAt, p.step()/2, time.Millisecond).Seconds()
	return max(least*haste*haste, least, min(float64(slots)/3, most))
}
