package lockfile_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/lookup"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// failOnly fails the given methods, and lets the others through.
func failOnly(kind lockfile.Fault, methods ...string) func(context.Context, string, func() error) error {
	return func(_ context.Context, method string, apply func() error) error {
		if slices.Contains(methods, method) {
			return fault(kind)
		}
		return apply()
	}
}

// warnings returns the lines of the log that are warnings.
func (b *bench) warnings() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(strings.Split(b.logged.String(), "\n"), func(line string) bool { return !strings.Contains(line, "level=WARN") })
}

// A portal is a proxy that, while it is up, answers every read with a page of its own.
type portal struct {
	lockfile.Store
	up    atomic.Bool
	dated bool
}

func (p *portal) Get(ctx context.Context, key string) (lockfile.Object, error) {
	if !p.up.Load() {
		return p.Store.Get(ctx, key)
	}
	page := lockfile.Object{Body: []byte("<html>Please sign in</html>"), Receipt: lockfile.Receipt{Version: "page", Date: time.Now()}}
	if p.dated {
		page.Modified = time.Now()
	}
	return page, nil
}

// everyOutage runs a test for each way in which a store can fail for a while.
func everyOutage(t *testing.T, test func(b *bench, setDown func(bool))) {
	for name, kind := range map[string]lockfile.Fault{
		"unknown": lockfile.Unknown, "conflict": lockfile.Conflict, "unreachable": lockfile.Unreachable, "denied": lockfile.Denied,
		"no credentials": lockfile.NoCredentials, "no bucket": lockfile.NoBucket, "unusable": lockfile.Unusable,
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				test(b, func(down bool) {
					if b.setFault(nil); down {
						b.setFault(failWith(kind))
					}
				})
			})
		})
	}
	for name, dated := range map[string]bool{"page": false, "page with Last-Modified": true} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				proxy := &portal{Store: b.mem, dated: dated}
				b.store = proxy
				test(b, proxy.up.Store)
			})
		})
	}
}

func TestWaitRidesOutAnythingOnceTheStoreHasAnswered(t *testing.T) {
	everyOutage(t, func(b *bench, setDown func(bool)) {
		id := b.acquire(2 * time.Minute)
		_ = b.run(stepOf(id, time.Minute), die)
		step := stepOf(id, time.Minute)
		step.Wait = time.Hour
		waiter, stepper := b.start(waiting(time.Hour), succeed), b.start(step, succeed)
		setDown(true)
		time.Sleep(40 * time.Second)
		setDown(false)
		if err := errors.Join(<-waiter, <-stepper); err != nil {
			b.Fatal(err)
		}
		if got := b.warnings(); len(got) != 2 {
			b.Errorf("two waiters warned %q", got)
		}
	})
}

func TestWaitThatEndsInAFailureIsNotBusy(t *testing.T) {
	everyOutage(t, func(b *bench, setDown func(bool)) {
		b.acquire(time.Hour)
		done := b.start(waiting(time.Minute), fail)
		setDown(true)
		err := <-done
		if wraps[*lockfile.BusyError](err) || !wraps[*lockfile.StoreError](err) && !wraps[*lockfile.ForeignError](err) {
			b.Errorf("got %v", err)
		}
		if b.elapsed() < time.Minute || b.elapsed() > 62*time.Second {
			b.Errorf("gave up after %s", b.elapsed())
		}
	})
}

func TestWaitRidesOutRefusalsAfterAConflictOrABusyLock(t *testing.T) {
	for _, methods := range [][]string{{"Get"}, {"Replace"}} {
		onBench(t, func(b *bench) {
			b.acquire(3 * time.Second)
			b.setFault(failOnly(lockfile.Denied, methods...))
			time.AfterFunc(time.Minute, func() { b.setFault(nil) })
			defer time.Sleep(time.Minute)
			b.must(b.run(waiting(time.Hour), succeed))
		})
	}
}

func TestWhatCannotSucceedFailsAtOnceDespiteAWait(t *testing.T) {
	for name, prepare := range map[string]func(*bench){
		"all denied":    func(b *bench) { b.setFault(failWith(lockfile.Denied)) },
		"writes denied": func(b *bench) { b.setFault(failOnly(lockfile.Denied, "Create", "Replace")) },
		"no bucket":     func(b *bench) { b.setFault(failWith(lockfile.NoBucket)) },
		"all conflict":  func(b *bench) { b.setFault(failWith(lockfile.Conflict)) },
		"conflict, then unusable": func(b *bench) {
			b.acquire(0)
			b.setFault(failOnly(lockfile.Unusable, "Get"))
		},
		"foreign": func(b *bench) { b.mem.Put(key, []byte("a backup")) },
	} {
		for _, keep := range []bool{false, true} {
			onBench(t, func(b *bench) {
				prepare(b)
				err := b.run(lockfile.RunOptions{Options: lockfile.Options{Wait: time.Hour, Keep: keep}}, succeed)
				if err == nil || wraps[*lockfile.BusyError](err) || b.elapsed() > 0 {
					b.Errorf("%s, keep %v: %v after %s", name, keep, err, b.elapsed())
				}
			})
		}
	}
}

func TestWaitEndsAtAnObjectThatNoProxyWouldSend(t *testing.T) {
	for _, body := range []string{`{"cloudlock":99}`, "2026-12-25T15:20"} {
		onBench(t, func(b *bench) {
			b.acquire(time.Minute)
			done := b.start(waiting(time.Hour), fail)
			b.mem.Put(key, []byte(body))
			if _ = want[*lockfile.ForeignError](b, <-done); b.elapsed() > 3*time.Minute {
				b.Errorf("%s: gave up after %s", body, b.elapsed())
			}
		})
	}
}

func TestUnlockRidesOutAnythingAndNeverReturnsEarly(t *testing.T) {
	everyOutage(t, func(b *bench, setDown func(bool)) {
		b.acquire(5 * time.Minute)
		b.running.Go(func() {
			time.Sleep(10 * time.Second)
			setDown(true)
			time.Sleep(time.Minute)
			setDown(false)
		})
		b.must(b.unlock(lockfile.UnlockOptions{}))
		b.wantEndedAfter(5 * time.Minute)
	})
}

func TestReleaseThatCannotSeeTheStepStopFails(t *testing.T) {
	everyOutage(t, func(b *bench, setDown func(bool)) {
		id := b.acquire(time.Hour)
		_ = b.run(stepOf(id, time.Minute), die)
		time.AfterFunc(10*time.Second, func() { setDown(true) })
		if err := b.lock().Release(b.Context(), id); err == nil || b.elapsed() > 90*time.Second {
			b.Errorf("after %s: %v", b.elapsed(), err)
		}
	})
}

func TestSlowCredentialHelperDoesNotUseUpThePatience(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(kept, succeed))
		b.setFault(func(ctx context.Context, _ string, apply func() error) error {
			if err := lasting(29*time.Second-b.elapsed(), nil)(ctx, nil); err != nil {
				return &lockfile.StoreError{Fault: lockfile.Unreachable, Err: lookup.ErrPending}
			}
			return apply()
		})
		b.must(b.run(plain, succeed))
	})
}

func TestReadIsNeverAConflict(t *testing.T) {
	onBench(t, func(b *bench) {
		b.setFault(func(context.Context, string, func() error) error {
			return &lockfile.StoreError{Fault: lockfile.Conflict, Err: errors.New("the server's reason"), Hint: "the hint"}
		})
		lock, ctx := b.lock(), b.Context()
		_, status := lock.Status(ctx)
		_, list := lockfile.List(ctx, b.store, "", lockfile.WithClocks(b.elapsed, time.Now))
		for _, err := range []error{status, list, b.run(kept, fail), lock.Release(ctx, "id"), b.run(plain, fail)} {
			if e := want[*lockfile.StoreError](b, err); e.Fault != lockfile.Unusable || e.Hint != "the hint" || !strings.Contains(err.Error(), "the server's reason") {
				b.Errorf("%v: fault %d, hint %q", err, e.Fault, e.Hint)
			}
		}
		if b.elapsed() > 0 {
			b.Errorf("retried for %s", b.elapsed())
		}
	})
}

func TestOneWarningWhenRenewalsBeginToFail(t *testing.T) {
	for _, kind := range []lockfile.Fault{lockfile.Unknown, lockfile.NoCredentials, lockfile.Denied, lockfile.Throttled} {
		onBench(t, func(b *bench) {
			done := b.start(lockfile.RunOptions{Options: lockfile.Options{TTL: time.Hour}}, lasting(3*time.Hour, nil))
			for outage := 1; outage <= 2; outage++ {
				b.setFault(failWith(kind))
				time.Sleep(21 * time.Minute)
				if got := b.warnings(); len(got) != outage || !strings.Contains(got[0], "error=") || !strings.Contains(got[0], "stopped in 2") && !strings.Contains(got[0], "stopped in 30m") {
					b.Errorf("fault %d, outage %d: %q", kind, outage, got)
				}
				time.Sleep(10 * time.Minute)
				b.setFault(nil)
				time.Sleep(time.Minute)
			}
			if b.must(<-done); len(b.warnings()) != 2 {
				b.Errorf("fault %d: %q", kind, b.warnings())
			}
		})
	}
}

func TestNoWarningForAHiccupOrARace(t *testing.T) {
	onBench(t, func(b *bench) {
		id := b.acquire(time.Hour)
		done := b.start(stepOf(id, time.Minute), lasting(10*time.Minute, nil))
		for range 5 {
			b.mustExtend(id, 0)
			b.setFault(func(context.Context, string, func() error) error {
				b.setFault(nil)
				return fault(lockfile.Throttled)
			})
			time.Sleep(time.Minute)
		}
		if b.must(<-done); len(b.warnings()) > 0 {
			b.Errorf("%q", b.warnings())
		}
	})
}

func TestNoWarningWhenAnotherWriteHasUsedUpTheSecond(t *testing.T) {
	for _, ttl := range []time.Duration{10 * time.Second, time.Minute} {
		onBench(t, func(b *bench) {
			done := b.start(lockfile.RunOptions{Options: lockfile.Options{TTL: ttl}}, lasting(2*ttl, nil))
			var first time.Time
			throttled := 0
			b.setFault(func(_ context.Context, _ string, apply func() error) error {
				if first.IsZero() {
					first = time.Now()
				}
				if time.Since(first) < time.Second {
					throttled++
					return fault(lockfile.Throttled)
				}
				return apply()
			})
			if b.must(<-done); throttled < 2 || len(b.warnings()) > 0 {
				b.Errorf("a lease of %s was throttled %d times, and warned %q", ttl, throttled, b.warnings())
			}
		})
	}
}

func TestRefusedDeleteLeavesTheLockFree(t *testing.T) {
	for name, free := range map[string]func(*bench) error{
		"run":     func(b *bench) error { return b.run(plain, succeed) },
		"release": func(b *bench) error { return b.lock().Release(b.Context(), b.acquire(0)) },
		"unlock":  func(b *bench) error { b.acquire(0); return b.unlock(lockfile.UnlockOptions{Now: true}) },
		"unlock of a Java lock": func(b *bench) error {
			b.mem.Put(key, []byte("2026-12-25T15:20"))
			return b.unlock(lockfile.UnlockOptions{Now: true})
		},
	} {
		for _, kind := range []lockfile.Fault{lockfile.Denied, lockfile.Unusable} {
			for _, hiccups := range []int{0, 2} {
				onBench(t, func(b *bench) {
					b.setFault(func(_ context.Context, method string, apply func() error) error {
						if method == "Delete" {
							return fault(kind)
						}
						if method == "Replace" && hiccups > 0 {
							hiccups--
							return fault(lockfile.Unknown)
						}
						return apply()
					})
					err := free(b)
					if got := b.warnings(); err != nil || b.status().State != lockfile.Free || len(got) != 1 || !strings.Contains(got[0], "cannot delete") {
						b.Errorf("%s, fault %d: %v, leaving %s, with %q", name, kind, err, b.body(), got)
					}
				})
			}
		}
	}
}

func TestRefusedDeleteFailsADestroy(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(kept, succeed))
		before := b.body()
		b.setFault(failOnly(lockfile.Denied, "Delete"))
		_, err := b.lock().Destroy(b.Context(), lockfile.DestroyOptions{})
		if want[*lockfile.StoreError](b, err).Fault != lockfile.Denied || b.body() != before {
			b.Errorf("%v, leaving %s", err, b.body())
		}
	})
}
