package lockfile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A call is one caller's request for its locks.
type call struct {
	bucket   *bucket
	requests []Request
	// works says for each request what the run is for.
	works []*work
	// standings has for each request what the caller has learnt while waiting.
	standings []*standing
	kind      record.Kind

	began, waitUntil clock.Instant
	// waited is set once the caller has been kept waiting.
	waited bool
	// silent is set if the caller stands by, and did not ask to wait.
	silent bool
	// mayHaveClaimed is set once a write has been made that spends a period.
	mayHaveClaimed bool
	// lastLease is that of the latest try, even if it came to nothing.
	lastLease *Lease
}

func newCall(requests []Request, kind record.Kind) *call {
	b := requests[0].Lock.bucket
	c := &call{bucket: b, requests: requests, kind: kind, began: b.clock.Now(), waitUntil: b.clock.After(requests[0].Options.Wait)}
	now := b.clock.Wall()
	for _, r := range requests {
		c.standings = append(c.standings, new(standing))
		c.works = append(c.works, newWork(r.Options, now))
	}
	return c
}

func (c *call) isStep() bool { return c.requests[0].Options.ID != "" }

func (c *call) periodic() bool { return slices.ContainsFunc(c.works, (*work).periodic) }

// newLease returns a lease that holds nothing yet.
func (c *call) newLease(ctx context.Context) *Lease {
	id := cmp.Or(c.requests[0].Options.ID, randomID(16))
	l := &Lease{id: id, renewed: make(chan struct{}, 1), lost: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	for i, r := range c.requests {
		o, main := r.Options, r.Lock.file()
		h := &holding{call: c, handle: l, options: o, work: c.works[i], main: main, file: main, slots: newSlots(main), holder: thisProcess()}
		h.holder.ID, h.holder.Command, h.holder.Labels = l.id, o.Command, maps.Clone(o.Labels)
		h.holder.Sequence, h.ttl = h.work.sequence, h.ttlWhile(false)
		h.standing, main.hasBeenRead = c.standings[i], &c.standings[i].hasBeenRead
		if c.isStep() {
			h.step = randomID(8)
		}
		l.holdings = append(l.holdings, h)
	}
	return l
}
