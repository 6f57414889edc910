package lockfile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A call is one caller's request for its locks.
type call struct {
	bucket   *bucket
	requests []Request
	// works says for each request what the run is for.
	works []*work
	kind  record.Kind

	began, waitUntil clock.Instant
	// waited is set once the caller has been kept waiting.
	waited bool
	// mayHaveClaimed is set once a write has been made that spends a period or a sequence.
	mayHaveClaimed bool
}

// settle checks the requests, and returns them with the options that all share.
func settle(requests []Request, kind record.Kind) ([]Request, error) {
	if len(requests) == 0 || slices.ContainsFunc(requests, func(r Request) bool { return r.Lock == nil }) {
		return nil, invalid("no lock is given")
	}
	requests = slices.Clone(requests)
	first := requests[0]
	for i := range requests {
		lock, o := requests[i].Lock, &requests[i].Options
		o.TTL, o.Wait, o.OnWait, o.Grace = first.Options.TTL, first.Options.Wait, first.Options.OnWait, first.Options.Grace
		o.Command, o.Labels, o.ID = first.Options.Command, first.Options.Labels, first.Options.ID
		switch {
		case lock.bucket.traits.URL != first.Lock.bucket.traits.URL:
			return nil, invalid("%s and %s: %w", first.Lock.URL(), lock.URL(), cause.ErrOtherBucket)
		case slices.ContainsFunc(requests[:i], func(r Request) bool { return r.Lock.key == lock.key }):
			return nil, invalid("%s: %w", lock.URL(), cause.ErrSameLock)
		}
		if err := o.check(kind); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

func newCall(requests []Request, kind record.Kind) *call {
	b := requests[0].Lock.bucket
	c := &call{bucket: b, requests: requests, kind: kind, began: b.clock.Now(), waitUntil: b.clock.After(requests[0].Options.Wait)}
	now := b.clock.Wall()
	for _, r := range requests {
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
		h.ttl = h.ttlWhile(false)
		if c.isStep() {
			h.step = randomID(8)
		}
		l.holdings = append(l.holdings, h)
	}
	return l
}
