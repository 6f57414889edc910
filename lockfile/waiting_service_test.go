package lockfile_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// This file has the queue meet slots that are out of service, and a store that is.

func (b *bench) pauseSlots(names ...string) {
	b.Helper()
	for _, name := range names {
		_, err := b.lock().PauseSlot(b.Context(), name, day, "")
		b.must(err)
	}
}

func TestKilledWaiterForAPausedSlotHoldsUpNoWriter(t *testing.T) {
	for name, want := range map[string]string{"one": `{"pool":["red"]}`, "two": `{"pool":["green","red"]}`} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				b.must(b.run(fromPool("red", "green"), succeed))
				b.pauseSlots("red", "green")
				b.putDeadWaiter(want)
				b.must(b.run(patient(plain), succeed))
				if b.elapsed() > 10*time.Second {
					b.Errorf("the writer waited for %s", b.elapsed())
				}
			})
		})
	}
}

func TestKilledWaiterForADamagedSlotHidesNoDamageFromAWriter(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(fromPool("red"), succeed))
		b.mem.Put(key+".cloudlock-slot-red", []byte{})
		b.putDeadWaiter(`{"pool":["red"]}`)
		_ = want[*lockfile.ForeignError](b, b.run(patient(plain), fail))
	})
}

func TestWaitersWhoseSlotsArePausedLaterHoldUpNoWriter(t *testing.T) {
	for name, pools := range map[string][][]string{
		"the same pool":    {{"red", "green"}, {"red", "green"}},
		"a part of a pool": {{"red", "green"}, {"red"}},
		"pools that cross": {{"red", "green"}, {"green", "blue"}, {"red", "blue"}},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				all := []string{"red", "green", "blue"}
				var holders []*lockfile.Lease
				for _, name := range all {
					holders = append(holders, b.hold(fromPool(name)))
				}
				r := &rota{bench: b}
				for _, pool := range pools {
					r.add("pool", fromPool(pool...))
				}
				writer := b.start(waiting(5*time.Minute), succeed)
				time.Sleep(2 * time.Minute)
				b.pauseSlots(all...)
				for _, holder := range holders {
					b.must(holder.Release(nil))
				}
				idleAt := time.Now()
				if err := <-writer; err != nil || time.Since(idleAt) > 20*time.Second {
					b.Errorf("after %s at an idle lock, the writer got %v", time.Since(idleAt), err)
				}
				for _, name := range all {
					_, err := b.lock().ResumeSlot(b.Context(), name)
					b.must(err)
				}
				for _, result := range r.results {
					b.must(<-result)
				}
			})
		})
	}
}

func TestReaderWhoDoesNotWaitGetsInUntilTheWriterIsFirst(t *testing.T) {
	onBench(t, func(b *bench) {
		r := &rota{bench: b}
		green := b.hold(fromPool("green"))
		r.add("green", fromPool("green"))
		r.add("writer", plain)
		reader := b.hold(shared)
		b.must(green.Release(nil))
		time.Sleep(10 * time.Second)
		if err := b.run(shared, fail); !errors.Is(err, lockfile.ErrBusy) {
			b.Errorf("a reader got %v", err)
		}
		b.must(reader.Release(nil))
		r.wantOrder("green", "writer")
	})
}

func TestKilledWriterWhoseFirstLookAtTheSlotsFailedKeepsReadersOutOnlyBriefly(t *testing.T) {
	onBench(t, func(b *bench) {
		b.hold(shared)
		killedAt := time.Now().Add(10 * time.Second)
		writer := b.through(key, func(ctx context.Context, r storeCall) error {
			if r.key != key && b.elapsed() < time.Second || time.Now().After(killedAt) {
				return fault(lockfile.Unknown)
			}
			return r.send(ctx)
		})
		b.running.Go(func() { _ = writer.Run(b.Context(), waiting(time.Minute), fail) })
		time.Sleep(time.Until(killedAt))
		b.must(b.run(patient(shared), succeed))
		if delay := time.Since(killedAt); delay > 10*time.Second {
			b.Errorf("the reader waited for %s", delay)
		}
	})
}
