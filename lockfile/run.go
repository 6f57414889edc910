package lockfile

import (
	"context"
	"errors"
	"slices"
)

// Run takes the lock, calls job while renewing the lease, and releases the lock
// when job has returned. It is [Lock.Hold], then job with [Lease.Context], then
// [Lease.Release] with job's result, which say what each error means.
//
// A panic or [runtime.Goexit] in job releases the lock, is recorded as a failure,
// and goes on. A job that returns nil after ctx has ended may only have given up, so it
// completes no period or key, and Run then returns an error that wraps ctx's.
func (l *Lock) Run(ctx context.Context, o RunOptions, job func(context.Context, *Lease) error) error {
	return RunAll(ctx, []Request{{l, o}}, job)
}

// Hold takes the lock, and renews its lease until [Lease.Release] is called, even
// if ctx has ended by then. It may return a [*BusyError], a [*SkippedError], a
// [*ForeignError] or a [*StoreError], and then holds nothing. With [RunOptions.Retries]
// the lease is for one attempt: [Lease.StandBy] leads to the next.
func (l *Lock) Hold(ctx context.Context, o RunOptions) (*Lease, error) {
	return HoldAll(ctx, Request{l, o})
}

// A Request is one of several locks that are taken together, with how to take it.
//
// TTL, Wait, Grace, Command, Labels and ID are the same for all the locks: any request
// may give them, and two that disagree are [ErrInvalid]. A request with no OnWait uses
// the first that is given.
type Request struct {
	Lock    *Lock
	Options RunOptions
}

func (r Request) hasPeriodOrKey() bool { return r.Options.Schedule != nil || r.Options.Once != "" }

// RunAll is [Lock.Run] for several locks, as [HoldAll] takes them.
func RunAll(ctx context.Context, requests []Request, job func(context.Context, *Lease) error) error {
	lease, err := HoldAll(ctx, requests...)
	for err == nil {
		result := runUnder(ctx, lease, job)
		if lease, err = lease.StandBy(ctx); errors.Is(err, ErrLastAttempt) {
			return result
		}
	}
	return err
}

func runUnder(ctx context.Context, lease *Lease, job func(context.Context, *Lease) error) error {
	requests := lease.holdings[0].requests
	defer func() { _ = lease.Release(abandonedError{}) }() // without effect if job returns
	result := job(lease.Context(), lease)
	if result == nil && ctx.Err() != nil && slices.ContainsFunc(requests, Request.hasPeriodOrKey) {
		result = stoppedError{ctx.Err()}
	}
	return lease.Release(result)
}

// HoldAll is [Lock.Hold] for several locks in one bucket, under one ID. It takes them
// in the order of their keys, so callers cannot deadlock. If it cannot get one it
// gives back the others, with no period or sequence spent. Losing one loses the lease.
func HoldAll(ctx context.Context, requests ...Request) (*Lease, error) {
	s, err := newStandby(ctx, requests)
	if err != nil {
		return nil, err
	}
	return s.hold(ctx)
}
