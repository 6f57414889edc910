package job

import (
	"context"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A plan says how a job comes by each of its locks.
type plan struct {
	// requests are all of them, in the order given.
	requests []lockfile.Request
	// borrowed holds what runs around this one have of them, under --reentrant.
	borrowed map[*lockfile.Lock]lockfile.Status
}

// planLocks finds the locks that a reentrant job has already.
func planLocks(ctx context.Context, requests []lockfile.Request, reentrant bool) (plan, error) {
	p := plan{requests: requests, borrowed: map[*lockfile.Lock]lockfile.Status{}}
	if !reentrant || !mayBeNested(requests) {
		return p, nil
	}
	for _, r := range requests {
		status, err := r.Lock.Status(ctx)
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
	return p, nil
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

// allowedTime returns what limits a job under the lease, which may be nil.
func allowedTime(lease *lockfile.Lease) (allowed supervise.Lease, lost <-chan struct{}) {
	if lease == nil {
		return outerLease{}, nil
	}
	return lease, lease.Lost()
}

// An outerLease stands for the lease of a job whose locks are all borrowed. It
// never ends, because the guard of the run that holds them stops this process and
// its job in time. docs/supervision.md lists the cases in which it cannot.
type outerLease struct{}

func (outerLease) Remaining() time.Duration { return 50 * 365 * 24 * time.Hour }

func (outerLease) Grace() time.Duration { return 0 }

func (outerLease) Renewed() <-chan struct{} { return nil }
