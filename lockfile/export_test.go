package lockfile

import (
	"math/rand/v2"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// WithClocks runs a lock on clocks that a test controls, such as synctest's.
func WithClocks(now func() time.Duration, wall func() time.Time) Option {
	return func(s *settings) {
		s.clock = clock.Clock{Now: now, Wall: wall, Random: rand.Float64, Tick: clock.System.Tick}
	}
}

// WithSimulatedHost also fixes the jitter, and drops the wake-ups that serve only
// to notice a suspend and the parallel requests, whose ties would make a run unrepeatable.
func WithSimulatedHost(now func() time.Duration, wall func() time.Time, random func() float64) Option {
	return func(s *settings) {
		s.clock, s.parallel = clock.Clock{Now: now, Wall: wall, Random: random, Tick: Forever}, 1
	}
}

// WithParallelRequests sets how many of a lock's objects are read at once.
func WithParallelRequests(n int) Option { return func(s *settings) { s.parallel = n } }

// Reencode reads a body as a record, and writes it again.
func Reencode(body []byte) ([]byte, error) {
	r, err := record.Decode(body)
	if err != nil {
		return nil, err
	}
	return r.Encode()
}
