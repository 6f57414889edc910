package lockfile

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
)

// Forever is a wait, or a lease from [Lock.Acquire], that never ends.
const Forever time.Duration = math.MaxInt64

const (
	defaultRunTTL     = time.Minute
	defaultAcquireTTL = 15 * time.Minute
	minTTL            = 3 * time.Second
	// longest bounds every finite duration, so that sums cannot overflow.
	longest = 100 * 365 * 24 * time.Hour

	renewalsPerLease = 3

	// expirySlack covers Date and Last-Modified having one-second resolution
	// and coming from different servers.
	expirySlack = 2 * time.Second
	// closingLease outlasts the 15 minutes for which a signed DELETE is valid.
	closingLease = 15*time.Minute + 10*time.Second
	// javaLease is how long the Java cloud-lock library honours its own lock.
	javaLease = 2 * time.Minute
	// maxLead is how far ahead of the store a host may be and claim a period.
	maxLead = 2 * time.Minute

	requestTimeout = 10 * time.Second
	// storePatience is how long failures are retried. With the last request's
	// time-out and a clean-up it stays under 30 s.
	storePatience   = 12 * time.Second
	releasePatience = 5 * time.Second
	// unreachableTries ends the retries early when nothing even connects.
	unreachableTries = 6
	// linger is how long a write in flight may go on after a cancellation: its
	// answer is the quickest way to learn whether there is a lock to give back.
	linger = 2 * time.Second
)

// safeSpan is the part of a lease that its holder may use. The rest covers a
// clock that runs slow against the store's, and the time that a kill takes.
func safeSpan(ttl time.Duration) time.Duration {
	return ttl - ttl/50 - 100*time.Millisecond
}

// A machine is what the protocol needs from its host.
type machine struct {
	// now is monotonic and counts through suspend.
	now func() time.Duration
	// wall serves periods and display, never exclusion.
	wall func() time.Time
	// random is in [0, 1).
	random func() float64
	// tick is the longest sleep. Go's timers stand still during suspend, so a
	// sleeper looks at the clock again this often.
	tick time.Duration
}

var thisMachine = machine{now: boottime.Now, wall: time.Now, random: rand.Float64, tick: time.Second}

// after returns the instant d from now.
func (m machine) after(d time.Duration) time.Duration {
	if d > longest {
		return Forever
	}
	return m.now() + d
}

// jitter shortens d by a random part, of at most the given fraction.
func (m machine) jitter(d time.Duration, fraction float64) time.Duration {
	return d - time.Duration(float64(d)*fraction*m.random())
}

// backoff is the pause after n earlier tries: 50 ms, doubling up to limit.
func (m machine) backoff(n int, limit time.Duration) time.Duration {
	return m.jitter(min(50*time.Millisecond<<min(n, 10), limit), 0.3)
}

// sleepUntil waits for an instant of m.now.
func (m machine) sleepUntil(ctx context.Context, when time.Duration) error {
	for ctx.Err() == nil {
		left := when - m.now()
		if left <= 0 {
			return nil
		}
		timer := time.NewTimer(min(left, m.tick))
		select {
		case <-timer.C:
		case <-ctx.Done():
			timer.Stop()
		}
	}
	return context.Cause(ctx)
}

// outliving returns a context that ends d after ctx does.
func outliving(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(d, func() { cancel(context.Cause(ctx)) })
	})
	return longer, func() { stop(); cancel(nil) }
}
