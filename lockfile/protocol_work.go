package lockfile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// work is what a run is for: a period or a key, a sequence, or (when zero) nothing
// that the lock keeps track of.
type work struct {
	period   *period
	keyHash  string
	sequence *uint64
	// again lets the job run although its period or key is done, and rollback although
	// its sequence is outdated.
	again, rollback bool
}

func newWork(o RunOptions, now time.Time) *work {
	w := &work{keyHash: shortHash(o.Once, 16), again: o.Again, rollback: o.Again || o.Rollback}
	if o.Sequence != nil {
		w.sequence = new(*o.Sequence)
	}
	if o.Schedule != nil {
		w.period = newPeriod(o, now)
	}
	return w
}

// shortHash returns the first bytes of the hash of text, or nothing for no text.
func shortHash(text string, bytes int) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:bytes])
}

func (w *work) periodic() bool { return w.period != nil }

// claims reports whether the work is spent by starting, as opposed to succeeding.
func (w *work) claims() bool { return w.periodic() || w.sequence != nil }

func (w *work) tracked() bool { return w.claims() || w.keyHash != "" }

func (w *work) periodOver(now time.Time) bool { return w.periodic() && w.period.over(now) }

// needed returns an error if the lock shows that the caller, whose ID is id, has no
// work to do now.
func (w *work) needed(f *file, id string) error {
	r := f.view().Record
	if r == nil {
		return nil
	}
	if s := r.SequenceBefore(id); w.sequence != nil && !w.rollback && s != nil && s.Highest > *w.sequence {
		reason := fmt.Sprintf("sequence %d is outdated, since %d has already started", *w.sequence, s.Highest)
		return &SkippedError{Status: f.status(), Reason: reason, Outdated: true}
	}
	switch {
	case w.again:
	case w.periodic():
		return w.period.needed(f, id)
	case w.keyHash != "" && slices.Contains(r.Done, w.keyHash):
		return &SkippedError{Status: f.status(), Reason: "this key has already succeeded"}
	}
	return nil
}

// inTime returns an error if it is too early or too late to claim the period.
func (w *work) inTime(f *file, id string, waited bool) error {
	if !w.periodic() {
		return nil
	}
	return w.period.inTime(f, id, waited)
}

// claim enters the attempt in the record that takes the lock.
func (w *work) claim(r *record.Record) {
	if id := r.Holder.ID; w.sequence != nil {
		r.Sequence = r.SequenceBefore(id).Raised(*w.sequence, id)
	}
	if w.periodic() {
		*r = w.period.claimedIn(*r)
	}
}

// withdraw takes any claim of the holder id, whose job never started, out of the record.
func (w *work) withdraw(r *record.Record, id string) {
	r.Sequence = r.SequenceBefore(id)
	if w.periodic() && r.Periods != nil {
		*r = r.WithPeriods(r.Periods.Without(id))
	}
}

// settle enters the end of the holder's job in a record that is about to be freed.
func (w *work) settle(r *record.Record, end record.Outcome, now time.Time) {
	switch {
	case w.periodic():
		*r = w.period.endedIn(*r, end, now)
	case w.keyHash != "" && end == record.Succeeded:
		done := slices.DeleteFunc(slices.Clone(r.Done), func(hash string) bool { return hash == w.keyHash })
		r.Done = append(done[max(0, len(done)-record.RememberedKeys+1):], w.keyHash)
	}
}

// attemptMade returns the claim that a call which has its locks made for its first period.
func (c *call) attemptMade() record.Claim {
	if i := slices.IndexFunc(c.works, (*work).periodic); i >= 0 {
		p := c.works[i].period
		made := p.made
		made.Start = made.Start.In(p.zone)
		return made
	}
	return record.Claim{}
}

// noteRefusal leaves word of a period that the call, which has failed with err, will not run.
func (c *call) noteRefusal(ctx context.Context, err error) {
	for i, w := range c.works {
		if w.periodic() {
			w.period.noteRefusal(ctx, c.requests[i].Lock, err)
		}
	}
}
