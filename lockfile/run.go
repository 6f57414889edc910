package lockfile

import (
	"context"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// Run takes the lock, calls job while renewing the lease, and releases the lock
// when job has returned. It is [Lock.Hold], then job with [Lease.Context], then
// [Lease.Release] with job's result, which say what each error means.
//
// A panic or [runtime.Goexit] in job releases the lock, is recorded as a failure,
// and goes on.
func (l *Lock) Run(ctx context.Context, o RunOptions, job func(context.Context, *Lease) error) error {
	return RunAll(ctx, []Request{{l, o}}, job)
}

// Hold takes the lock, and renews its lease until [Lease.Release] is called, even
// if ctx has ended by then. It may return a [*BusyError], a [*SkippedError], a
// [*ForeignError] or a [*StoreError], and then holds nothing.
func (l *Lock) Hold(ctx context.Context, o RunOptions) (*Lease, error) {
	return HoldAll(ctx, Request{l, o})
}

// A Request is one of several locks that are taken together, with how to take it.
// TTL, Wait, OnWait, Grace, Command, Labels and ID are the first request's, for all.
type Request struct {
	Lock    *Lock
	Options RunOptions
}

// RunAll is [Lock.Run] for several locks, as [HoldAll] takes them.
func RunAll(ctx context.Context, requests []Request, job func(context.Context, *Lease) error) error {
	lease, err := HoldAll(ctx, requests...)
	if err != nil {
		return err
	}
	defer func() { _ = lease.Release(abandonedError{}) }() // without effect if job returns
	return lease.Release(job(lease.Context(), lease))
}

// HoldAll is [Lock.Hold] for several locks in one bucket, under one ID. It takes them
// in the order of their keys, so callers cannot deadlock. If it cannot get one it
// gives back the others, with no period or sequence spent. Losing one loses the lease.
func HoldAll(ctx context.Context, requests ...Request) (*Lease, error) {
	return takeAll(ctx, requests, record.ByRun)
}
