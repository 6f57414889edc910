package job

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A plan says how a job comes by each of its locks. Without --reentrant it takes them all.
type plan struct {
	// requests are all of them, in the order given.
	requests []lockfile.Request
	// borrowed holds what runs around this one have of them, under --reentrant.
	borrowed map[*lockfile.Lock]lockfile.Status
}

// planLocks finds the locks that a reentrant job has already.
func planLocks(ctx context.Context, log *slog.Logger, requests []lockfile.Request, reentrant bool) (plan, error) {
	p := plan{requests: requests, borrowed: map[*lockfile.Lock]lockfile.Status{}}
	if !reentrant || !mayBeNested(requests) {
		return p, nil
	}
	began := time.Now()
	for _, r := range requests {
		status, err := readThroughOutage(ctx, log, r, began)
		if err != nil {
			return p, err
		}
		hold, ok := outerHold(r, status)
		if !ok {
			continue
		}
		if IsTracked(r.Options) {
			return p, config.Usage("a cloudlock run around this one holds "+status.Lock+", so this one can neither check nor record a period, key or sequence there",
				"move --every, --schedule, --once or --sequence to the outer run, or to a --lock of its own")
		}
		p.borrowed[r.Lock] = hold
	}
	for i, r := range requests {
		if wait := r.Options.Wait; wait > 0 && wait != lockfile.Forever {
			requests[i].Options.Wait = max(wait-time.Since(began).Truncate(time.Second), time.Millisecond)
		}
	}
	return p, nil
}

// readThroughOutage reads a lock, and tries again for as long as the caller's wait lasts.
// A run around this one shows that its own lock can be used, so whatever keeps that one
// from being read is an outage, even a refusal or a proxy's page.
func readThroughOutage(ctx context.Context, log *slog.Logger, r lockfile.Request, began time.Time) (lockfile.Status, error) {
	proven := os.Getenv(heldLockVar) == r.Lock.URL() || renewer.CoversAny([]lockfile.Request{r})
	for tries := 0; ; tries++ {
		status, err := r.Lock.Status(ctx)
		passing := slices.Contains([]lockfile.Fault{lockfile.Unknown, lockfile.Throttled, lockfile.Unreachable}, lockfile.FaultOf(err))
		outage := cause.Is[*lockfile.StoreError](err) && (passing || proven) || err == nil && proven && status.State == lockfile.Foreign
		left := r.Options.Wait - time.Since(began)
		if !outage || left <= 0 {
			return status, err
		}
		if tries == 0 {
			log.Warn("still waiting, but the store is failing", "error", cmp.Or(err, errors.New(status.Detail)))
		}
		select {
		case <-time.After(min(left, time.Second)):
		case <-ctx.Done():
			return status, context.Cause(ctx)
		}
	}
}

func (p plan) borrows(lock *lockfile.Lock) bool {
	_, borrowed := p.borrowed[lock]
	return borrowed
}

// toTake returns the requests for the locks that are not borrowed.
func (p plan) toTake() []lockfile.Request {
	var requests []lockfile.Request
	for _, r := range p.requests {
		if !p.borrows(r.Lock) {
			requests = append(requests, r)
		}
	}
	return requests
}
