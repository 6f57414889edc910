package lockfile_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

const day = 24 * time.Hour

// sleepUnderAgeRule lets time pass in a bucket that deletes what is a day old.
func (b *bench) sleepUnderAgeRule(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(10 * time.Minute) {
		for entry, err := range b.mem.List(b.Context(), "") {
			b.must(err)
			if o, err := b.mem.Get(b.Context(), entry.Key); err == nil && o.Date.Sub(o.Modified) >= day {
				b.mem.Put(entry.Key, nil)
			}
		}
	}
}

func TestAgeRuleNeverHidesAReaderFromAWriter(t *testing.T) {
	reading := func(ttl time.Duration) lockfile.Options { return lockfile.Options{Shared: true, TTL: ttl} }
	hold := func(b *bench, ttl time.Duration) *lockfile.Lease {
		lock, err := lockfile.New(b.store, key, lockfile.WithSimulatedHost(b.elapsed, time.Now, func() float64 { return 0 }))
		b.must(err)
		lease, err := lock.Hold(b.Context(), lockfile.RunOptions{Options: reading(ttl)})
		b.must(err)
		b.Cleanup(func() { b.must(lease.Release(nil)) })
		return lease
	}
	acquire := func(b *bench, ttl time.Duration) string {
		s, err := b.lock().Acquire(b.Context(), reading(ttl))
		b.must(err)
		return s.Holder.ID
	}
	for name, read := range map[string]func(*bench){
		"short runs": func(b *bench) {
			for range 4 {
				b.must(b.run(shared, succeed))
				b.sleepUnderAgeRule(3 * time.Hour)
			}
			acquire(b, 3*time.Hour)
			b.sleepUnderAgeRule(2 * time.Hour)
		},
		"a long run":    func(b *bench) { hold(b, time.Hour); b.sleepUnderAgeRule(3 * day) },
		"a long lease":  func(b *bench) { hold(b, 7*day); b.sleepUnderAgeRule(3 * day) },
		"a fixed lease": func(b *bench) { acquire(b, 23*time.Hour); b.sleepUnderAgeRule(22 * time.Hour) },
		"survivors of a long lease": func(b *bench) {
			hold(b, 7*day).Outlast("dump (7)", func(func(string)) { b.sleepUnderAgeRule(2 * day) })
		},
		"survivors of an acquired one": func(b *bench) {
			id := acquire(b, time.Hour)
			ctx, cancel := context.WithCancel(b.Context())
			defer cancel()
			b.running.Go(func() { b.must(b.lock().Outlast(ctx, id, 7*day, "dump (7)")) })
			b.sleepUnderAgeRule(2 * day)
		},
		"extensions": func(b *bench) {
			id := acquire(b, 5*time.Hour)
			for range 18 {
				b.sleepUnderAgeRule(4 * time.Hour)
				_, err := b.lock().Extend(b.Context(), id, 0)
				b.must(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				b.must(b.run(shared, succeed))
				b.sleepUnderAgeRule(11 * time.Hour)
				read(b)
				if err := b.run(plain, succeed); !errors.Is(err, lockfile.ErrBusy) {
					b.Errorf("beside a reader, a writer got %v", err)
				}
			})
		})
	}
}

// Nothing renews a fixed lease, so the call that grants it has the only chance to rewrite
// the main object.
func TestFixedLeaseInASlotIsNotGrantedUntilTheMainObjectWillOutlastIt(t *testing.T) {
	const long = 20 * time.Hour
	for name, grant := range map[string]func(*bench, *lockfile.Lock) error{
		"acquire": func(b *bench, lock *lockfile.Lock) error {
			_, err := lock.Acquire(b.Context(), lockfile.Options{Shared: true, TTL: long})
			return err
		},
		"extend": func(b *bench, lock *lockfile.Lock) error {
			s, err := b.lock().Acquire(b.Context(), shared.Options)
			b.must(err)
			_, err = lock.Extend(b.Context(), s.Holder.ID, long)
			return err
		},
	} {
		for _, outage := range []time.Duration{time.Second, time.Hour} {
			t.Run(name+" "+outage.String(), func(t *testing.T) {
				onBench(t, func(b *bench) {
					b.must(b.run(shared, succeed))
					b.sleepUnderAgeRule(11 * time.Hour)
					end := time.Now().Add(outage)
					err := grant(b, b.through(key, func(ctx context.Context, r storeCall) error {
						if r.key == key && r.method != "Get" && time.Now().Before(end) {
							return fault(lockfile.Unknown)
						}
						return r.send(ctx)
					}))
					if outage == time.Hour {
						_ = want[*lockfile.StoreError](b, err)
						return
					}
					b.must(err)
					b.sleepUnderAgeRule(long - time.Hour)
					if err := b.run(plain, succeed); !errors.Is(err, lockfile.ErrBusy) {
						b.Errorf("beside a reader, a writer got %v", err)
					}
				})
			})
		}
	}
}

func TestSlotHolderRewritesNoMainObjectThatIsAnothers(t *testing.T) {
	for name, body := range map[string]string{
		"a waiting writer": `{"cloudlock":2,"state":"held","ttl":"48h0m0s","slots":{"shared":4},"writer":"w","seq":9,` +
			`"holder":{"id":"somebody","acquired_at":"2000-01-01T00:00:00Z","kind":"run","pending":true}}`,
		"a newer format": `{"cloudlock":99}`,
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				reader := b.hold(lockfile.RunOptions{Options: lockfile.Options{Shared: true, TTL: day}})
				b.mem.Put(key, []byte(body))
				time.Sleep(13 * time.Hour)
				if b.must(reader.Release(nil)); b.body() != body {
					b.Error(b.body())
				}
			})
		})
	}
}

func TestSlotIsNotGrantedUnderAMainObjectThatIsAboutToGo(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(shared, succeed))
		time.Sleep(day - time.Minute)
		b.hold(lockfile.RunOptions{Options: lockfile.Options{Shared: true, TTL: 3 * time.Hour}})
		b.sleepUnderAgeRule(30 * time.Minute)
		if err := b.run(plain, succeed); !errors.Is(err, lockfile.ErrBusy) {
			b.Errorf("beside a reader, a writer got %v", err)
		}
	})
}
