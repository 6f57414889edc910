package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func TestRequestsOfARun(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(plain, succeed))
		b.wantRequests("Create Delete")

		done := b.start(plain, lasting(time.Second, nil))
		b.forgetRequests()
		busy := want[*lockfile.BusyError](b, b.run(plain, fail))
		b.wantRequests("Create Get")
		if busy.Status.Holder == nil || busy.Status.ExpiresIn != time.Minute {
			b.Errorf("busy without a holder and its lease: %+v", busy.Status)
		}
		b.must(<-done)
		b.forgetRequests()

		b.must(b.run(kept, succeed))
		b.wantRequests("Get Create Replace")
		b.must(b.run(kept, succeed))
		b.wantRequests("Get Replace Replace")
		b.must(b.run(plain, succeed))
		b.wantRequests("Create Get Replace Replace")

		b.must(b.run(kept, lasting(time.Hour, nil)))
		if renewals := len(b.requests) - 3; renewals < 179 || renewals > 200 {
			b.Errorf("%d renewals in an hour", renewals)
		}
	})
}

func TestRecoveryGoesByTheStoresClock(t *testing.T) {
	for _, offset := range []time.Duration{0, 10 * time.Minute, -10 * time.Minute} {
		onBench(t, func(b *bench) {
			b.mem.Now = func() time.Time { return time.Now().Add(offset) }
			_ = b.run(plain, die)
			time.Sleep(61 * time.Second)
			_ = want[*lockfile.BusyError](b, b.run(plain, fail))
			time.Sleep(time.Second)
			b.forgetRequests()
			b.must(b.run(plain, succeed))
			b.wantRequests("Create Get Replace Delete")
		})
	}
}

func TestTwentySecondOutageAtAnyMomentCostsNothing(t *testing.T) {
	loseReply := func(ctx context.Context, method string, apply func() error) error {
		_ = apply()
		return hang(ctx, method, nil)
	}
	for _, outage := range []func(context.Context, string, func() error) error{
		hang, loseReply, failWith(lockfile.Unknown), failWith(lockfile.Unreachable), failWith(lockfile.Denied),
	} {
		for start := time.Duration(0); start < 45*time.Second; start += 250 * time.Millisecond {
			onBench(t, func(b *bench) {
				done := b.start(plain, lasting(2*time.Minute, nil))
				time.Sleep(start)
				b.setFault(outage)
				time.Sleep(20 * time.Second)
				b.setFault(nil)
				if err := <-done; err != nil {
					b.Fatalf("outage from %s: %v", start, err)
				}
			})
		}
	}
}

func TestJobIsStoppedAGraceBeforeTheDeadline(t *testing.T) {
	onBench(t, func(b *bench) {
		err := b.run(plain, func(ctx context.Context, lease *lockfile.Lease) error {
			b.setFault(hang)
			<-ctx.Done()
			if left := lease.Remaining(); left != 10*time.Second || b.elapsed()+left > 59*time.Second {
				b.Errorf("stopped after %s with %s left", b.elapsed(), left)
			}
			_ = want[*lockfile.LostError](b, context.Cause(ctx))
			return nil // which must not pass for success
		})
		if lost := want[*lockfile.LostError](b, err); !strings.Contains(lost.Reason, "deadline exceeded") {
			b.Errorf("the reason lacks the cause: %v", lost)
		}
	})
}

func TestSuspendIsNoticedWithinASecond(t *testing.T) {
	onBench(t, func(b *bench) {
		var asleep atomic.Int64
		now := func() time.Duration { return b.elapsed() + time.Duration(asleep.Load()) }
		lock, err := lockfile.New(b.store, key, lockfile.WithClocks(now, time.Now))
		b.must(err)
		err = lock.Run(b.Context(), plain, func(ctx context.Context, _ *lockfile.Lease) error {
			time.Sleep(time.Millisecond)
			b.setFault(hang)
			asleep.Store(int64(time.Hour))
			<-ctx.Done()
			if b.elapsed() > time.Second {
				b.Errorf("noticed after %s", b.elapsed())
			}
			return nil
		})
		_ = want[*lockfile.LostError](b, err)
	})
}

func TestObjectChangedByHandStopsTheJobAndIsLeftAlone(t *testing.T) {
	for _, body := range [][]byte{nil, {}, []byte("mine now")} {
		onBench(t, func(b *bench) {
			done := b.start(plain, lasting(time.Hour, nil))
			b.mem.Put(key, body)
			_ = want[*lockfile.LostError](b, <-done)
			if b.elapsed() > 20*time.Second || b.body() != string(body) || (b.status().State == lockfile.Foreign) != (body != nil) {
				b.Errorf("after %s the object is %q", b.elapsed(), b.body())
			}
		})
	}
}

func TestLeaseIsRenewedWhileACancelledJobCleansUp(t *testing.T) {
	onBench(t, func(b *bench) {
		ctx, cancel := context.WithCancel(b.Context())
		b.must(b.lock().Run(ctx, plain, func(context.Context, *lockfile.Lease) error {
			cancel()
			time.Sleep(5 * time.Minute)
			_ = want[*lockfile.BusyError](b, b.run(plain, fail))
			return nil
		}))
		if b.body() != "" {
			b.Error("not released")
		}
	})
}

func TestLostReplyToTheCreate(t *testing.T) {
	onBench(t, func(b *bench) {
		b.setFault(func(_ context.Context, _ string, apply func() error) error {
			b.setFault(nil)
			return errors.Join(apply(), fault(lockfile.Unknown))
		})
		b.must(b.run(plain, succeed))
		b.wantRequests("Create Get Delete")
	})
}

func TestCancellationDuringAcquisitionLeavesNothing(t *testing.T) {
	for _, reply := range []time.Duration{time.Second, time.Hour} {
		onBench(t, func(b *bench) {
			ctx, cancel := context.WithCancel(b.Context())
			b.setFault(func(ctx context.Context, _ string, apply func() error) error {
				b.setFault(nil)
				cancel()
				return errors.Join(apply(), lasting(reply, nil)(ctx, nil))
			})
			if err := b.lock().Run(ctx, plain, fail); !errors.Is(err, context.Canceled) || b.body() != "" || b.elapsed() > 3*time.Second {
				b.Errorf("after %s: %v, and the object is %q", b.elapsed(), err, b.body())
			}
		})
	}
}

func TestFailingStoreIsNeverBusy(t *testing.T) {
	for name, c := range map[string]struct {
		fault  func(context.Context, string, func() error) error
		within time.Duration
	}{
		"hang": {hang, 30 * time.Second}, "5xx": {failWith(lockfile.Unknown), 30 * time.Second},
		"429": {failWith(lockfile.Throttled), 30 * time.Second}, "refused": {failWith(lockfile.Unreachable), 3 * time.Second},
		"denied": {failWith(lockfile.Denied), 0}, "no credentials": {failWith(lockfile.NoCredentials), 0},
	} {
		onBench(t, func(b *bench) {
			b.setFault(c.fault)
			_ = want[*lockfile.StoreError](b, b.run(plain, fail))
			if b.elapsed() > c.within {
				b.Errorf("%s: gave up after %s", name, b.elapsed())
			}
		})
	}
}

func TestWaitRidesOutAnOutage(t *testing.T) {
	onBench(t, func(b *bench) {
		b.acquire(time.Minute)
		patient, hasty := b.start(waiting(time.Hour), succeed), b.start(waiting(time.Minute), fail)
		b.setFault(failWith(lockfile.Unreachable))
		time.Sleep(5 * time.Minute)
		b.setFault(failWith(lockfile.NoCredentials))
		time.Sleep(5 * time.Minute)
		b.setFault(nil)
		b.must(<-patient)
		_ = want[*lockfile.StoreError](b, <-hasty)
		b.wantLogged("the store is failing")
	})
}

func TestFailedReleaseWarnsAndKeepsTheResult(t *testing.T) {
	onBench(t, func(b *bench) {
		err := b.run(plain, func(context.Context, *lockfile.Lease) error { b.setFault(hang); return errJob })
		if !errors.Is(err, errJob) || b.elapsed() > 10*time.Second {
			b.Errorf("after %s: %v", b.elapsed(), err)
		}
		b.wantLogged("could not release")
	})
}

func TestReleaseThatCarriesAResultOutlastsAnOutage(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(kept, func(context.Context, *lockfile.Lease) error {
			b.setFault(hang)
			time.AfterFunc(45*time.Second, func() { b.setFault(nil) })
			return nil
		}))
		if b.status().LastSuccess == nil {
			b.Error("the success was lost")
		}
	})
}

func TestMinHold(t *testing.T) {
	for name, work := range map[string]job{"success": succeed, "failure": fail, "crash": die, "long": lasting(3*time.Minute, nil)} {
		onBench(t, func(b *bench) {
			time.Sleep(900 * time.Millisecond)
			b.began = time.Now()
			_ = b.run(lockfile.RunOptions{MinHold: 5 * time.Minute}, work)
			if name == "success" && b.elapsed() > 0 {
				b.Errorf("the holder stayed for %s", b.elapsed())
			}
			if busy := want[*lockfile.BusyError](b, b.run(plain, fail)); busy.Status.AvailableIn < 2*time.Minute {
				b.Errorf("%s: %v", name, busy)
			}
			b.must(b.run(waiting(time.Hour), succeed))
			if b.elapsed() < 5*time.Minute || b.elapsed() > 5*time.Minute+4*time.Second || b.body() != "" {
				b.Errorf("%s: taken after %s, leaving %q", name, b.elapsed(), b.body())
			}
		})
	}
}

// oneWriteASecond throttles each name as GCS does, and takes 30 ms to answer.
type oneWriteASecond struct {
	lockfile.Store
	mu      sync.Mutex
	written map[string]time.Time
}

func (s *oneWriteASecond) write(key string, apply func() error) error {
	defer time.Sleep(30 * time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.written[key]) < time.Second {
		return fault(lockfile.Throttled)
	}
	err := apply()
	if err == nil {
		s.written[key] = time.Now()
	}
	return err
}

func (s *oneWriteASecond) Get(ctx context.Context, key string) (lockfile.Object, error) {
	defer time.Sleep(30 * time.Millisecond)
	return s.Store.Get(ctx, key)
}

func (s *oneWriteASecond) Create(ctx context.Context, key string, body []byte) (r lockfile.Receipt, err error) {
	err = s.write(key, func() error { r, err = s.Store.Create(ctx, key, body); return err })
	return r, err
}

func (s *oneWriteASecond) Replace(ctx context.Context, key string, body []byte, v lockfile.Version) (r lockfile.Receipt, err error) {
	err = s.write(key, func() error { r, err = s.Store.Replace(ctx, key, body, v); return err })
	return r, err
}

func (s *oneWriteASecond) Delete(ctx context.Context, key string, v lockfile.Version, signedAt time.Time) error {
	return s.write(key, func() error { return s.Store.Delete(ctx, key, v, signedAt) })
}

func TestCrowdUnderOneWriteASecond(t *testing.T) {
	const waiters = 40
	onBench(t, func(b *bench) {
		b.store = &oneWriteASecond{Store: b.mem, written: map[string]time.Time{}}
		holder := b.start(lockfile.RunOptions{Options: lockfile.Options{TTL: 10 * time.Second}}, lasting(70*time.Second, nil))
		var inside atomic.Int32
		var results []<-chan error
		for range waiters {
			results = append(results, b.start(waiting(time.Hour), func(context.Context, *lockfile.Lease) error {
				defer inside.Add(-1)
				if inside.Add(1) > 1 {
					return errors.New("overlap")
				}
				time.Sleep(50 * time.Millisecond)
				return nil
			}))
		}
		time.Sleep(5 * time.Second)
		b.forgetRequests()
		time.Sleep(time.Minute)
		b.mu.Lock()
		reads := len(slices.DeleteFunc(slices.Clone(b.requests), func(method string) bool { return method != "Get" }))
		writes := len(b.requests) - reads
		b.mu.Unlock()
		rate := float64(reads) / 60 / waiters
		b.Logf("%.2f reads a second for each waiter, and %d writes in a minute", rate, writes)
		if rate > 0.7 || writes > 21+2*waiters {
			b.Error("that is too many")
		}
		b.must(<-holder)
		for _, result := range results {
			b.must(<-result)
		}
		if b.body() != "" || strings.Contains(b.logged.String(), "release") {
			b.Errorf("a short job did not release: %s", &b.logged)
		}
	})
}

func TestHandOverTakesHalfASecond(t *testing.T) {
	var delays []time.Duration
	onBench(t, func(b *bench) {
		for i := range 1000 {
			length := 5*time.Second + time.Duration(i)*7*time.Millisecond
			b.start(plain, lasting(length, nil))
			began := time.Now()
			b.must(b.run(waiting(time.Hour), succeed))
			delays = append(delays, time.Since(began)-length)
		}
	})
	slices.Sort(delays)
	if median := delays[len(delays)/2]; median > 500*time.Millisecond || delays[len(delays)-1] > time.Second {
		t.Errorf("median %s, longest %s", median, delays[len(delays)-1])
	}
}

func TestBadOptionsMakeNoRequest(t *testing.T) {
	onBench(t, func(b *bench) {
		for i, options := range []lockfile.RunOptions{
			{Options: lockfile.Options{TTL: time.Second}},
			{Options: lockfile.Options{TTL: lockfile.Forever}},
			{Options: lockfile.Options{Wait: -1}},
			{Options: lockfile.Options{Labels: map[string]string{"big": strings.Repeat("x", 9000)}}},
			{CatchUp: time.Hour}, {Retries: 1}, {Once: "v1", Retries: 1}, {Schedule: everyMinute, RetryDelay: time.Second},
			{Schedule: everyMinute, Retries: -1}, {Schedule: everyMinute, CatchUp: -1}, {ID: "id", Again: true},
			{RetryFailed: true}, {Once: "v1", Schedule: everyMinute}, {ID: "id", Once: "v1"}, {MinHold: -1},
		} {
			if err := b.run(options, fail); !errors.Is(err, lockfile.ErrInvalid) {
				b.Errorf("options %d: %v", i, err)
			}
		}
		b.wantRequests("")
		for _, name := range []string{"", "/a", "a/", "a//b", "../a", "a/./b", "a\nb", `a\b`, "\xff", strings.Repeat("x", 513)} {
			if _, err := lockfile.New(b.store, name); !errors.Is(err, lockfile.ErrInvalid) {
				b.Errorf("name %q: %v", name, err)
			}
		}
	})
}

func TestLargestLabelsLeaveRoomForTheWholeHistory(t *testing.T) {
	onBench(t, func(b *bench) {
		options := lockfile.Options{Labels: map[string]string{"big": strings.Repeat("x", 7500)}}
		for i := range 40 {
			b.must(b.run(lockfile.RunOptions{Options: options, Once: fmt.Sprint(i)}, succeed))
			b.must(b.run(lockfile.RunOptions{Options: options, Schedule: everyMinute, Again: true}, succeed))
		}
		if status := b.status(); status.State != lockfile.Free || status.Fence != 80 {
			b.Errorf("%+v", status)
		}
	})
}
