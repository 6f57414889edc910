package record

import (
	"errors"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
)

// A Span is a duration that is stored as text, such as "1m0s" or "forever".
type Span time.Duration

// Forever is the span that never ends.
const Forever = Span(clock.Forever)

func (s Span) MarshalText() ([]byte, error) {
	if s == Forever {
		return []byte("forever"), nil
	}
	return []byte(time.Duration(s).String()), nil
}

func (s *Span) UnmarshalText(text []byte) error {
	if string(text) == "forever" {
		*s = Forever
		return nil
	}
	d, err := time.ParseDuration(string(text))
	if err != nil || d < 0 || d > clock.Longest {
		return errors.New("a duration is malformed or out of range")
	}
	*s = Span(d)
	return nil
}

// Ends holds the ends, on the store's clock, of the spans that somebody other
// than their owner has rewritten. Such a writer also stores what is left of each
// span, since format 1 has readers that know only that. It has to be rounded up, so without a fixed end
// enough rewrites would keep a dead holder's lease running for ever.
type Ends struct {
	// Seq is that of the record which these ends describe.
	Seq  uint64    `json:"seq"`
	TTL  time.Time `json:"ttl,omitzero"`
	Step time.Time `json:"step,omitzero"`
	Hold time.Time `json:"hold,omitzero"`
	// Heard is the holder's last renewal, which is when its run ended if it has died.
	// It counts only beside TTL.
	Heard time.Time `json:"heard,omitzero"`

	unknown unknownFields
}

// IsZero reports whether every span counts from Last-Modified.
func (e Ends) IsZero() bool { return e.TTL.IsZero() && e.Step.IsZero() && e.Hold.IsZero() }

// Renewed returns r with a lease of at least ttl from the moment that it is written.
func (r Record) Renewed(ttl Span) Record {
	r.Ends.Heard = time.Time{}
	if ttl >= r.TTL {
		r.TTL, r.Ends.TTL = ttl, time.Time{}
	}
	return r
}

// WithStep returns r with a step's lease that starts when it is written, or with none.
func (r Record) WithStep(step *Step) Record {
	r.Step, r.Ends.Step = step, time.Time{}
	return r
}

// WithHold returns r with a minimum hold that starts when it is written.
func (r Record) WithHold(hold time.Duration) Record {
	r.Hold, r.Ends.Hold = Span(hold), time.Time{}
	return r
}

// Length returns the length of the holder's lease, as opposed to what is left of it.
func (r *Record) Length() Span { return max(r.TTL, r.Holder.Lease) }
