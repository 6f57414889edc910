package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var shared = lockfile.RunOptions{Options: lockfile.Options{Shared: true}}

func inSlots(n int) lockfile.RunOptions {
	return lockfile.RunOptions{Options: lockfile.Options{Slots: n}}
}

func fromPool(names ...string) lockfile.RunOptions {
	return lockfile.RunOptions{Options: lockfile.Options{Pool: names}}
}

func patient(o lockfile.RunOptions) lockfile.RunOptions {
	o.Wait = time.Hour
	return o
}

func slotStates(s lockfile.Status) string {
	var states []string
	for _, one := range s.Slots() {
		states = append(states, one.Slot+":"+string(one.State))
	}
	return strings.Join(states, " ")
}

// hold takes the lock until the test releases it, or ends.
func (b *bench) hold(o lockfile.RunOptions) *lockfile.Lease {
	b.Helper()
	lease, err := b.lock().Hold(b.Context(), o)
	b.must(err)
	b.Cleanup(func() { _ = lease.Release(nil) })
	return lease
}

// objects returns the names in the store, without the lock's.
func (b *bench) objects() string {
	var names []string
	for entry, err := range b.mem.List(b.Context(), "") {
		b.must(err)
		names = append(names, strings.Replace(entry.Key, key+".cloudlock-", "", 1))
	}
	return strings.Join(names, " ")
}

func TestHoldRenewsUntilItsRelease(t *testing.T) {
	onBench(t, func(b *bench) {
		lease := b.hold(kept)
		time.Sleep(time.Hour)
		if err := b.run(plain, fail); !errors.Is(err, lockfile.ErrBusy) || lease.Context().Err() != nil {
			b.Fatal(err)
		}
		if first, second := lease.Release(errJob), lease.Release(nil); !errors.Is(first, errJob) || !errors.Is(second, errJob) {
			b.Error(first, second)
		}
		if s := b.status(); s.State != lockfile.Free || s.LastRun.Outcome != lockfile.Failed || s.Key() != key || lease.Context().Err() == nil {
			b.Error(s)
		}
	})
}

func TestSlotsLimitTheirHoldersAndKeepOutAnExclusiveOne(t *testing.T) {
	onBench(t, func(b *bench) {
		var taken []string
		for range 40 {
			taken = append(taken, b.hold(inSlots(40)).Slot())
		}
		if slices.Sort(taken); len(slices.Compact(taken)) != 40 {
			b.Error(taken)
		}
		for _, o := range []lockfile.RunOptions{inSlots(40), inSlots(2), fromPool("7"), plain} {
			if s := want[*lockfile.BusyError](b, b.run(o, fail)).Status; s.State != lockfile.Held || !strings.Contains(s.String(), "slot ") {
				b.Error(s)
			}
		}
		if lease := b.hold(inSlots(41)); lease.Slot() != "41" {
			b.Error(lease.Slot())
		}
		if lease := b.hold(shared); lease.Slot() != "" {
			b.Error(lease.Slot())
		}
	})
}

func TestSharedSlotsAreMadeAsNeededUpToTheLimit(t *testing.T) {
	onBench(t, func(b *bench) {
		for n := 1; n <= 256; n++ {
			b.hold(shared)
			if size, known := map[int]int{4: 4, 5: 16, 17: 64, 65: 256}[n]; known && !strings.Contains(b.body(), fmt.Sprintf(`"shared":%d}`, size)) {
				b.Errorf("with %d holders: %s", n, b.body())
			}
		}
		_ = want[*lockfile.BusyError](b, b.run(shared, fail))
	})
}

func TestRequestsOfAnUncontendedSlotOrWait(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(waiting(time.Hour), succeed))
		b.wantRequests("Get Create Delete")
		b.must(b.run(inSlots(4), succeed))
		b.wantRequests("Create Get Create Delete")
		b.must(b.run(inSlots(4), succeed))
		b.wantRequests("Create Get Delete")
		b.must(b.run(patient(inSlots(4)), succeed))
		b.wantRequests("Get Create Get Delete")
	})
}

func TestWriterWaitsForPresentReadersAndLetsNoNewOneIn(t *testing.T) {
	onBench(t, func(b *bench) {
		reader := b.hold(shared)
		writer := b.start(patient(kept), func(context.Context, *lockfile.Lease) error { return reader.Context().Err() })
		time.Sleep(10 * time.Minute)
		if s := want[*lockfile.BusyError](b, b.run(shared, fail)).Status; !strings.Contains(s.Detail, "has not started") {
			b.Error(s)
		}
		b.must(reader.Release(nil))
		if err := <-writer; !errors.Is(err, context.Canceled) {
			b.Errorf("the writer ran beside the reader: %v", err)
		}
		if run := b.status().LastRun; run.EndedAt.Sub(run.StartedAt) > 3*time.Second {
			b.Errorf("the wait counts as part of the run: %+v", run)
		}
		b.must(b.run(shared, succeed))
	})
}

func TestNeitherSideCanReviveALeaseThatTheOtherHasPassed(t *testing.T) {
	for name, sides := range map[string][2]lockfile.RunOptions{"slot": {inSlots(1), plain}, "whole": {plain, inSlots(1)}} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				b.must(b.run(inSlots(1), succeed))
				s, err := b.lock().Acquire(b.Context(), sides[0].Options)
				b.must(err)
				time.Sleep(time.Hour)
				b.hold(sides[1])
				if _, err := b.lock().Extend(b.Context(), s.Holder.ID, 0); !errors.Is(err, lockfile.ErrLost) {
					b.Error(err)
				}
			})
		})
	}
}

func TestAcquiredSlotIsFoundByItsID(t *testing.T) {
	onBench(t, func(b *bench) {
		b.hold(fromPool("a"))
		s, err := b.lock().Acquire(b.Context(), fromPool("a", "b").Options)
		b.must(err)
		if s.Slot != "b" || s.ExpiresIn != 15*time.Minute || s.Lock != b.lock().URL() {
			b.Fatalf("%+v", s)
		}
		id := s.Holder.ID
		if s, err = b.lock().Extend(b.Context(), id, time.Hour); err != nil || s.Slot != "b" || s.ExpiresIn != time.Hour {
			b.Error(s, err)
		}
		b.must(b.run(stepOf(id, time.Minute), func(_ context.Context, lease *lockfile.Lease) error {
			if lease.Slot() != "b" {
				return errJob
			}
			return nil
		}))
		b.must(b.lock().Release(b.Context(), id))
		if got := slotStates(b.status()); got != "a:held b:free" {
			b.Error(got)
		}
		_ = want[*lockfile.LostError](b, b.lock().Release(b.Context(), id))
	})
}

func TestUnlockTakesOneSlotOrAll(t *testing.T) {
	onBench(t, func(b *bench) {
		var jobs []<-chan error
		for _, name := range []string{"a", "b", "c"} {
			jobs = append(jobs, b.start(fromPool(name), lasting(time.Hour, nil)))
		}
		if _, err := b.lock().Unlock(b.Context(), lockfile.UnlockOptions{Slot: "d"}); !errors.Is(err, lockfile.ErrInvalid) {
			b.Error(err)
		}
		_, err := b.lock().Unlock(b.Context(), lockfile.UnlockOptions{Slot: "b"})
		b.must(err)
		if got := slotStates(b.status()); got != "a:held b:free c:held" {
			b.Error(got)
		}
		_, err = b.lock().Unlock(b.Context(), lockfile.UnlockOptions{})
		b.must(err)
		for _, job := range jobs {
			_ = want[*lockfile.LostError](b, <-job)
		}
		b.must(b.run(plain, succeed))
	})
}

func TestASlotIsSeenAndUnlockedAfterItsMainObjectWasDeleted(t *testing.T) {
	onBench(t, func(b *bench) {
		_, err := b.lock().Acquire(b.Context(), lockfile.Options{Pool: []string{"a"}, TTL: lockfile.Forever})
		b.must(err)
		main, err := b.mem.Get(b.Context(), b.lock().Key())
		b.must(err)
		b.must(b.mem.Delete(b.Context(), b.lock().Key(), main.Version, time.Time{}))

		patient := fromPool("a")
		patient.Wait = time.Minute
		if got := slotStates(want[*lockfile.BusyError](b, b.run(patient, succeed)).Status); got != "a:held" {
			b.Errorf("a waiter is told of the slots %q", got)
		}
		_, err = b.lock().Unlock(b.Context(), lockfile.UnlockOptions{Slot: "a", Now: true})
		b.must(err)
		b.must(b.run(fromPool("a"), succeed))
	})
}

func TestListAndDestroyTreatSideObjectsAsPartOfTheirLock(t *testing.T) {
	onBench(t, func(b *bench) {
		o := fromPool("a")
		o.Keep = true
		ended := b.hold(o)
		b.must(ended.Release(nil))
		b.must(ended.SaveOutput(b.Context(), []byte("done")))
		holder := b.hold(o)
		ctx, cancel := context.WithCancel(b.Context())
		b.running.Go(func() { _ = b.lock().Run(ctx, patient(o), fail) })
		synctest.Wait()
		_, err := b.lockNamed(key+".cloudlock-slot-z").Acquire(b.Context(), lockfile.Options{})
		b.must(err)

		all, err := lockfile.List(b.Context(), b.store, "")
		if err != nil || len(all) != 2 || slotStates(all[0]) != "a:held" || len(all[0].Waiters()) != 1 || all[0].State != lockfile.Held {
			b.Fatal(all, err)
		}
		_, err = b.lock().Destroy(b.Context(), lockfile.DestroyOptions{})
		_ = want[*lockfile.BusyError](b, err)

		cancel()
		synctest.Wait()
		b.must(holder.Release(nil))
		_, err = b.lock().Pause(b.Context(), time.Hour, "")
		b.must(err)
		_, err = b.lock().Destroy(b.Context(), lockfile.DestroyOptions{})
		if got := b.objects(); err != nil || got != "slot-z" {
			b.Error(got, err)
		}
	})
}

func TestDamagedSlotIsNeverTakenForEmptyOrBusy(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(inSlots(1), succeed))
		b.mem.Put(key+".cloudlock-slot-1", []byte(`{"cloudlock":1,"sta`))
		_ = want[*lockfile.ForeignError](b, b.run(plain, fail))
		_ = want[*lockfile.ForeignError](b, b.run(inSlots(1), fail))
	})
}

func TestBadSlotsChangeNothing(t *testing.T) {
	onBench(t, func(b *bench) {
		periodic, both := inSlots(2), fromPool("a")
		periodic.Schedule, both.Shared = everyMinute, true
		for _, o := range []lockfile.RunOptions{
			inSlots(-1), inSlots(257), fromPool(""), fromPool("a/b"), fromPool("~1"), fromPool("a", "a"), fromPool([]string{}...),
			fromPool(strings.Repeat("x", 41)), periodic, both,
		} {
			if err := b.run(o, fail); !errors.Is(err, lockfile.ErrInvalid) {
				b.Errorf("%+v: %v", o, err)
			}
		}
		b.wantRequests("")
	})
}
