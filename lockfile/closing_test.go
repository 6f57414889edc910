package lockfile_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// unconditional is a store whose delete takes no condition. It notes until when the lock's
// first one is valid, and answers none.
type unconditional struct {
	lockfile.Store
	validUntil *time.Time
}

func (unconditional) Traits() lockfile.Traits {
	return lockfile.Traits{Delete: lockfile.DeleteAfterClosing}
}

func (s unconditional) Delete(_ context.Context, name string, _ lockfile.Version, signedAt time.Time) error {
	if name == key && s.validUntil.IsZero() {
		*s.validUntil = signedAt.Add(15 * time.Minute)
	}
	return fault(lockfile.Unknown)
}

func TestALockIsClosedForAsLongAsItsDeleteIsValidAndLittleLonger(t *testing.T) {
	for life, remove := range map[time.Duration]func(*bench){
		time.Minute: func(b *bench) { b.must(b.run(plain, succeed)) },
		15 * time.Minute: func(b *bench) {
			b.must(b.run(kept, succeed))
			_, _ = b.lock().Destroy(b.Context(), lockfile.DestroyOptions{})
		},
	} {
		onBench(t, func(b *bench) {
			var validUntil time.Time
			b.store = unconditional{b.mem, &validUntil}
			remove(b)
			if got := validUntil.Sub(b.began); got.Round(10*time.Second) != life {
				b.Errorf("the delete is valid for %s, want %s", got, life)
			}
			b.must(b.run(waiting(time.Hour), func(context.Context, *lockfile.Lease) error {
				if margin := time.Since(validUntil); margin < 10*time.Second || margin > 20*time.Second {
					b.Errorf("the next job starts %s after a delete with a life of %s has run out", margin, life)
				}
				return nil
			}))
		})
	}
}

func TestAPauseWaitsForAReleasesDelete(t *testing.T) {
	onBench(t, func(b *bench) {
		b.store = withTraits{b.mem, lockfile.Traits{Delete: lockfile.DeleteAfterClosing}}
		b.setFault(func(_ context.Context, method string, apply func() error) error {
			if method == "Delete" {
				time.Sleep(300 * time.Millisecond)
			}
			return apply()
		})
		released := b.start(plain, succeed)
		_, err := b.lock().Pause(b.Context(), time.Hour, "")
		b.must(errors.Join(err, <-released))
		if b.status().Paused == nil || b.elapsed() > 2*time.Second {
			b.Errorf("after %s the lock is %v", b.elapsed(), b.status())
		}
	})
}

func TestAPauseDoesNotSitOutADestroyThatCrashed(t *testing.T) {
	onBench(t, func(b *bench) {
		b.store = unconditional{b.mem, new(time.Time)}
		b.must(b.run(kept, succeed))
		_, _ = b.lock().Destroy(b.Context(), lockfile.DestroyOptions{})
		_, err := b.lock().Pause(b.Context(), time.Hour, "")
		if !errors.Is(err, lockfile.ErrBusy) || b.elapsed() > time.Minute {
			b.Errorf("got %v after %s", err, b.elapsed())
		}
	})
}
