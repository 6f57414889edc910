package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// exited is a job's exit code.
type exited int

func (e exited) Error() string { return fmt.Sprint("exit ", int(e)) }
func (e exited) ExitCode() int { return int(e) }

// stoppedFor is the reason why a job did not end by itself.
type stoppedFor string

func (s stoppedFor) Error() string  { return "stopped" }
func (s stoppedFor) Reason() string { return string(s) }

func endingWith(err error) job {
	return func(context.Context, *lockfile.Lease) error { return err }
}

func wraps[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// lockNamed returns another lock in the bench's store.
func (b *bench) lockNamed(name string) *lockfile.Lock {
	lock, err := lockfile.New(b.store, name, lockfile.WithClocks(b.elapsed, time.Now))
	b.must(err)
	return lock
}

func TestRevokedStepGivesTheLockNoResult(t *testing.T) {
	for name, revoke := range map[string]func(*bench, string) error{
		"release": func(b *bench, id string) error { return b.lock().Release(b.Context(), id) },
		"unlock":  func(b *bench, _ string) error { return b.unlock(lockfile.UnlockOptions{}) },
	} {
		for _, result := range []error{nil, exited(0), exited(3), lockfile.ErrNotStarted} {
			// The step ends before, and after, it has noticed the revocation.
			for _, length := range []time.Duration{time.Second, 30 * time.Second} {
				onBench(t, func(b *bench) {
					held, err := b.lock().Acquire(b.Context(), lockfile.Options{Keep: true})
					b.must(err)
					b.start(lockfile.RunOptions{ID: held.Holder.ID}, func(context.Context, *lockfile.Lease) error {
						time.Sleep(length)
						return result
					})
					b.must(revoke(b, held.Holder.ID))
					s := b.status()
					if run := s.LastRun; s.State != lockfile.Free || s.LastSuccess != nil || run == nil || run.ExitCode != nil || !strings.Contains(run.Reason, "revoked") {
						b.Errorf("%s, and %v after %s: %s", name, result, length, b.body())
					}
				})
			}
		}
	}
}

func TestHistoryHasTheJobsReason(t *testing.T) {
	for given, recorded := range map[string]string{
		"its timeout passed":           "its timeout passed",
		"a\xffb":                       "a\uFFFDb",
		"x" + strings.Repeat("é", 200): "x" + strings.Repeat("é", 99),
		strings.Repeat("\x00", 50000):  strings.Repeat("\x00", 200),
	} {
		onBench(t, func(b *bench) {
			_ = b.run(kept, endingWith(errors.Join(exited(124), stoppedFor(given))))
			if run := b.status().LastRun; run == nil || run.Reason != recorded || *run.ExitCode != 124 || run.Outcome != lockfile.Failed {
				b.Errorf("%.20q: %+v", given, run)
			}
			_ = b.run(kept, endingWith(fmt.Errorf("wrapped: %w", stoppedFor(given))))
			if run := b.status().LastRun; run.Reason != recorded || run.ExitCode != nil {
				b.Errorf("%.20q without a code: %+v", given, run)
			}
		})
	}
}

func TestInnerErrorDoesNotSpeakForTheOuterLock(t *testing.T) {
	lostWith := func(result error) func(context.Context, *lockfile.Lock) error {
		return func(ctx context.Context, inner *lockfile.Lock) error {
			return inner.Run(ctx, plain, func(job context.Context, _ *lockfile.Lease) error {
				_, _ = inner.Unlock(ctx, lockfile.UnlockOptions{Now: true}) // the job hangs if this fails
				<-job.Done()
				return result
			})
		}
	}
	claims := func(err error) bool {
		return wraps[*lockfile.BusyError](err) || wraps[*lockfile.SkippedError](err) || wraps[*lockfile.LostError](err) ||
			errors.Is(err, lockfile.ErrNotStarted) || errors.Is(err, lockfile.ErrStillRunning)
	}
	for name, work := range map[string]func(context.Context, *lockfile.Lock) error{
		"busy": func(ctx context.Context, inner *lockfile.Lock) error {
			_ = inner.Run(ctx, plain, die)
			return inner.Run(ctx, plain, fail)
		},
		"skipped": func(ctx context.Context, inner *lockfile.Lock) error {
			_ = inner.Run(ctx, lockfile.RunOptions{Once: "k"}, succeed)
			return inner.Run(ctx, lockfile.RunOptions{Once: "k"}, fail)
		},
		"lost":             lostWith(nil),
		"lost with exit 0": lostWith(exited(0)),
		"not its holder":   func(ctx context.Context, inner *lockfile.Lock) error { return inner.Release(ctx, "nobody") },
		"not started": func(ctx context.Context, inner *lockfile.Lock) error {
			return inner.Run(ctx, plain, endingWith(lockfile.ErrNotStarted))
		},
	} {
		onBench(t, func(b *bench) {
			var innerErr error
			err := b.run(kept, func(ctx context.Context, _ *lockfile.Lease) error {
				innerErr = work(ctx, b.lockNamed("inner"))
				return fmt.Errorf("%w: %w", stoppedFor(""), innerErr)
			})
			if !claims(innerErr) {
				b.Errorf("%s: the inner caller cannot tell what %v is", name, innerErr)
			}
			if claims(err) || !wraps[stoppedFor](err) || !errors.Is(err, innerErr) || !strings.Contains(err.Error(), innerErr.Error()) {
				b.Errorf("%s: the outer caller got %v", name, err)
			}
			if s := b.status(); s.State != lockfile.Free || s.LastRun == nil || s.LastRun.Outcome != lockfile.Failed || s.LastRun.Reason != "" {
				b.Errorf("%s: the outer lock is %s", name, b.body())
			}
		})
	}
}

func TestJobThatFindsItsOwnLockBusyHasFailed(t *testing.T) {
	onBench(t, func(b *bench) {
		err := b.run(plain, func(context.Context, *lockfile.Lease) error { return b.run(plain, succeed) })
		if err == nil || wraps[*lockfile.BusyError](err) {
			b.Errorf("got %v", err)
		}
	})
}

func TestOuterLockStillHearsItsOwnErrors(t *testing.T) {
	onBench(t, func(b *bench) {
		inner := b.lockNamed("inner")
		done := b.start(plain, func(ctx context.Context, _ *lockfile.Lease) error {
			return inner.Run(ctx, kept, func(ctx context.Context, _ *lockfile.Lease) error {
				<-ctx.Done()
				return context.Cause(ctx)
			})
		})
		b.must(b.unlock(lockfile.UnlockOptions{}))
		if lost := want[*lockfile.LostError](b, <-done); lost.Status.Lock != b.lock().URL() {
			b.Errorf("the loss is %v", lost)
		}
		if s, err := inner.Status(b.Context()); err != nil || s.LastRun.Outcome != lockfile.Failed || s.LastRun.Reason != "" {
			b.Errorf("the inner lock, which was never lost: %+v, %v", s.LastRun, err)
		}

		own := &lockfile.LostError{Status: lockfile.Status{Lock: b.lock().URL()}, Reason: "the job says so"}
		err := b.run(kept, func(ctx context.Context, _ *lockfile.Lease) error {
			return errors.Join(inner.Release(ctx, "nobody"), own)
		})
		if want[*lockfile.LostError](b, err) != own || !strings.Contains(b.status().LastRun.Reason, "lost") {
			b.Errorf("%v, leaving %s", err, b.body())
		}

		err = b.run(plain, func(ctx context.Context, _ *lockfile.Lease) error {
			return errors.Join(inner.Run(ctx, plain, die), lockfile.ErrStillRunning)
		})
		if !errors.Is(err, lockfile.ErrStillRunning) || b.status().State != lockfile.Held {
			b.Errorf("%v, leaving %s", err, b.body())
		}
	})
}

func TestOrdinaryErrorComesBackAsItIs(t *testing.T) {
	onBench(t, func(b *bench) {
		if err := b.run(plain, fail); err != errJob { //nolint:errorlint // Callers may compare it.
			b.Errorf("got %#v", err)
		}
	})
}

func TestLabelsAreCopied(t *testing.T) {
	onBench(t, func(b *bench) {
		labels := map[string]string{"team": "storage"}
		done := b.start(lockfile.RunOptions{Options: lockfile.Options{Labels: labels}}, func(context.Context, *lockfile.Lease) error {
			labels["team"] = "changed"
			time.Sleep(time.Minute)
			return nil
		})
		time.Sleep(50 * time.Second)
		if got := b.status().Holder.Labels["team"]; got != "storage" {
			b.Errorf("a renewal wrote %q", got)
		}
		b.must(<-done)
	})
}

func TestJobThatNeverReturnsIsReleasedAsAFailure(t *testing.T) {
	for wantPanic, leave := range map[error]func(){errJob: func() { panic(errJob) }, nil: runtime.Goexit} {
		onBench(t, func(b *bench) {
			var recovered error
			b.running.Go(func() {
				defer func() { recovered, _ = recover().(error) }()
				_ = b.run(lockfile.RunOptions{Once: "k"}, func(context.Context, *lockfile.Lease) error { leave(); return nil })
				b.Error("Run returned")
			})
			synctest.Wait()
			s := b.status()
			if !errors.Is(recovered, wantPanic) || s.State != lockfile.Free || s.LastRun.Outcome != lockfile.Failed || !strings.Contains(s.LastRun.Reason, "panic") {
				b.Fatalf("recovered %v, leaving %s", recovered, b.body())
			}
			b.must(b.run(lockfile.RunOptions{Once: "k"}, succeed))
		})
	}
}

func TestReleaseRecordsTheExitCodeOfAcquiredWork(t *testing.T) {
	onBench(t, func(b *bench) {
		acquire := func() string {
			held, err := b.lock().Acquire(b.Context(), kept.Options)
			b.must(err)
			return held.Holder.ID
		}
		for code, outcome := range map[int]lockfile.Outcome{0: lockfile.Succeeded, 3: lockfile.Failed} {
			b.must(b.lock().ReleaseWithExitCode(b.Context(), acquire(), code))
			if run := b.status().History()[0]; run.Outcome != outcome || *run.ExitCode != code {
				b.Errorf("exit code %d: %+v", code, run)
			}
		}

		id := acquire()
		b.running.Go(func() { _, _ = b.lock().Unlock(b.Context(), lockfile.UnlockOptions{}) })
		time.Sleep(time.Second)
		_ = want[*lockfile.LostError](b, b.lock().ReleaseWithExitCode(b.Context(), id, 0))
		if run := b.status().History()[0]; run.Outcome != lockfile.Failed {
			b.Errorf("after a revocation: %+v", run)
		}
	})
}

func TestLossDoesNotPassForAShutdown(t *testing.T) {
	for _, format := range []string{"", "upload: %w"} {
		onBench(t, func(b *bench) {
			done := b.start(plain, func(ctx context.Context, _ *lockfile.Lease) error {
				if <-ctx.Done(); format == "" {
					return ctx.Err()
				}
				return fmt.Errorf(format, ctx.Err())
			})
			b.mem.Put(key, nil)
			err := <-done
			if !errors.Is(err, lockfile.ErrLost) || errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "upload") != (format != "") {
				b.Error(err)
			}
		})
	}
}

func TestJobThatWasAskedToStopCompletesNoKey(t *testing.T) {
	onBench(t, func(b *bench) {
		interrupted := func(o lockfile.RunOptions) error {
			ctx, cancel := context.WithCancel(b.Context())
			defer cancel()
			return b.lock().Run(ctx, o, func(context.Context, *lockfile.Lease) error { cancel(); return nil })
		}
		once := lockfile.RunOptions{Once: "v3"}
		if err := interrupted(once); !errors.Is(err, context.Canceled) {
			b.Error(err)
		}
		b.must(b.run(once, succeed))
		b.must(interrupted(plain))
	})
}
