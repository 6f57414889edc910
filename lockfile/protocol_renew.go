package lockfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/lease"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

func (h *holding) grace() time.Duration { return min(cmp.Or(h.options.Grace, h.ttl), h.ttl/6) }

// startRenewing starts the lease that the last write has won. From here until it
// is stopped, only that lease may use the file.
func (h *holding) startRenewing() {
	if h.ttl == Forever {
		h.renewals = nil
		return
	}
	var lastFailure atomic.Pointer[error]
	sentAt, _ := h.file.SentAt()
	h.renewals = lease.Start(lease.Config{
		Clock: h.bucket.clock, TTL: h.ttl, Grace: h.grace(), OnRenewal: h.handle.onRenewal, OnLoss: h.handle.onLoss,
		Renew: func(ctx context.Context, lostAt clock.Instant) (clock.Instant, error) {
			p := h.bucket.renewalPolicy(h.ttl)
			warn := h.bucket.renewalWarning(lostAt)
			p.OnFailure = func(err error) {
				lastFailure.Store(&err)
				warn(err)
			}
			if err := h.file.update(ctx, p, h.renewal); err != nil {
				h.noteEviction(err, lostAt)
				return 0, err
			}
			lastFailure.Store(nil)
			sentAt, _ := h.file.SentAt()
			return sentAt, nil
		},
		Expired: func() error {
			reason := "the lease ran out while this process was stopped, starved or waiting for the store"
			if err := lastFailure.Load(); err != nil {
				reason = "the lease could not be renewed in time: " + (*err).Error()
			}
			return &LostError{Status: h.file.blankStatus(), Reason: reason}
		},
	}, sentAt)
}

// noteEviction takes note if a renewal has failed with err because of an operator. Nobody
// else takes a holder out of the record while its lease runs.
func (h *holding) noteEviction(err error, lostAt clock.Instant) {
	lost, ok := errors.AsType[*LostError](err)
	if !ok || lost.Status.State == Foreign {
		return
	}
	if lost.Status.State == Revoked || h.bucket.clock.Now() < lostAt {
		h.handle.evicted.Store(true)
	}
}

// renewal returns the record that renews the caller's lease. A revoked one never is.
func (h *holding) renewal(v record.View) (edit, error) {
	if !h.owns(v) || v.Record.State != record.Held {
		return edit{}, h.file.lostError(h.holder.ID)
	}
	return edit{write, h.renewed(v)}, nil
}

func (h *holding) renewed(v record.View) record.Record {
	next := v.Carried().Renewed(max(v.Record.Length(), record.Span(h.ttl))).WithHold(h.holdLeft())
	if h.step != "" {
		step := *v.Record.Step
		step.TTL = record.Span(h.ttl)
		next = next.WithStep(&step)
	}
	return next
}

// freshen renews the lease until at least half of it lies ahead.
func (h *holding) freshen(ctx context.Context, p object.Policy) error {
	for !h.hasFreshLease() {
		if err := h.file.update(ctx, p, h.renewal); err != nil {
			return err
		}
		if !h.hasFreshLease() && h.bucket.clock.Now() >= p.Until {
			return h.tooSlow()
		}
	}
	return nil
}

func (h *holding) hasFreshLease() bool {
	sentAt, ours := h.file.SentAt()
	return ours && h.bucket.clock.Now()-sentAt < h.ttl/2
}

func (h *holding) tooSlow() error {
	return &StoreError{
		Fault: Unknown,
		Err:   fmt.Errorf("%s answers too slowly for a lease of %s", h.bucket.traits.URL, h.ttl),
		Hint:  "use a longer lease",
	}
}

// holdLeft returns what remains of the caller's minimum hold.
func (h *holding) holdLeft() time.Duration {
	if h.pending {
		return 0
	}
	if h.holdUntil == 0 {
		return h.options.MinHold
	}
	return max(0, h.holdUntil-h.bucket.clock.Now()).Round(time.Millisecond)
}

// renewalPolicy gives a request and a pause about a tenth of the lease, so that
// there are several tries between a renewal falling due and the lease being lost.
func (*bucket) renewalPolicy(ttl time.Duration) object.Policy {
	return object.Policy{
		Timeout:  min(max(ttl/12, time.Second), requestTimeout),
		MaxPause: min(max(ttl/60, 200*time.Millisecond), 5*time.Second),
		Until:    clock.Forever,
		RetryAll: true,
	}
}

// quietThrottling is how long a renewal may be throttled without a warning. On Cloud
// Storage, one write by anybody else turns the holder away for up to a second.
const quietThrottling = 2 * time.Second

// renewalWarning returns a function that counts the failures of one renewal. It
// warns once, when they are more than a hiccup or a few races with other writers.
func (b *bucket) renewalWarning(lostAt clock.Instant) func(error) {
	races, others, warned := 0, 0, false
	quietUntil := b.clock.After(quietThrottling)
	return func(err error) {
		switch fault := FaultOf(err); {
		case fault == Throttled && b.clock.Now() < quietUntil:
			return
		case fault == Conflict:
			races++
		default:
			others++
		}
		if !warned && (others > 1 || races > 5) {
			warned = true
			left := max(0, lostAt-b.clock.Now()).Round(time.Second)
			b.log.Warn(fmt.Sprintf("cannot renew the lease; unless that changes, the job will be stopped in %s", left), "error", err)
		}
	}
}

func (l *Lease) stopRenewing() {
	for _, h := range l.holdings {
		if h.renewals != nil {
			h.renewals.Stop()
		}
	}
}

// loss returns why one of the locks is lost, or nil if none is.
func (l *Lease) loss() error {
	for _, h := range l.holdings {
		if err := h.loss(); err != nil {
			return err
		}
	}
	return nil
}

func (h *holding) loss() error {
	if loss := h.outlasted.Load(); loss != nil {
		return *loss
	}
	if h.renewals == nil {
		return nil
	}
	return h.renewals.Err()
}

func (l *Lease) onRenewal() {
	select {
	case l.renewed <- struct{}{}:
	default:
	}
}

func (l *Lease) onLoss(err error) {
	l.lose.Do(func() { close(l.lost) })
	l.cancel(err)
}
