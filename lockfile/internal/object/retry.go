package object

import (
	"context"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
)

// A Failure says what an error means for a retry.
type Failure int

const (
	// Final is an error that does not come from the store, such as a busy lock.
	Final Failure = iota
	// Unknown is a request that may have been applied, or may yet be.
	Unknown
	// Conflict is a change that met another state than the one it expected.
	Conflict
	// Throttled is a request that the store turned away for now.
	Throttled
	// Unreachable is a request that was never sent.
	Unreachable
	// Pending is a request that was never sent, because the first credentials are
	// still being looked up. The store bounds that, and the time does not count.
	Pending
	// Refused is a request that the store will probably refuse again.
	Refused
)

// Transient reports whether the failure is one of the store's that may pass.
func (f Failure) Transient() bool { return f != Final && f != Refused }

// A Policy says how hard to try.
type Policy struct {
	// Timeout bounds each request.
	Timeout time.Duration
	// Until ends the retries, and MaxPause caps the pause between two.
	Until    clock.Instant
	MaxPause time.Duration
	// RetryAll is for when a lease or a result is at stake. It also retries what
	// looks permanent, as an expired token does.
	RetryAll bool
	// Linger is how long a change in flight goes on after its context has ended.
	// Its reply is the quickest way to learn whether there is something to undo.
	Linger time.Duration
	// OnFailure, if set, hears of each try that the store has failed.
	OnFailure func(error)
	// GiveUp, if set, picks failures that are not retried.
	GiveUp func(error) bool

	// afterThrottling, if set, may know a better pause than the usual one.
	afterThrottling func() (pause time.Duration, known bool)
}

// unreachableTries ends the retries early when nothing even connects.
const unreachableTries = 6

// Retry repeats try until it succeeds, the policy gives up, or ctx ends.
func Retry(ctx context.Context, bucket Bucket, c clock.Clock, p Policy, try func() error) error {
	patience, unreachable := p.Until-c.Now(), 0
	for tries := 0; ; tries++ {
		err := try()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		failure := bucket.Classify(err)
		if failure == Final || p.GiveUp != nil && p.GiveUp(err) {
			return err
		}
		if p.OnFailure != nil {
			p.OnFailure(err)
		}
		if tries == 0 && failure == Conflict {
			continue // a first conflict needs a read, not a rest
		}
		if failure == Pending {
			p.Until = max(p.Until, c.After(patience))
		}
		if failure == Unreachable {
			unreachable++
		}
		hopeless := failure == Refused || unreachable >= unreachableTries
		if c.Now() >= p.Until || hopeless && !p.RetryAll {
			return err
		}
		pause := c.Backoff(tries, p.MaxPause)
		if failure == Throttled && p.afterThrottling != nil {
			if better, known := p.afterThrottling(); known {
				pause = better
			}
		}
		if err := c.SleepUntil(ctx, c.After(pause)); err != nil {
			return err
		}
	}
}

// WriteGap is how long a store with a write limit keeps a name shut after a write.
const WriteGap = time.Second

// prepareRewrite returns how soon to try again if the object's last change explains why
// a write was throttled. Backing off would overshoot, and lengthen every hand-over.
func (o *Object) prepareRewrite() (pause time.Duration, known bool) {
	now := o.clock.Now()
	if !o.putOff || o.changedBy == 0 || now > o.changedBy+WriteGap || o.changedBy-o.changedAfter > WriteGap {
		return 0, false
	}
	o.fresh = true // nobody else can have written yet either, so a read would only lose time
	return max(o.changedAfter+WriteGap-now, o.clock.Backoff(0, WriteGap)), true
}
