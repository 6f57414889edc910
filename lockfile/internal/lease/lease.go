// Package lease is a holder's side of a lease: a deadline on its own clock, the
// renewals that move it, and the loss that ends it.
package lease

import (
	"context"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
)

// A Config describes a lease.
type Config struct {
	Clock clock.Clock
	// TTL is the lease's length, and Grace is how long before its deadline it
	// counts as lost, so that work has time to stop.
	TTL, Grace time.Duration
	// Renew tries until a write has landed, and returns when that write was sent.
	// An error is the loss of the lease.
	Renew func(ctx context.Context, lostAt clock.Instant) (sentAt clock.Instant, err error)
	// Expired returns the error for a lease that was not renewed in time.
	Expired func() error
	// OnRenewal and OnLoss must not block.
	OnRenewal func()
	OnLoss    func(error)
}

// A Lease is safe for concurrent use.
type Lease struct {
	config  Config
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	sentAt clock.Instant
	loss   error
}

// Usable returns the part of a lease that its holder may use. The rest covers a
// clock that runs slow against the store's, and the time that a kill takes.
func Usable(ttl time.Duration) time.Duration { return ttl - ttl/50 - 100*time.Millisecond }

// Start renews and watches a lease until it is lost or stopped. The lease counts
// from when its write was sent, because the store may have applied that write at
// any moment afterwards.
func Start(config Config, sentAt clock.Instant) *Lease {
	ctx, cancel := context.WithCancel(context.Background())
	l := &Lease{config: config, cancel: cancel, sentAt: sentAt}
	l.running.Go(func() { l.renew(ctx) })
	l.running.Go(func() { l.watch(ctx) })
	return l
}

// Stop ends the renewals, and returns once none is under way.
func (l *Lease) Stop() {
	l.cancel()
	l.running.Wait()
}

// Deadline returns the instant by which all work must have stopped.
func (l *Lease) Deadline() clock.Instant { return l.lastSent() + Usable(l.config.TTL) }

// Err returns why the lease is lost, or nil if it is not.
func (l *Lease) Err() error {
	if l.config.Clock.Now() >= l.lostAt() {
		l.lose(l.config.Expired())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.loss
}

// lostAt returns when the work must begin to stop.
func (l *Lease) lostAt() clock.Instant { return l.Deadline() - l.config.Grace }

func (l *Lease) lastSent() clock.Instant {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sentAt
}

// longestInterval keeps a long lease's object safe from a rule that deletes old objects.
const longestInterval = 6 * time.Hour

// Interval returns how long after one renewal of a lease the next is due.
func Interval(ttl time.Duration) time.Duration { return min(ttl/3, longestInterval) }

// renew renews the lease a little before each [Interval] has passed.
func (l *Lease) renew(ctx context.Context) {
	c := l.config.Clock
	for c.SleepUntil(ctx, l.lastSent()+c.Jitter(Interval(l.config.TTL), 0.1)) == nil {
		sentAt, err := l.config.Renew(ctx, l.lostAt())
		if err != nil {
			if ctx.Err() == nil {
				l.lose(err)
			}
			return
		}
		l.mu.Lock()
		l.sentAt = sentAt
		l.mu.Unlock()
		l.config.OnRenewal()
	}
}

// watch notices the deadline. It does no I/O, so whatever holds up a renewal
// does not hold it up.
func (l *Lease) watch(ctx context.Context) {
	for l.Err() == nil {
		if l.config.Clock.SleepUntil(ctx, l.lostAt()) != nil {
			return
		}
	}
}

// lose records the loss, unless an earlier one stands.
func (l *Lease) lose(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loss == nil {
		l.loss = err
		l.cancel()
		l.config.OnLoss(err)
	}
}
