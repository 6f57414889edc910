// Package credential keeps a store's credentials fresh, and says why there are
// none.
package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/lookup"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

const (
	lookupTimeout = 30 * time.Second
	// retryAfter is the time from the start of one look-up until another may
	// start beside it, in case it hangs. It is also how long a failure that
	// nobody waited for is worth reporting.
	retryAfter = 3 * time.Second
)

// A Lookup fetches credentials and says when they expire: zero for never. An
// error that is a [lockfile.StoreError] is passed on as it is.
type Lookup[C any] func(ctx context.Context) (credentials C, expires time.Time, err error)

// A Cache holds the result of a [Lookup] and renews it ahead of its expiry.
// Look-ups run apart from the requests that start them, so a request never waits
// past its deadline and a late result serves the next one.
type Cache[C any] struct {
	fetch Lookup[C]
	hint  string
	log   *slog.Logger

	mu      sync.Mutex
	current *grant[C]
	worked  bool // some look-up has succeeded
	warned  bool // of a failure since the last success
	// Until pendingUntil, a request that times out waiting for the first
	// look-up reports [lookup.ErrPending].
	pendingUntil time.Time
	running      int
	started      time.Time   // of the latest look-up
	next         *outcome[C] // of whichever look-up ends next
	unreported   *outcome[C] // a failure that no request has reported
}

type grant[C any] struct {
	value C
	// Both are wall-clock times, which count through a suspend; zero is never.
	renew, discard time.Time
}

type outcome[C any] struct {
	done  chan struct{}
	ended time.Time
	value C
	err   error
}

// justRefused reports whether the look-up failed a moment ago, for a reason that
// another would meet too.
func (o *outcome[C]) justRefused(now time.Time) bool {
	return now.Sub(o.ended) < retryAfter && lockfile.FaultOf(o.err) == lockfile.NoCredentials
}

// NewCache returns credentials that come from fetch. The hint says how to
// supply some. The logger may be nil.
func NewCache[C any](log *slog.Logger, fetch Lookup[C], hint string) *Cache[C] {
	return &Cache[C]{fetch: fetch, hint: hint, log: cmp.Or(log, slog.New(slog.DiscardHandler)), next: &outcome[C]{done: make(chan struct{})}}
}

// Static returns credentials that never change.
func Static[C any](value C) *Cache[C] {
	return &Cache[C]{current: &grant[C]{value: value}}
}

// Get returns credentials that are good for a request sent now.
func (c *Cache[C]) Get(ctx context.Context) (C, error) {
	var none C
	now := time.Now()
	passed := func(t time.Time) bool { return !t.IsZero() && !now.Before(t) }
	c.mu.Lock()
	mayRetry := now.Sub(c.started) > retryAfter
	if g := c.current; g != nil && !passed(g.discard) {
		if passed(g.renew) && mayRetry {
			c.start(now)
		}
		c.mu.Unlock()
		return g.value, nil
	}
	if o := c.unreported; o != nil && o.justRefused(now) {
		c.unreported = nil
		c.mu.Unlock()
		return none, o.err
	}
	if c.running == 0 || mayRetry {
		c.start(now)
	}
	o := c.next
	c.mu.Unlock()

	select {
	case <-o.done:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unreported = nil
		return o.value, o.err
	case <-ctx.Done():
		cause := reply.Cause(ctx.Err())
		if errors.Is(cause, context.DeadlineExceeded) && c.pending() {
			cause = fmt.Errorf("%w: %w", lookup.ErrPending, cause)
		}
		return none, reply.Failf(lockfile.Unreachable, c.hint, "cannot get credentials: %w", cause)
	}
}

func (c *Cache[C]) pending() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Before(c.pendingUntil)
}

// start begins a look-up. The caller holds c.mu.
func (c *Cache[C]) start(now time.Time) {
	if c.started.IsZero() {
		c.pendingUntil = now.Add(lookupTimeout)
	}
	c.running++
	c.started = now
	go func() {
		var last atomic.Pointer[lastRequest]
		ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), lastRequestKey{}, &last), lookupTimeout)
		defer cancel()
		value, expires, err := c.fetch(ctx)

		c.mu.Lock()
		defer c.mu.Unlock()
		o := c.next
		o.ended, c.pendingUntil = time.Now(), time.Time{}
		if err == nil {
			o.value = value
			c.current, c.unreported = newGrant(value, o.ended, expires), nil
			c.worked, c.warned = true, false
		} else {
			o.err = explain(err, last.Load(), c.worked, c.hint)
			c.unreported = o
			c.warn(o.err)
		}
		c.running--
		c.next = &outcome[C]{done: make(chan struct{})}
		close(o.done)
	}()
}

// warn says, once, that credentials which still work could not be renewed. When
// they have run out, the requests themselves say so.
func (c *Cache[C]) warn(err error) {
	if c.warned || c.current == nil {
		return
	}
	if left := time.Until(c.current.discard); left > 0 {
		c.warned = true
		c.log.Warn(fmt.Sprintf("cannot renew the credentials, which last for another %s", left.Round(time.Second)), "error", err)
	}
}

func newGrant[C any](value C, now, expires time.Time) *grant[C] {
	if expires.IsZero() {
		return &grant[C]{value: value}
	}
	expires = expires.Round(0)
	life := expires.Sub(now)
	return &grant[C]{
		value:   value,
		renew:   expires.Add(-min(life/2, 5*time.Minute)),
		discard: expires.Add(-min(life/3, 30*time.Second)),
	}
}

// Forget drops credentials that the store has refused, in case they were
// revoked or our clock is wrong about their expiry.
func (c *Cache[C]) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fetch != nil {
		c.current = nil
	}
}
