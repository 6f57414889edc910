package lockfile_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A rota starts callers, and records the order in which their jobs begin.
type rota struct {
	*bench
	mu      sync.Mutex
	started []string
	results []<-chan error
}

func (r *rota) job(name string) job {
	return func(context.Context, *lockfile.Lease) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.started = append(r.started, name)
		return nil
	}
}

func (r *rota) add(name string, o lockfile.RunOptions) {
	r.results = append(r.results, r.start(patient(o), r.job(name)))
	time.Sleep(time.Second)
}

func (r *rota) wantOrder(names ...string) {
	r.Helper()
	for _, result := range r.results {
		r.must(<-result)
	}
	if !slices.Equal(r.started, names) {
		r.Errorf("the order is %v; want %v", r.started, names)
	}
}

func TestUnlockOfAStuckReaderLetsTheWaitingWriterGoNext(t *testing.T) {
	for _, now := range []bool{false, true} {
		onBench(t, func(b *bench) {
			r := &rota{bench: b}
			stuck := b.start(shared, lasting(time.Hour, nil))
			r.add("writer", plain)
			r.add("reader", shared)
			b.must(b.unlock(lockfile.UnlockOptions{Now: now}))
			r.wantOrder("writer", "reader")
			_ = want[*lockfile.LostError](b, <-stuck)
		})
	}
}

func TestWriterWhoIsUnlockedBeforeItsJobKeepsWaiting(t *testing.T) {
	for _, now := range []bool{false, true} {
		onBench(t, func(b *bench) {
			r := &rota{bench: b}
			reader := b.hold(shared)
			r.add("first", plain)
			b.must(b.unlock(lockfile.UnlockOptions{ID: b.status().Holder.ID, Now: now}))
			time.Sleep(time.Minute)
			b.must(reader.Release(nil))
			r.wantOrder("first")
		})
	}
}

func TestWriterKeepsItsPlaceThroughAPause(t *testing.T) {
	onBench(t, func(b *bench) {
		r := &rota{bench: b}
		reader := b.hold(shared)
		r.add("first", plain)
		r.add("reader", shared)
		r.add("second", plain)
		_, err := b.lock().Pause(b.Context(), 10*time.Second, "")
		b.must(err)
		b.must(reader.Release(nil))
		r.wantOrder("first", "reader", "second")
	})
}

func TestEveryWaitRidesOutAnOutage(t *testing.T) {
	const page = "<html>Sign in to the proxy</html>"
	for outage, breakStore := range map[string]func(*bench, *pagedStore){
		"403s":   func(b *bench, _ *pagedStore) { b.setFault(failWith(lockfile.Denied)) },
		"a page": func(_ *bench, s *pagedStore) { s.setPage(page) },
	} {
		for caller, start := range map[string]func(*bench) (lockfile.Status, <-chan error){
			"a writer behind a reader": func(b *bench) (lockfile.Status, <-chan error) {
				s, err := b.lock().Acquire(b.Context(), shared.Options)
				b.must(err)
				return s, b.start(patient(plain), succeed)
			},
			"two locks": func(b *bench) (lockfile.Status, <-chan error) {
				s, err := b.lockNamed("z").Acquire(b.Context(), plain.Options)
				b.must(err)
				return s, b.both(patient(plain), b.lockNamed("z"), succeed)
			},
			"a slot": func(b *bench) (lockfile.Status, <-chan error) {
				s, err := b.lock().Acquire(b.Context(), inSlots(1).Options)
				b.must(err)
				return s, b.start(patient(inSlots(1)), succeed)
			},
		} {
			t.Run(caller+" meets "+outage, func(t *testing.T) {
				onBench(t, func(b *bench) {
					store := &pagedStore{Store: b.mem}
					b.store = store
					blocker, done := start(b)
					time.Sleep(5 * time.Second)
					breakStore(b, store)
					time.Sleep(70 * time.Second)
					b.setFault(nil)
					store.setPage("")
					b.must(b.lockNamed(blocker.Key()).Release(b.Context(), blocker.Holder.ID))
					b.must(<-done)
				})
			})
		}
	}
}

// A slot's first holder on a kept lock writes it twice, which a write limit holds up.
func TestAWaiterKeepsASlotWhoseSecondWriteIsThrottled(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(kept, succeed))
		b.store = &oneWriteASecond{Store: b.mem, written: map[string]time.Time{}}
		b.must(b.run(patient(inSlots(1)), func(context.Context, *lockfile.Lease) error {
			if b.elapsed() > 1500*time.Millisecond {
				b.Errorf("two writes took %s", b.elapsed())
			}
			return nil
		}))
	})
}

func TestAWaiterStillRetriesAThrottledWriteAfterAnOutage(t *testing.T) {
	onBench(t, func(b *bench) {
		b.store = &oneWriteASecond{Store: b.mem, written: map[string]time.Time{}}
		blocker, err := b.lock().Acquire(b.Context(), kept.Options)
		b.must(err)
		done := b.start(patient(inSlots(1)), succeed)
		time.Sleep(5 * time.Second)
		b.setFault(failWith(lockfile.Unknown))
		time.Sleep(70 * time.Second)

		b.setFault(nil)
		b.must(b.lock().Release(b.Context(), blocker.Holder.ID))
		b.must(<-done)
	})
}

// The others see the first in its slot, and take it for served, before a pause turns it back.
func TestAWaiterWhoGivesASlotBackKeepsItsPlace(t *testing.T) {
	for range 10 { // those who have forgotten the first would race it
		onBench(t, func(b *bench) {
			r := &rota{bench: b}
			blocker, operator := b.hold(inSlots(1)), b.lock()
			stall := sync.OnceFunc(func() {
				time.Sleep(3 * time.Second)
				if _, err := operator.Pause(b.Context(), 5*time.Second, ""); err != nil {
					b.Error(err)
				}
			})
			var inSlot atomic.Bool
			b.store = intercepted{b.mem, func(ctx context.Context, c storeCall) error {
				if c.method == "Get" && c.key == key && inSlot.Load() {
					stall()
				}
				err := c.send(ctx)
				if c.method == "Create" && err == nil && strings.Contains(c.key, "slot-") {
					inSlot.Store(true)
				}
				return err
			}}
			r.add("first", inSlots(1))
			b.store = b.mem
			r.add("second", inSlots(1))
			r.add("third", inSlots(1))
			b.must(blocker.Release(nil))
			r.wantOrder("first", "second", "third")
		})
	}
}

func TestAWaiterWhosePeriodIsOvertakenHoldsUpNobody(t *testing.T) {
	onBench(t, func(b *bench) {
		hourly := lockfile.RunOptions{Schedule: everyOf(time.Hour), RetryFailed: true}
		_ = b.run(hourly, fail)
		hourly.Wait = time.Hour
		err := b.lockAt(-time.Hour).Run(b.Context(), hourly, succeed)
		if !errors.Is(err, lockfile.ErrBusy) || b.elapsed() > time.Second {
			b.Errorf("a host that is a period behind gets %v after %s", err, b.elapsed())
		}
	})
}

// A pagedStore is behind a proxy that may answer every request with a page of its own.
type pagedStore struct {
	lockfile.Store
	mu   sync.Mutex
	page string
}

func (s *pagedStore) setPage(page string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.page = page
}

func (s *pagedStore) shown() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []byte(s.page)
}

func (s *pagedStore) Get(ctx context.Context, key string) (lockfile.Object, error) {
	if page := s.shown(); len(page) > 0 {
		return lockfile.Object{Body: page, Receipt: lockfile.Receipt{Version: "page", Date: time.Now()}, Modified: time.Now()}, nil
	}
	return s.Store.Get(ctx, key)
}

func (s *pagedStore) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	if len(s.shown()) > 0 {
		return lockfile.Receipt{}, fault(lockfile.Unusable)
	}
	return s.Store.Create(ctx, key, body)
}

func (s *pagedStore) Replace(ctx context.Context, key string, body []byte, v lockfile.Version) (lockfile.Receipt, error) {
	if len(s.shown()) > 0 {
		return lockfile.Receipt{}, fault(lockfile.Unknown)
	}
	return s.Store.Replace(ctx, key, body, v)
}

func TestPausedSlotIsLeftOutOfItsPool(t *testing.T) {
	onBench(t, func(b *bench) {
		both := fromPool("red", "green")
		if _, err := b.lock().PauseSlot(b.Context(), "red", time.Hour, ""); !errors.Is(err, lockfile.ErrInvalid) {
			b.Errorf("a slot that the lock has never had: %v", err)
		}
		running := b.hold(fromPool("red"))
		s, err := b.lock().PauseSlot(b.Context(), "red", 2*time.Hour, "its disk is full")
		if err != nil || s.Slot != "red" || s.Paused == nil {
			b.Fatal(s, err)
		}
		time.Sleep(time.Minute)
		b.must(running.Release(nil))

		for range 20 {
			lease := b.hold(both)
			if b.must(lease.Release(nil)); lease.Slot() != "green" {
				b.Fatal(lease.Slot())
			}
		}
		if err := b.run(fromPool("red"), fail); !errors.Is(err, lockfile.ErrBusy) || !strings.Contains(err.Error(), "its disk is full") {
			b.Error(err)
		}
		if s := b.status(); s.State != lockfile.Free || s.Paused != nil {
			b.Error(s)
		}

		// Those who wait for it keep their order, and hold nobody else up.
		r := &rota{bench: b}
		r.add("first", fromPool("red"))
		r.add("second", fromPool("red"))
		r.add("writer", plain)
		r.add("either", both)
		time.Sleep(time.Minute)
		_, err = b.lock().ResumeSlot(b.Context(), "red")
		b.must(err)
		r.wantOrder("writer", "either", "first", "second")
		if got := b.objects(); got != key {
			b.Error(got)
		}
	})
}

func TestOtherSlotsServeBesideADamagedOne(t *testing.T) {
	const name = "mem://test/job.cloudlock-slot-red"
	for _, body := range []string{"", `{"cloudlock":1,"sta`} {
		onBench(t, func(b *bench) {
			both := fromPool("red", "green")
			b.must(b.run(both, succeed))
			b.mem.Put(key+".cloudlock-slot-red", []byte(body))
			for range 20 {
				b.must(b.run(both, succeed))
			}
			b.wantLogged(name)
			b.start(both, lasting(time.Minute, nil))
			began := time.Now()
			for _, o := range []lockfile.RunOptions{both, patient(fromPool("red")), patient(plain)} {
				if err := want[*lockfile.ForeignError](b, b.run(o, fail)); !strings.Contains(err.Error(), name) || time.Since(began) > time.Second {
					b.Errorf("after %s: %v", time.Since(began), err)
				}
			}
			b.must(b.run(patient(both), succeed))
		})
	}
}

func TestDamagedSideObjectIsNamedAndDestroyedByForce(t *testing.T) {
	for suffix, body := range map[string]string{
		"slot-red": "", "slot-green": `{"cloudlock":1,"sta`, "queue": `{"cloudlock_queue":1,"wri`, "output-failed": "", "output-succeeded": `{"cloudlock_ou`,
	} {
		t.Run(suffix, func(t *testing.T) {
			onBench(t, func(b *bench) {
				o := fromPool("red", "green")
				o.Keep = true
				b.must(b.run(o, succeed))
				b.mem.Put(key+".cloudlock-"+suffix, []byte(body))
				listed, err := lockfile.List(b.Context(), b.store, "")
				if err != nil || len(listed) != 1 {
					b.Fatal(listed, err)
				}
				for _, s := range []lockfile.Status{b.status(), listed[0]} {
					named := s.Damaged
					for _, slot := range s.Slots() {
						if slot.Unreadable {
							named = append(named, slot.Object())
						}
					}
					if !slices.Equal(named, []string{b.lock().URL() + ".cloudlock-" + suffix}) {
						b.Error(named)
					}
				}

				_, _ = b.lock().Destroy(b.Context(), lockfile.DestroyOptions{})
				if !strings.Contains(b.objects(), suffix) {
					b.Error("it was destroyed without force")
				}
				_, err = b.lock().Destroy(b.Context(), lockfile.DestroyOptions{Held: true, Foreign: true})
				if got := b.objects(); err != nil || got != "" {
					b.Error(got, err)
				}
			})
		})
	}
}

func TestQueueInANewerFormatIsNotDamaged(t *testing.T) {
	onBench(t, func(b *bench) {
		b.mem.Put(key+".cloudlock-queue", []byte(`{"cloudlock_queue":2,"waiters":7}`))
		_, err := b.lock().Destroy(b.Context(), lockfile.DestroyOptions{Held: true, Foreign: true})
		if s := b.status(); err != nil || s.Damaged != nil || b.objects() != "queue" {
			b.Error(s.Damaged, b.objects(), err)
		}
	})
}
