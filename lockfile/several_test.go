package lockfile_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func build(n uint64) lockfile.RunOptions {
	return lockfile.RunOptions{Options: lockfile.Options{Sequence: &n}}
}

// both runs a job under the bench's lock and another, in the background.
func (b *bench) both(o lockfile.RunOptions, other *lockfile.Lock, work job) <-chan error {
	done := make(chan error, 1)
	b.running.Go(func() {
		done <- lockfile.RunAll(b.Context(), []lockfile.Request{{Lock: b.lock(), Options: o}, {Lock: other}}, work)
	})
	time.Sleep(time.Second)
	return done
}

// eitherOrder runs a test with a second lock that is taken before the bench's, and after it.
func eitherOrder(t *testing.T, test func(*bench, *lockfile.Lock)) {
	for _, name := range []string{"a", "z"} {
		t.Run(name, func(t *testing.T) { onBench(t, func(b *bench) { test(b, b.lockNamed(name)) }) })
	}
}

func TestFailingToGetOneLockSpendsNoPeriodOfTheOther(t *testing.T) {
	eitherOrder(t, func(b *bench, other *lockfile.Lock) {
		periodic := lockfile.RunOptions{Schedule: everyMinute}
		blocker, err := other.Hold(b.Context(), plain)
		b.must(err)
		_ = want[*lockfile.BusyError](b, <-b.both(periodic, other, fail))
		if s := b.status(); s.State != lockfile.Free || s.LastRun != nil {
			b.Error(s)
		}
		b.must(b.run(periodic, succeed))

		began := time.Now()
		_ = want[*lockfile.SkippedError](b, <-b.both(patient(periodic), other, fail))
		if waited := time.Since(began); waited > time.Second {
			b.Errorf("waited %s with nothing to do", waited)
		}
		b.must(blocker.Release(nil))
	})
}

func TestLosingOneLockStopsTheJobAndFreesBoth(t *testing.T) {
	eitherOrder(t, func(b *bench, other *lockfile.Lock) {
		done := b.both(kept, other, lasting(time.Hour, nil))
		_, err := other.Unlock(b.Context(), lockfile.UnlockOptions{})
		b.must(err)
		if lost := want[*lockfile.LostError](b, <-done); lost.Status.Lock != other.URL() {
			b.Error(lost)
		}
		if s := b.status(); s.State != lockfile.Free || s.LastRun.Outcome != lockfile.Failed {
			b.Error(s)
		}
	})
}

func TestOneLockTwiceIsRefused(t *testing.T) {
	onBench(t, func(b *bench) {
		if err := <-b.both(patient(plain), b.lock(), fail); !errors.Is(err, lockfile.ErrInvalid) {
			b.Error(err)
		}
	})
}

func TestHighestWaitingSequenceRunsAndOutdatesTheRest(t *testing.T) {
	onBench(t, func(b *bench) {
		first := b.hold(build(1))
		var ran []uint64
		results := map[uint64]<-chan error{}
		for _, n := range []uint64{2, 4, 3} {
			results[n] = b.start(patient(build(n)), func(context.Context, *lockfile.Lease) error { ran = append(ran, n); return nil })
		}
		time.Sleep(time.Minute)
		b.must(first.Release(nil))
		b.must(<-results[4])
		for _, n := range []uint64{2, 3} {
			if err := <-results[n]; !want[*lockfile.SkippedError](b, err).Outdated || !errors.Is(err, lockfile.ErrSkipped) {
				b.Error(err)
			}
		}
		if !slices.Equal(ran, []uint64{4}) || b.objects() != key {
			b.Error(ran, b.objects())
		}

		b.must(b.run(build(4), succeed))
		rollback := build(2)
		rollback.Again = true
		b.must(b.run(rollback, succeed))
		_ = want[*lockfile.SkippedError](b, b.run(build(3), fail))
	})
}

func TestSequenceOfAJobThatNeverStartedOutdatesNobody(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(build(1), succeed))
		_ = b.hold(build(9)).Release(lockfile.ErrNotStarted)
		_ = want[*lockfile.SkippedError](b, b.run(build(0), fail))
		b.must(b.run(build(2), succeed))
	})
}

func TestClaimIsMadeOnlyOnceNoLockCanRefuse(t *testing.T) {
	claim := regexp.MustCompile(`"state":"held".*"by":"[0-9a-f]{32}"`)
	daily := lockfile.RunOptions{Schedule: everyOf(24 * time.Hour)}
	for name, c := range map[string]struct{ others, last lockfile.RunOptions }{
		"sequence":        {plain, build(5)},
		"three sequences": {build(5), build(5)},
		"period":          {plain, daily},
		"three periods":   {daily, daily},
	} {
		for _, paused := range []string{"a", key} {
			t.Run(name+"/"+paused, func(t *testing.T) {
				onBench(t, func(b *bench) {
					pauseEnds := 11 * time.Second
					b.store = intercepted{b.mem, func(ctx context.Context, r storeCall) error {
						err := r.send(ctx)
						if err == nil && claim.MatchString(r.body) && b.elapsed() < pauseEnds {
							b.Errorf("%s shows a claim for a job that cannot start: %s", r.key, r.body)
						}
						return err
					}}
					// The caller has "a" and the bench's lock, and waits for "z", when one is paused.
					blocker, err := b.lockNamed("z").Hold(b.Context(), kept)
					b.must(err)
					requests := []lockfile.Request{
						{Lock: b.lockNamed("a"), Options: c.others}, {Lock: b.lock(), Options: c.others}, {Lock: b.lockNamed("z"), Options: patient(c.last)},
					}
					done := make(chan error, 1)
					b.running.Go(func() { done <- lockfile.RunAll(b.Context(), requests, succeed) })
					time.Sleep(time.Second)
					_, err = b.lockNamed(paused).Pause(b.Context(), 10*time.Second, "")
					b.must(err)

					b.must(blocker.Release(nil))
					err = <-done
					if c.last.Schedule == nil {
						b.must(err)
						return
					}
					_ = want[*lockfile.SkippedError](b, err)
					time.Sleep(pauseEnds)
					b.must(b.lockNamed("z").Run(b.Context(), c.last, succeed))
				})
			})
		}
	}
}

func TestWithdrawnAcquisitionOutdatesNobodyAndIsNoRun(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(build(8), succeed))
		held, err := b.lock().Acquire(b.Context(), build(10).Options)
		b.must(err)
		b.must(b.lock().Withdraw(b.Context(), held.Holder.ID))
		if s := b.status(); s.State != lockfile.Free || len(s.History()) != 1 {
			b.Error(s, s.History())
		}
		_ = want[*lockfile.SkippedError](b, b.run(build(7), fail))
		b.must(b.run(build(9), succeed))
	})
}

func TestRollbackRepeatsNoKeyOrPeriod(t *testing.T) {
	for _, o := range []lockfile.RunOptions{{Once: "v1"}, {Schedule: everyMinute}} {
		onBench(t, func(b *bench) {
			b.must(b.run(build(9), succeed))
			o.Sequence, o.Rollback = new(uint64(1)), true
			b.must(b.run(o, succeed))
			if skip := want[*lockfile.SkippedError](b, b.run(o, fail)); skip.Outdated {
				b.Error(skip)
			}
		})
	}
}

func TestOptionsOfALaterRequestAreUsedOrRefused(t *testing.T) {
	onBench(t, func(b *bench) {
		b.start(plain, lasting(time.Minute, nil))
		waits := 0
		later := lockfile.Options{Wait: time.Hour, TTL: time.Hour, Command: "deploy", OnWait: func(lockfile.Status) { waits++ }}
		held, err := lockfile.AcquireAll(b.Context(), lockfile.Request{Lock: b.lock()}, lockfile.Request{Lock: b.lockNamed("z"), Options: lockfile.RunOptions{Options: later}})
		b.must(err)
		if waits == 0 || held[0].ExpiresIn != time.Hour || held[0].Holder.Command != "deploy" {
			b.Error(waits, held[0])
		}

		b.forgetRequests()
		for _, pair := range [][2]lockfile.Options{
			{{Wait: time.Second}, {Wait: time.Hour}},
			{{TTL: time.Minute}, {TTL: time.Hour}},
			{{Labels: map[string]string{"a": "1"}}, {Labels: map[string]string{"b": "2"}}},
		} {
			_, err := lockfile.HoldAll(b.Context(),
				lockfile.Request{Lock: b.lock(), Options: lockfile.RunOptions{Options: pair[0]}}, lockfile.Request{Lock: b.lockNamed("z"), Options: lockfile.RunOptions{Options: pair[1]}})
			if !errors.Is(err, lockfile.ErrInvalid) {
				b.Error(pair, err)
			}
		}
		b.wantRequests("")
	})
}

func TestCallerOutlastsAClaimThatIsWithdrawnAtOnce(t *testing.T) {
	for _, wait := range []time.Duration{0, time.Second / 2, time.Hour} {
		onBench(t, func(b *bench) {
			older := build(9)
			older.Wait = wait
			held, err := b.lock().Acquire(b.Context(), build(10).Options)
			b.must(err)
			done := b.start(older, succeed)
			time.Sleep(time.Second)
			b.must(b.lock().Withdraw(b.Context(), held.Holder.ID))
			b.must(<-done)

			b.hold(build(12))
			for _, limit := range []time.Duration{4 * time.Second, 0} {
				began := time.Now()
				_ = want[*lockfile.SkippedError](b, b.run(older, fail))
				if waited := time.Since(began); waited > limit {
					b.Errorf("an outdated build with a wait of %s waited %s", wait, waited)
				}
			}
		})
	}
}

func TestStepThatIsRefusedWithdrawsNoSequenceOfItsLock(t *testing.T) {
	onBench(t, func(b *bench) {
		held, err := b.lock().Acquire(b.Context(), build(10).Options)
		b.must(err)
		step := lockfile.RunOptions{ID: held.Holder.ID}
		b.start(step, lasting(time.Minute, nil))
		_ = want[*lockfile.BusyError](b, b.run(step, fail))
		if s := b.status(); s.Sequence == nil || *s.Sequence != 10 {
			b.Error(b.body())
		}
	})
}
