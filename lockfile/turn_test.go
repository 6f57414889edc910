package lockfile_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
)

func TestExclusiveWaiterLetsTheOneAheadFinishTakingItsSlot(t *testing.T) {
	onBench(t, func(b *bench) {
		holder := b.hold(plain)
		started := make(chan string, 2)
		signing := func(name string) job {
			return func(context.Context, *lockfile.Lease) error { started <- name; return nil }
		}
		first := b.start(patient(inSlots(1)), signing("slot"))
		time.Sleep(time.Second)
		second := b.start(patient(plain), signing("exclusive"))
		time.Sleep(time.Second)

		b.setFault(func(_ context.Context, method string, apply func() error) error {
			if method == "Create" {
				defer time.Sleep(3 * time.Second) // the slot is taken, and the main object not yet read
			}
			return apply()
		})
		b.must(holder.Release(nil))
		b.must(<-first)
		b.must(<-second)
		if name := <-started; name != "slot" {
			b.Errorf("the %s waiter went first", name)
		}
	})
}

func TestLeavingWaiterDeletesNoQueueThatOthersHaveJoined(t *testing.T) {
	onBench(t, func(b *bench) {
		b.store = carelessDeleter{b.mem}
		b.hold(plain)
		ctx, giveUp := context.WithCancel(b.Context())
		b.running.Go(func() { _ = b.lock().Run(ctx, patient(plain), fail) })
		time.Sleep(time.Minute)
		b.start(waiting(time.Minute), fail)
		giveUp()
		synctest.Wait()
		if waiters := b.status().Waiters(); len(waiters) != 1 {
			b.Errorf("%d wait; want the one who came second", len(waiters))
		}
		time.Sleep(time.Minute)
	})
}

// A carelessDeleter ignores the condition on a delete.
type carelessDeleter struct{ *storetest.Memory }

func (carelessDeleter) Traits() lockfile.Traits {
	return lockfile.Traits{URL: "mem://test", Delete: lockfile.DeleteRarely}
}

func (s carelessDeleter) Delete(_ context.Context, key string, _ lockfile.Version, _ time.Time) error {
	s.Put(key, nil)
	return nil
}

func TestLateWithdrawalOfASequenceForgetsNoJobThatRanMeanwhile(t *testing.T) {
	for _, ran := range []uint64{16, 15} {
		onBench(t, func(b *bench) {
			build := func(n uint64, again bool) lockfile.RunOptions {
				return lockfile.RunOptions{Options: lockfile.Options{Sequence: &n}, Again: again}
			}
			b.must(b.run(build(10, false), succeed))
			var stall sync.Once
			err := b.through(key, func(ctx context.Context, r storeCall) error {
				err := r.send(ctx)
				if r.method == "Replace" {
					stall.Do(func() {
						time.Sleep(2 * time.Minute)
						b.must(b.run(build(ran, ran < 16), succeed))
						err = fault(lockfile.Unknown)
					})
				}
				return err
			}).Run(b.Context(), build(16, false), fail)
			_ = want[*lockfile.StoreError](b, err)
			if err := b.run(build(ran-1, false), succeed); !errors.Is(err, lockfile.ErrSkipped) {
				b.Errorf("%d after %d gives %v", ran-1, ran, err)
			}
		})
	}
}

// The second has last seen the whole lock shut, and the first gives no sign in the queue.
func TestSecondWaiterForOneSlotNoticesThatTheLockHasOpened(t *testing.T) {
	for name, shut := range map[string]func(*bench, time.Duration){
		"held":   func(b *bench, d time.Duration) { b.start(plain, lasting(d, nil)) },
		"paused": func(b *bench, d time.Duration) { b.pause(d) },
	} {
		for _, d := range []time.Duration{10 * time.Second, 40 * time.Second, 50 * time.Second} {
			onBench(t, func(b *bench) {
				shut(b, d)
				b.start(patient(fromPool("blue")), lasting(time.Second, nil))
				time.Sleep(time.Second)
				b.must(b.run(patient(fromPool("blue")), succeed))
				b.wantElapsed(name+": the second is served", d, d+7*time.Second)
			})
		}
	}
}

// Once the head of the line has given up, the next who wants the whole lock has to beat.
func TestWaiterKeepsItsPlaceWhenTheFirstOfItsGroupGivesUp(t *testing.T) {
	for _, held := range []time.Duration{22 * time.Second, 25 * time.Second, 28 * time.Second} {
		onBench(t, func(b *bench) {
			b.start(plain, lasting(held, nil))
			served := make(chan int, 4)
			arrivals := []time.Duration{0, time.Second, 2 * time.Second, 12 * time.Second}
			for i, options := range []lockfile.RunOptions{waiting(10 * time.Second), patient(inSlots(2)), patient(plain), patient(plain)} {
				b.sleepUntil(arrivals[i])
				b.start(options, func(context.Context, *lockfile.Lease) error { served <- i; return nil })
			}
			b.sleepUntil(held - time.Second)
			if waiters := b.status().Waiters(); len(waiters) != 3 {
				b.Errorf("after %s, %d of 3 are in the queue", b.elapsed(), len(waiters))
			}
			if order := []int{<-served, <-served, <-served}; !slices.IsSorted(order) {
				b.Errorf("they are served in the order %v", order)
			}
		})
	}
}
