// Package lockfile runs a function on one host at a time, under a lock that is an
// object in a bucket. There is no server to run, and a lock whose holder has died
// frees itself.
//
//	store, err := gcs.Open(ctx, gcs.Config{Bucket: "acme-locks"})
//	...
//	lock, err := lockfile.New(store, "backup")
//	...
//	err = lock.Run(ctx, lockfile.RunOptions{}, func(ctx context.Context, _ *lockfile.Lease) error {
//		return backup(ctx) // must stop when ctx ends
//	})
//	if errors.Is(err, lockfile.ErrBusy) {
//		// Another host is making the backup.
//	}
//
// [Lock.Run] takes the lock, renews its lease while the function runs, and releases it.
// [RunOptions] add a wait, a pool of slots, or one run for each period or key.
// [Lock.Hold] does the same without a callback, and [Lock.Acquire] takes a lock that
// outlives the process. [Lock.Status] and [List] tell who holds what, and what has run.
//
// A [Store] comes from one of the packages under providers. This package imports no
// vendor's SDK.
//
// # Losing the lock
//
// If the lease cannot be renewed, the function's context ends before anybody else can
// take the lock, and Run returns [ErrLost]. The package cannot stop your code: work that
// ignores that context, or a process that is frozen and later resumes, can overlap the
// next holder. The cloudlock command closes that gap for processes. Elsewhere, set
// [Options.Keep] and pass [Lease.Fence] to whatever the work writes to.
//
// # Promises
//
//   - Two leases on one lock never overlap, whatever the hosts' clocks say and
//     whichever request is lost, delayed, repeated or answered late. The
//     exception is a delete that a proxy repeats, on a store that ignores its
//     condition: the release of a lock that is not kept on OSS, and
//     [Lock.Destroy] there and on S3-compatible stores.
//   - A lock whose holder died can be taken within the lease plus 3 seconds,
//     unless a minimum hold lasts longer, or it died while [Closing] the lock.
//   - An object that this package did not write is changed only on request.
//     The exception is an empty appendable object on OSS, which a lock that is
//     not kept cannot tell from none.
//   - On a kept lock, each holder's fence is greater than every earlier one.
//
// It assumes that the store's conditional writes are atomic, that the store's
// clock does not jump, and that clock rates agree within 1%.
package lockfile
