package lockfile_test

import (
	"context"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func TestAttendPromisesNoTimeInWhichAnotherCanHold(t *testing.T) {
	onBench(t, func(b *bench) {
		id := b.acquire(time.Minute)
		ctx, stop := context.WithCancel(b.Context())
		var last lockfile.Renewal
		attending := make(chan error)
		go func() { attending <- b.lock().Attend(ctx, id, 0, func(r lockfile.Renewal) { last = r }) }()
		time.Sleep(time.Hour)
		b.setFault(failWith(lockfile.Denied))
		time.Sleep(25 * time.Second)
		stop()
		b.must(<-attending)
		b.setFault(nil)

		left := last.Remaining()
		if lockfile.FaultOf(last.Err) != lockfile.Denied || left < 10*time.Second {
			b.Fatalf("the last report has the error %v and leaves %s", last.Err, left)
		}
		time.Sleep(left)
		_ = want[*lockfile.BusyError](b, b.run(plain, fail))
	})
}

// Somebody has extended the lease beyond the attendant's own length, and it is running down.
func TestAttendPromisesNoMoreThanIsLeftOfALongerLease(t *testing.T) {
	for _, ttl := range []time.Duration{time.Minute, 3 * time.Second} {
		onBench(t, func(b *bench) {
			id := b.acquire(5 * ttl)
			ctx, stop := context.WithTimeout(b.Context(), 8*ttl)
			defer stop()
			b.must(b.lock().Attend(ctx, id, ttl, func(r lockfile.Renewal) {
				left := b.status().ExpiresIn
				if r.Remaining() > left || r.Remaining() < ttl*9/10 {
					b.Errorf("after %s, %s is promised and %s is left", b.elapsed(), r.Remaining(), left)
				}
				if b.elapsed() > 7*ttl && left > 2*ttl {
					b.Errorf("after %s, a crash would still block the lock for %s", b.elapsed(), left)
				}
			}))
		})
	}
}

func TestOnlyFinishFreesAnAttendedLockWithinItsLease(t *testing.T) {
	onBench(t, func(b *bench) {
		// The attending process dies at once, and its work has the rest of the lease.
		attend := func() (id string, last lockfile.Renewal) {
			id = b.acquire(time.Minute)
			ctx, stop := context.WithCancel(b.Context())
			b.must(b.lock().Attend(ctx, id, 0, func(r lockfile.Renewal) { last = r; stop() }))
			return id, last
		}
		id, last := attend()
		b.must(b.lock().Release(b.Context(), id))
		if left := last.Remaining(); left > 0 {
			b.Errorf("the lock was freed while its work had %s left", left)
		}
		id, last = attend()
		b.must(b.lock().Finish(b.Context(), id, nil))
		if b.acquire(time.Minute); last.Remaining() <= 0 {
			b.Error("Finish waited for the lease")
		}
	})
}
