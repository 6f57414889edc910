package lockfile

import (
	"math/rand/v2"
	"time"
)

// WithClocks runs a lock on clocks that a test controls, such as synctest's.
func WithClocks(now func() time.Duration, wall func() time.Time) Option {
	return func(s *settings) {
		s.host = machine{now: now, wall: wall, random: rand.Float64, tick: thisMachine.tick}
	}
}

// WithSimulatedHost also fixes the jitter, and drops the wake-ups that serve only
// to notice a suspend, whose ties would make a run unrepeatable.
func WithSimulatedHost(now func() time.Duration, wall func() time.Time, random func() float64) Option {
	return func(s *settings) { s.host = machine{now: now, wall: wall, random: random, tick: Forever} }
}
