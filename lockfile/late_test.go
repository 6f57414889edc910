package lockfile_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
)

// A storeCall is a request that a test has intercepted. send applies it.
type storeCall struct {
	method, key, body string
	send              func(context.Context) error
}

// intercepted is a store whose requests go through a function of the test's.
type intercepted struct {
	lockfile.Store
	on func(context.Context, storeCall) error
}

func (s intercepted) Get(ctx context.Context, key string) (o lockfile.Object, err error) {
	err = s.on(ctx, storeCall{"Get", key, "", func(ctx context.Context) (err error) { o, err = s.Store.Get(ctx, key); return err }})
	return o, err
}

func (s intercepted) Create(ctx context.Context, key string, body []byte) (r lockfile.Receipt, err error) {
	err = s.on(ctx, storeCall{"Create", key, string(body), func(ctx context.Context) (err error) { r, err = s.Store.Create(ctx, key, body); return err }})
	return r, err
}

func (s intercepted) Replace(ctx context.Context, key string, body []byte, v lockfile.Version) (r lockfile.Receipt, err error) {
	err = s.on(ctx, storeCall{"Replace", key, string(body), func(ctx context.Context) (err error) { r, err = s.Store.Replace(ctx, key, body, v); return err }})
	return r, err
}

func (s intercepted) Delete(ctx context.Context, key string, v lockfile.Version, signedAt time.Time) error {
	return s.on(ctx, storeCall{"Delete", key, "", func(ctx context.Context) error { return s.Store.Delete(ctx, key, v, signedAt) }})
}

// through returns a lock whose requests go through on.
func (b *bench) through(name string, on func(context.Context, storeCall) error) *lockfile.Lock {
	lock, err := lockfile.New(intercepted{b.mem, on}, name, lockfile.WithClocks(b.elapsed, time.Now))
	b.must(err)
	return lock
}

func (b *bench) onceADay() lockfile.RunOptions {
	every, err := schedule.Every(24 * time.Hour)
	b.must(err)
	return patient(lockfile.RunOptions{Schedule: every})
}

// putDeadWaiter puts a waiter in the queue who will never take its turn.
func (b *bench) putDeadWaiter(want string) {
	b.mem.Put(key+".cloudlock-queue", []byte(`{"cloudlock_queue":1,"write":"x","wants":[`+want+`],"waiters":[{"id":"dddddddddd0","at":1}]}`))
}

func TestLateGivingBackOfASlotCannotFreeItUnderAJob(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(inSlots(1), succeed))
		b.start(plain, lasting(2*time.Second, nil))
		var late storeCall
		lease, err := b.through(key, func(ctx context.Context, r storeCall) error {
			if r.method == "Delete" && strings.Contains(r.key, "slot") && b.elapsed() < 5*time.Second {
				late = r
				return hang(ctx, "", nil)
			}
			return r.send(ctx)
		}).Hold(b.Context(), patient(inSlots(1)))
		b.must(err)
		defer func() { b.must(lease.Release(nil)) }()
		if late.send(b.Context()) == nil {
			b.Error("the delete has landed")
		}
		_ = want[*lockfile.BusyError](b, b.run(plain, fail))
	})
}

// A slot's caller stalls until an exclusive one has freed its slot and taken the lock.
// Then its create arrives a second time, so the slot looks as if it had never been lost.
func TestRepeatedCreateOfASlotDoesNotHideALapse(t *testing.T) {
	for name, stallsAt := range map[string]func(storeCall) bool{
		"after reading the main object": func(r storeCall) bool { return r.method == "Get" && r.key == key },
		"before confirming its slot":    func(r storeCall) bool { return r.method == "Replace" && r.key != key },
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				b.must(b.run(inSlots(1), succeed))
				var create storeCall
				stall := sync.OnceFunc(func() {
					time.Sleep(6 * time.Second)
					b.acquire(time.Hour)
					_ = want[*lockfile.BusyError](b, b.run(inSlots(1), succeed)) // giving the slot back deletes it
					b.must(create.send(b.Context()))
				})
				_, err := b.through(key, func(ctx context.Context, r storeCall) error {
					switch {
					case r.method == "Create":
						create = r
					case stallsAt(r) && r.method == "Get":
						defer stall()
					case stallsAt(r):
						stall()
					}
					return r.send(ctx)
				}).Acquire(b.Context(), lockfile.Options{Slots: 1, TTL: 3 * time.Second})
				if !errors.Is(err, lockfile.ErrBusy) && !errors.Is(err, lockfile.ErrLost) {
					b.Errorf("beside an exclusive holder, the slot's caller got %v", err)
				}
			})
		})
	}
}

func TestCallerNeverSkipsBecauseOfItsOwnClaim(t *testing.T) {
	t.Run("outage", func(t *testing.T) {
		onBench(t, func(b *bench) {
			var mu sync.Mutex
			var downUntil time.Duration
			on := func(ctx context.Context, r storeCall) error {
				mu.Lock()
				defer mu.Unlock()
				if b.elapsed() < downUntil {
					return fault(lockfile.Unknown)
				}
				if downUntil == 0 && strings.Contains(r.body, `"periods"`) {
					downUntil = b.elapsed() + 25*time.Second
				}
				return r.send(ctx)
			}
			requests := []lockfile.Request{{Lock: b.through(key, on), Options: b.onceADay()}, {Lock: b.through("a", on), Options: b.onceADay()}}
			_ = want[*lockfile.StoreError](b, lockfile.RunAll(b.Context(), requests, fail))
		})
	})
	t.Run("stall", func(t *testing.T) {
		onBench(t, func(b *bench) {
			var stall sync.Once
			err := b.through(key, func(ctx context.Context, r storeCall) error {
				err := r.send(ctx)
				if strings.Contains(r.body, `"periods"`) {
					stall.Do(func() {
						time.Sleep(70 * time.Second)
						b.must(b.run(plain, succeed))
					})
				}
				return err
			}).Run(b.Context(), b.onceADay(), fail)
			_ = want[*lockfile.LostError](b, err)
		})
	})
}

func TestDamagedSlotDoesNotLetDestroyWaiveExclusion(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(inSlots(2), succeed))
		b.mem.Put(key+".cloudlock-slot-1", []byte(`{"cloudlock":1,"sta`))
		_, err := b.lock().Destroy(b.Context(), lockfile.DestroyOptions{Foreign: true})
		_ = want[*lockfile.ForeignError](b, err)
		_, err = b.lock().Destroy(b.Context(), lockfile.DestroyOptions{Foreign: true, Held: true})
		if err != nil || b.objects() != "" {
			b.Error(err, b.objects())
		}
	})
}

func TestShortWaitOutlastsADeadWaiter(t *testing.T) {
	for _, wait := range []time.Duration{time.Second / 2, 7 * time.Second} {
		onBench(t, func(b *bench) {
			b.start(plain, lasting(wait/7, nil))
			b.putDeadWaiter(`{}`)
			b.must(b.run(waiting(wait), succeed))
		})
	}
}

func TestCallersWhoDoNotWaitCannotHideADeadWaiter(t *testing.T) {
	onBench(t, func(b *bench) {
		ctx, cancel := context.WithCancel(b.Context())
		defer cancel()
		b.running.Go(func() {
			for ctx.Err() == nil {
				_ = b.lock().Run(ctx, inSlots(1), lasting(30*time.Second, nil))
				time.Sleep(time.Second / 2)
			}
		})
		time.Sleep(time.Second)
		b.putDeadWaiter(`{"count":1}`)
		b.must(b.run(waiting(3*time.Minute), succeed))
	})
}

func TestPauseCountsAsItStandsWhenTheLastLockComes(t *testing.T) {
	for _, resumed := range []bool{false, true} {
		onBench(t, func(b *bench) {
			blocker, err := b.lockNamed("z").Hold(b.Context(), plain)
			b.must(err)
			done := b.both(b.onceADay(), b.lockNamed("z"), succeed)
			_, err = b.lock().Pause(b.Context(), time.Hour, "")
			b.must(err)
			if time.Sleep(24 * time.Second); resumed {
				_, err = b.lock().Resume(b.Context())
				b.must(err)
			}
			b.must(blocker.Release(nil))
			if err := <-done; resumed && err != nil || !resumed && !errors.Is(err, lockfile.ErrSkipped) {
				b.Errorf("resumed: %t; got %v", resumed, err)
			}
		})
	}
}

func TestPauseNeitherShortensNorLengthensAnAcquiredLease(t *testing.T) {
	onBench(t, func(b *bench) {
		b.mem.Put(key, []byte(`{"cloudlock":1,"state":"held","ttl":"15m0s","holder":{"id":"abc","kind":"acquire"}}`))
		time.Sleep(14 * time.Minute)
		s, err := b.lock().Pause(b.Context(), time.Hour, "")
		if err != nil || s.ExpiresIn != time.Minute {
			b.Error(s, err, b.body())
		}
		if s, err := b.lock().Extend(b.Context(), "abc", 0); err != nil || s.ExpiresIn != 15*time.Minute {
			b.Error(s, err)
		}
	})
}

func TestCallerWhoLosesEveryRaceIsBusy(t *testing.T) {
	onBench(t, func(b *bench) {
		var rival *lockfile.Lease
		err := b.through(key, func(ctx context.Context, r storeCall) error {
			if r.method == "Create" {
				rival = b.hold(plain)
			}
			err := r.send(ctx)
			if r.method == "Create" {
				if time.Sleep(7 * time.Second); b.elapsed() < 12*time.Second {
					b.must(rival.Release(nil))
				}
			}
			return err
		}).Run(b.Context(), plain, fail)
		_ = want[*lockfile.BusyError](b, err)
	})
}
