package lockfile_test

import (
	"errors"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func (b *bench) wantKeptFor(survivors string) {
	b.Helper()
	if _, err := b.lock().Hold(b.Context(), plain); !errors.Is(err, lockfile.ErrBusy) {
		b.Fatalf("a rival got %v", err)
	}
	if got := b.status().Holder.Survivors; got != survivors {
		b.Errorf("the status names %q, want %q", got, survivors)
	}
}

func TestLockIsKeptWhileSurvivorsLive(t *testing.T) {
	onBench(t, func(b *bench) {
		lease := b.hold(plain)
		lease.Outlast("sudo (7)", func(update func(string)) {
			time.Sleep(time.Second)
			b.wantKeptFor("sudo (7)")
			update("dump (8)")
			time.Sleep(time.Hour)
			b.wantKeptFor("dump (8)")
		})
		if b.must(lease.Release(nil)); b.status().State != lockfile.Free {
			b.Errorf("the lock is %s", b.status())
		}
	})
}

func TestUnlockFailsOverSurvivorsUnlessItIsNow(t *testing.T) {
	onBench(t, func(b *bench) {
		lease := b.hold(plain)
		unlocked := make(chan error, 1)
		go func() { unlocked <- b.unlock(lockfile.UnlockOptions{}) }()
		<-lease.Lost()
		lease.Outlast("sudo (7)", func(func(string)) {
			if err := <-unlocked; !errors.Is(err, lockfile.ErrBusy) {
				b.Errorf("Unlock returned %v", err)
			}
			time.Sleep(time.Hour)
			b.wantKeptFor("sudo (7)")
			b.must(b.unlock(lockfile.UnlockOptions{Now: true}))
			next := b.hold(plain)
			time.Sleep(time.Hour)
			b.must(next.Release(nil))
			b.wantLogged("no longer keeps others")
		})
		if err := lease.Release(nil); !errors.Is(err, lockfile.ErrLost) {
			b.Errorf("Release returned %v", err)
		}
	})
}

func TestLeaseThatRanOutIsRevivedForSurvivors(t *testing.T) {
	onBench(t, func(b *bench) {
		lease := b.hold(plain)
		b.setFault(failWith(lockfile.Unreachable))
		<-lease.Lost()
		lease.Outlast("sudo (7)", func(func(string)) {
			time.Sleep(5 * time.Minute)
			b.setFault(nil)
			time.Sleep(10 * time.Second)
			b.wantKeptFor("sudo (7)")
		})
		if err := lease.Release(nil); !errors.Is(err, lockfile.ErrLost) || b.status().State != lockfile.Free {
			b.Errorf("Release returned %v, and the lock is %s", err, b.status())
		}
	})
}
