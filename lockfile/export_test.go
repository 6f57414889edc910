package lockfile

import (
	"math"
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

// Reencode reads a body as a record, and writes it again.
func Reencode(body []byte) ([]byte, error) {
	r, err := decodeRecord(body)
	if err != nil {
		return nil, err
	}
	return r.encode(math.MaxInt)
}

// StatusOf describes a body that has just been written.
func StatusOf(body []byte) Status { return newView("", Object{Body: body}).status() }
