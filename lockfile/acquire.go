package lockfile

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// Acquire takes the lock and returns its status, in which Holder.ID is the key
// to [Lock.Extend], [Lock.Release] and [RunOptions.ID], from any process.
// Nothing renews the lease, and nothing tells the caller when it has run out.
func (l *Lock) Acquire(ctx context.Context, o Options) (Status, error) {
	all, err := AcquireAll(ctx, Request{l, RunOptions{Options: o}})
	if err != nil {
		return Status{}, err
	}
	return all[0], nil
}

// AcquireAll is [Lock.Acquire] for several locks, as [HoldAll] takes them. It refuses a
// period, a key, a minimum hold and an ID, and returns the statuses in the order of the requests.
func AcquireAll(ctx context.Context, requests ...Request) ([]Status, error) {
	lease, err := takeAll(ctx, requests, record.ByAcquire)
	if err != nil {
		return nil, err
	}
	lease.leaving.Wait()
	lease.stopRenewing()
	if err := lease.loss(); err != nil {
		return nil, cmp.Or(lease.undo(), err)
	}
	lease.cancel(nil)
	var all []Status
	for _, h := range lease.holdings {
		all = append(all, h.file.status())
	}
	return all, nil
}

// Extend makes the lease of the holder id last at least ttl from now; zero means
// the longest that id has asked for. It never shortens a lease or grants ownership:
// unless id is in the record, expired or not, it returns a [*LostError].
func (l *Lock) Extend(ctx context.Context, id string, ttl time.Duration) (Status, error) {
	f, err := l.extend(ctx, id, ttl, record.View.Extended)
	if err != nil {
		return Status{}, err
	}
	return f.status(), nil
}

// An extender returns the record with a lease of at least some length.
type extender func(record.View, record.Span) record.Record

// extend returns the object in which it has extended the lease.
func (l *Lock) extend(ctx context.Context, id string, ttl time.Duration, extended extender) (*file, error) {
	if err := cmp.Or(checkID(id), Options{TTL: ttl}.check()); err != nil {
		return nil, err
	}
	f, err := l.locate(ctx, id)
	for err == nil {
		// A write that was slow to be confirmed may have expired already.
		if err = f.inspect(ctx, f.extension(id, ttl, extended)); err == nil && f.view().Leased() {
			return f, f.keepMainYoung(ctx, l.bucket.policy(storePatience))
		}
	}
	return nil, err
}

// locate returns the object in which id holds a lease, or else the main one.
func (l *Lock) locate(ctx context.Context, id string) (*file, error) {
	return newSlots(l.file()).locate(ctx, l.bucket.policy(storePatience), id)
}

func (f *file) extension(id string, ttl time.Duration, extended extender) func(record.View) (edit, error) {
	return func(v record.View) (edit, error) {
		if err := f.requireHeld(id); err != nil {
			return edit{}, err
		}
		v.Date = f.StoreTime() // the state may be that of the caller's last renewal
		return edit{write, extended(v, record.Span(ttl))}, nil
	}
}

// Release gives up the lock that id acquired. If a step is running under it, or work
// that [Lock.Attend] covers, Release revokes the lease and waits for that to stop. Apart
// from that wait, it outlives ctx by a few seconds, so it may be deferred.
//
// It returns a [*LostError], having changed nothing, if id is not the holder.
// It also returns one if the lock had been revoked, but then frees it.
func (l *Lock) Release(ctx context.Context, id string) error {
	return l.release(ctx, id, endWith(nil), false)
}

// ReleaseWithExitCode is [Lock.Release] for work whose result is known. A kept lock
// records zero as a success, and any other code as a failure. Work from which the lock
// had been revoked is a failure whatever its code.
func (l *Lock) ReleaseWithExitCode(ctx context.Context, id string, code int) error {
	return l.release(ctx, id, endWith(&code), false)
}

// Finish is [Lock.Release] for a caller that has seen the end of the work that
// [Lock.Attend] covers. An exit code, if given, is as for [Lock.ReleaseWithExitCode].
func (l *Lock) Finish(ctx context.Context, id string, code *int) error {
	return l.release(ctx, id, endWith(code), true)
}

func endWith(code *int) *record.Run {
	switch {
	case code == nil:
		return &record.Run{Outcome: record.Released}
	case *code == 0:
		return &record.Run{Outcome: record.Succeeded, ExitCode: code}
	default:
		return &record.Run{Outcome: record.Failed, ExitCode: code}
	}
}

// Withdraw is [Lock.Release] for work that could not begin. No run is recorded, and
// the sequence that id was given outdates nobody.
func (l *Lock) Withdraw(ctx context.Context, id string) error { return l.release(ctx, id, nil, true) }

// release gives up an acquired lock. A nil end means that the work never began.
func (l *Lock) release(ctx context.Context, id string, end *record.Run, workIsOver bool) error {
	if err := checkID(id); err != nil {
		return err
	}
	requests, cancel := clock.EndLater(ctx, releasePatience)
	defer cancel()
	f, err := l.locate(requests, id)
	if err != nil {
		return err
	}
	guarded := func(v record.View) bool {
		return !workIsOver && v.Record.HeldBy(id) && v.Record.Holder.Guarded && v.Leased()
	}
	var revoked error
	var warn sync.Once
	err = eviction{
		file: f,
		choose: func(v record.View) error {
			if v.Record.HeldBy(id) && v.Record.State == record.Revoked {
				revoked = f.lostError(id)
			}
			return f.requireAcquired(id)
		},
		atWork: func(v record.View) bool { return guarded(v) || v.StepRunning() },
		revoke: func(v record.View) record.Record {
			next := v.Revoked()
			if !guarded(v) {
				// The holder gives up the lock's own lease, so only a step's is left to honour.
				next.TTL, next.Ends.TTL = next.Step.TTL, next.Ends.Step
			}
			return next
		},
		free: func(v record.View) record.Record { return freedBy(id, v, end, f.StoreTime()) },
		onWait: func(s Status) {
			warn.Do(func() {
				what := "a step is"
				if guarded(f.view()) {
					what = "a script or a CI job is"
				}
				l.bucket.log.Warn(fmt.Sprintf("%s still running under %s; waiting up to %s for it to stop", what, l.URL(), s.ExpiresIn.Round(time.Second)))
			})
		},
	}.run(ctx, requests)
	return cmp.Or(err, revoked)
}

// freedBy returns the record with which the holder id gives up an acquired lock.
func freedBy(id string, v record.View, end *record.Run, now time.Time) record.Record {
	next := v.Carried()
	if end == nil {
		next.Sequence = next.SequenceBefore(id)
		return next.Freed(nil)
	}
	run := *end
	if run.Outcome == record.Succeeded && v.Record.State == record.Revoked {
		run = record.Run{Outcome: record.Failed, Reason: lostReason}
	}
	run.EndedAt = record.Stamp(now)
	return next.Freed(&run)
}

func checkID(id string) error {
	if id == "" {
		return invalid("the holder ID is empty")
	}
	return nil
}
