package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
)

func (b *bench) extend(id string, ttl time.Duration) (time.Duration, error) {
	status, err := b.lock().Extend(b.Context(), id, ttl)
	return status.ExpiresIn, err
}

func (b *bench) unlock(options lockfile.UnlockOptions) error {
	_, err := b.lock().Unlock(b.Context(), options)
	return err
}

func TestExtend(t *testing.T) {
	onBench(t, func(b *bench) {
		_, err := b.extend("nobody", 0)
		_ = want[*lockfile.LostError](b, err)

		id := b.acquire(10 * time.Minute)
		for _, step := range []struct{ after, ttl, want time.Duration }{
			{time.Minute, 0, 10 * time.Minute},
			{time.Minute, 3 * time.Second, 9 * time.Minute}, // never shorter
			{time.Hour, time.Hour, time.Hour},               // expired, but nobody took it
			{0, lockfile.Forever, lockfile.Forever},
			{time.Hour, time.Minute, lockfile.Forever},
		} {
			time.Sleep(step.after)
			if got, err := b.extend(id, step.ttl); err != nil || got != step.want {
				b.Errorf("%+v: %s, %v", step, got, err)
			}
		}
		before := b.body()
		_, err = b.extend("another", 0)
		if lost := want[*lockfile.LostError](b, err); lost.Status.Holder.ID != id {
			b.Errorf("the error lacks the holder: %v", lost)
		}
		_ = want[*lockfile.LostError](b, b.lock().Release(b.Context(), "another"))
		if b.body() != before {
			b.Error("a wrong ID changed the lock")
		}
	})
}

func TestLockThatRunTookRefusesItsID(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(plain, func(ctx context.Context, lease *lockfile.Lease) error {
			_, err := b.extend(lease.ID(), 0)
			_ = want[*lockfile.LostError](b, err)
			_ = want[*lockfile.LostError](b, b.lock().Release(ctx, lease.ID()))
			_ = want[*lockfile.LostError](b, b.run(lockfile.RunOptions{ID: lease.ID()}, fail))
			return lasting(time.Minute, nil)(ctx, lease)
		}))
	})
}

func TestForeverIsNeverInACreate(t *testing.T) {
	onBench(t, func(b *bench) {
		var late func() error
		b.setFault(func(_ context.Context, _ string, apply func() error) error {
			b.setFault(nil)
			late = apply
			return fault(lockfile.Unknown)
		})
		id := b.acquire(lockfile.Forever)
		time.Sleep(1000 * time.Hour)
		if err := b.unlock(lockfile.UnlockOptions{}); !errors.Is(err, lockfile.ErrInvalid) || b.status().State != lockfile.Held {
			b.Errorf("unlock without Now: %v", err)
		}
		b.must(b.lock().Release(b.Context(), id))
		b.must(late())
		b.must(b.run(waiting(63*time.Second), succeed))
	})
}

func TestStepKeepsTheLockAndExcludesOtherSteps(t *testing.T) {
	onBench(t, func(b *bench) {
		step := lockfile.RunOptions{ID: b.acquire(5 * time.Minute)}
		done := b.start(step, lasting(time.Hour, nil))
		time.Sleep(30 * time.Minute)
		_ = want[*lockfile.BusyError](b, b.run(step, fail))
		b.must(<-done)
		if s := b.status(); s.Holder.ID != step.ID || s.ExpiresIn != 5*time.Minute {
			b.Errorf("after the step: %v", s)
		}

		// A step that died is out of the way after its own lease, extensions or not.
		_ = b.run(step, die)
		for range 7 {
			time.Sleep(10 * time.Second)
			_, err := b.extend(step.ID, 0)
			b.must(err)
		}
		b.must(b.run(step, succeed))
	})
}

func TestReleaseWaitsForAStep(t *testing.T) {
	onBench(t, func(b *bench) {
		id, stopped := b.acquire(lockfile.Forever), false
		done := b.start(lockfile.RunOptions{ID: id}, func(ctx context.Context, _ *lockfile.Lease) error {
			<-ctx.Done()
			time.Sleep(9 * time.Second)
			stopped = true
			return nil
		})
		successor := b.start(waiting(time.Hour), func(context.Context, *lockfile.Lease) error {
			if !stopped {
				return errors.New("overlap")
			}
			return nil
		})
		b.must(b.lock().Release(b.Context(), id))
		_ = want[*lockfile.LostError](b, <-done)
		b.must(<-successor)

		id = b.acquire(lockfile.Forever)
		_ = b.run(lockfile.RunOptions{ID: id}, die)
		b.began = time.Now()
		b.must(b.lock().Release(b.Context(), id))
		if b.elapsed() < time.Minute || b.elapsed() > 64*time.Second || b.body() != "" {
			b.Errorf("released after %s, leaving %q", b.elapsed(), b.body())
		}
	})
}

func TestUnlock(t *testing.T) {
	onBench(t, func(b *bench) {
		done := b.start(plain, lasting(time.Hour, nil))
		_ = want[*lockfile.LostError](b, b.unlock(lockfile.UnlockOptions{ID: "another"}))
		b.must(b.unlock(lockfile.UnlockOptions{}))
		if lost := want[*lockfile.LostError](b, <-done); lost.Status.State != lockfile.Revoked || b.elapsed() > 21*time.Second || b.body() != "" {
			b.Errorf("after %s: %v, leaving %q", b.elapsed(), lost, b.body())
		}

		b.began = time.Now()
		_ = b.run(plain, die)
		time.Sleep(30 * time.Second)
		b.must(b.unlock(lockfile.UnlockOptions{}))
		if b.elapsed() < 61*time.Second || b.elapsed() > 65*time.Second || b.body() != "" {
			b.Errorf("a dead holder's lock was freed after %s, leaving %q", b.elapsed(), b.body())
		}
	})
}

// TestUnlockRaces puts a rival's whole operation before each request of unlock.
func TestUnlockRaces(t *testing.T) {
	rivals := map[string]func(b *bench, id string) (successor string){
		"release": func(b *bench, id string) string { _ = b.lock().Release(b.Context(), id); return "" },
		"extend":  func(b *bench, id string) string { _, _ = b.extend(id, time.Minute); return "" },
		"takeover": func(b *bench, _ string) string {
			time.Sleep(6 * time.Second)
			return b.acquire(time.Hour)
		},
		"new holder": func(b *bench, id string) string {
			_ = b.lock().Release(b.Context(), id)
			return b.acquire(time.Hour)
		},
	}
	for name, rival := range rivals {
		for turn, raced := 1, true; raced; turn++ {
			onBench(t, func(b *bench) {
				id, successor, requests := b.acquire(3*time.Second), "", 0
				raced = false
				b.setFault(func(_ context.Context, _ string, apply func() error) error {
					if requests++; requests == turn+1 {
						b.setFault(nil)
						raced, successor = true, rival(b, id)
					}
					return apply()
				})
				b.must(b.unlock(lockfile.UnlockOptions{}))
				b.setFault(nil)
				if s := b.status(); successor == "" && s.State != lockfile.Free || successor != "" && (s.State != lockfile.Held || s.Holder.ID != successor) {
					b.Errorf("%s before request %d: %v", name, turn+1, s)
				}
				if name == "extend" && turn == 1 && b.elapsed() < time.Minute {
					b.Errorf("unlock cut an extended lease to %s", b.elapsed())
				}
			})
		}
	}
}

func TestFenceRisesWhateverHappens(t *testing.T) {
	onBench(t, func(b *bench) {
		var fences []uint64
		noting := func(work job) job {
			return func(ctx context.Context, lease *lockfile.Lease) error {
				fences = append(fences, lease.Fence())
				return work(ctx, lease)
			}
		}
		b.must(b.run(plain, noting(succeed)))
		_ = b.run(kept, noting(die))
		_ = b.run(waiting(time.Hour), noting(func(context.Context, *lockfile.Lease) error {
			if last := b.status().LastRun; last.Outcome != lockfile.Failed || last.ExitCode != nil {
				b.Errorf("the dead holder's run: %+v", last)
			}
			return errJob
		}))
		done := b.start(plain, noting(lasting(time.Hour, nil)))
		b.must(b.unlock(lockfile.UnlockOptions{Now: true}))
		b.must(b.run(plain, noting(succeed)))
		_ = want[*lockfile.LostError](b, <-done)
		b.must(b.lock().Release(b.Context(), b.acquire(0)))
		b.must(b.run(plain, noting(succeed)))
		_, err := b.lock().Destroy(b.Context(), lockfile.DestroyOptions{})
		b.must(err)
		b.must(b.run(kept, noting(succeed)))
		if want := []uint64{0, 1, 2, 3, 4, 6, 1}; !slices.Equal(fences, want) {
			b.Errorf("fences %v; want %v", fences, want)
		}
	})
}

func TestReleaseWhereDeleteIsUnconditional(t *testing.T) {
	for kind, state := range map[lockfile.Fault]lockfile.State{
		lockfile.Unknown: lockfile.Closing, lockfile.Unreachable: lockfile.Free, lockfile.Denied: lockfile.Free,
	} {
		onBench(t, func(b *bench) {
			b.store = withTraits{b.mem, lockfile.Traits{Delete: lockfile.DeleteAfterClosing}}
			b.must(b.run(plain, succeed))
			b.wantRequests("Create Replace Delete")

			b.setFault(func(_ context.Context, method string, apply func() error) error {
				if method == "Delete" {
					return fault(kind)
				}
				return apply()
			})
			b.must(b.run(plain, succeed))
			if deletes := strings.Count(strings.Join(b.requests, " "), "Delete"); deletes != 1 || b.status().State != state {
				b.Errorf("fault %d: %d deletes, and the lock is %v", kind, deletes, b.status())
			}
			b.setFault(nil)
			b.must(b.run(waiting(80*time.Second), succeed))
			if waited := b.elapsed() > time.Minute; waited != (state == lockfile.Closing) {
				b.Errorf("fault %d: taken after %s", kind, b.elapsed())
			}
		})
	}
}

// careless is a store that ignores one of the two conditions.
type careless struct {
	*storetest.Memory
	onCreate bool
}

func (s careless) overwrite(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	s.Put(key, body)
	object, err := s.Get(ctx, key)
	return object.Receipt, err
}

func (s careless) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	if s.onCreate {
		return s.overwrite(ctx, key, body)
	}
	return s.Memory.Create(ctx, key, body)
}

func (s careless) Replace(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	if !s.onCreate {
		return s.overwrite(ctx, key, body)
	}
	return s.Memory.Replace(ctx, key, body, version)
}

func TestUnprovenStoreThatIgnoresAConditionCannotLock(t *testing.T) {
	for _, onCreate := range []bool{true, false} {
		onBench(t, func(b *bench) {
			b.store = withTraits{careless{b.mem, onCreate}, lockfile.Traits{Unproven: "https://s3.example"}}
			if err := want[*lockfile.StoreError](b, b.run(waiting(time.Hour), fail)); err.Fault != lockfile.Unusable || b.body() != "" {
				b.Errorf("%v, leaving %q", err, b.body())
			}
			b.mem.Put(key, []byte("a backup"))
			_ = want[*lockfile.ForeignError](b, b.run(plain, fail))
		})
	}
}

func TestListReadsConcurrentlyAndPassesOverLargeObjects(t *testing.T) {
	onBench(t, func(b *bench) {
		for i := range 320 {
			b.mem.Put(fmt.Sprintf("team/lock-%03d", i), goldenRecords(b)["format1-held.json"])
		}
		b.mem.Put("team/big", make([]byte, 1<<20))
		b.mem.Put("team/notes", []byte("hello"))
		b.mem.Put("teammate/lock", goldenRecords(b)["format1-held.json"])
		b.setFault(func(_ context.Context, _ string, apply func() error) error { time.Sleep(time.Second); return apply() })
		locks, err := lockfile.List(b.Context(), b.store, "", lockfile.WithNamespace("team"), lockfile.WithClocks(b.elapsed, time.Now))
		b.must(err)
		if len(locks) != 321 || locks[0].Lock != "mem://test/team/lock-000" || locks[320].State != lockfile.Foreign || b.elapsed() > 15*time.Second {
			b.Errorf("%d locks after %s", len(locks), b.elapsed())
		}
		b.wantRequests("List" + strings.Repeat(" Get", 321))

		b.setFault(func(_ context.Context, method string, apply func() error) error {
			if method == "Get" {
				return fault(lockfile.Unknown)
			}
			return apply()
		})
		_, err = lockfile.List(b.Context(), b.store, "", lockfile.WithClocks(b.elapsed, time.Now))
		_ = want[*lockfile.StoreError](b, err)
	})
}

func BenchmarkList(b *testing.B) {
	body := goldenRecords(b)["format1-held.json"]
	for _, n := range []int{1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			store := &storetest.Memory{}
			for i := range n {
				store.Put(fmt.Sprint("lock-", i), body)
			}
			b.ReportAllocs()
			for b.Loop() {
				if locks, err := lockfile.List(b.Context(), store, ""); len(locks) != n {
					b.Fatal(len(locks), err)
				}
			}
		})
	}
}

func TestWorkThatCannotBeStoppedKeepsARevokedLock(t *testing.T) {
	onBench(t, func(b *bench) {
		b.start(plain, func(ctx context.Context, _ *lockfile.Lease) error {
			<-ctx.Done()
			return errors.Join(ctx.Err(), lockfile.ErrStillRunning)
		})
		if b.must(b.unlock(lockfile.UnlockOptions{})); b.elapsed() < time.Minute {
			b.Errorf("freed after %s", b.elapsed())
		}
	})
}

func TestForeverThatIsInDoubtGivesItsID(t *testing.T) {
	onBench(t, func(b *bench) {
		b.setFault(func(_ context.Context, method string, apply func() error) error {
			if err := apply(); method != "Replace" {
				return err
			}
			b.setFault(failWith(lockfile.Unreachable))
			return fault(lockfile.Unknown)
		})
		_, err := b.lock().Acquire(b.Context(), lockfile.Options{TTL: lockfile.Forever})
		b.setFault(nil)
		if hint := want[*lockfile.StoreError](b, err).Hint; !strings.Contains(hint, b.status().Holder.ID) {
			b.Errorf("%v: %s", err, hint)
		}
	})
}

func TestCancellationLeavesNoLockHeldOrClosing(t *testing.T) {
	onBench(t, func(b *bench) {
		b.store = withTraits{b.mem, lockfile.Traits{Delete: lockfile.DeleteAfterClosing}}
		ctx, cancel := context.WithCancel(b.Context())
		b.acquire(0)
		b.setFault(func(ctx context.Context, method string, apply func() error) error {
			if err := apply(); method != "Replace" {
				return err
			}
			cancel()
			return ctx.Err()
		})
		_, err := b.lock().Unlock(ctx, lockfile.UnlockOptions{Now: true})
		b.must(err)
		b.setFault(nil)
		b.must(b.lock().Release(ctx, b.acquire(0)))
		if b.body() != "" {
			b.Errorf("left %s", b.body())
		}
	})
}

func TestDestroyWhoseReplyIsLostSparesTheNextLock(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(kept, succeed))
		b.setFault(func(_ context.Context, method string, apply func() error) error {
			if err := apply(); method != "Delete" {
				return err
			}
			b.setFault(nil)
			b.must(b.run(once, succeed))
			return fault(lockfile.Unknown)
		})
		_, err := b.lock().Destroy(b.Context(), lockfile.DestroyOptions{Held: true})
		_ = want[*lockfile.StoreError](b, err)
		_ = want[*lockfile.SkippedError](b, b.run(once, fail))
	})
}
