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
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var (
	catchingUp = lockfile.RunOptions{Schedule: everyHour, CatchUp: 20 * time.Minute}
	twoRetries = lockfile.RunOptions{Schedule: everyHour, Retries: 2}
)

func (b *bench) pause(d time.Duration) lockfile.Status {
	b.Helper()
	status, err := b.lock().Pause(b.Context(), d, "maintenance")
	b.must(err)
	return status
}

// outage fails every request for d from now.
func (b *bench) outage(d time.Duration, kind lockfile.Fault) {
	b.setFault(failWith(kind))
	b.running.Go(func() { time.Sleep(d); b.setFault(nil) })
}

func (b *bench) wantElapsed(what string, from, to time.Duration) {
	b.Helper()
	if b.elapsed() < from || b.elapsed() > to {
		b.Errorf("%s after %s, and not between %s and %s", what, b.elapsed(), from, to)
	}
}

func (b *bench) wantSilence() {
	b.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.logged.Len() > 0 {
		b.Errorf("the log has %s", &b.logged)
	}
}

func answerOf(err error) string {
	switch {
	case err == nil:
		return "succeeds"
	case errors.Is(err, errJob):
		return "fails"
	case errors.Is(err, lockfile.ErrSkipped):
		return "skips"
	case errors.Is(err, lockfile.ErrBusy):
		return "is busy"
	case errors.Is(err, lockfile.ErrLost):
		return "loses"
	case errors.Is(err, lockfile.ErrStillRunning):
		return "dies"
	case errors.As(err, new(*lockfile.DiedError)):
		return "reports a death"
	case errors.As(err, new(*lockfile.StoreError)):
		return "has no store"
	}
	return err.Error()
}

// A fleet is some callers who come for one period, with one job.
type fleet struct {
	mu sync.Mutex
	// starts has the time of each attempt.
	starts  []time.Duration
	results []<-chan error
}

// fire starts n callers. Each attempt is made by the next of jobs, or by the last.
func (b *bench) fire(n int, options lockfile.RunOptions, jobs ...job) *fleet {
	f := new(fleet)
	for range n {
		f.results = append(f.results, b.start(options, func(ctx context.Context, lease *lockfile.Lease) error {
			f.mu.Lock()
			f.starts = append(f.starts, b.elapsed())
			attempt := len(f.starts)
			f.mu.Unlock()
			if lease.Attempt() != attempt || !lease.ScheduledAt().Equal(b.began) {
				b.Errorf("attempt %d is told that it is number %d, for %s", attempt, lease.Attempt(), lease.ScheduledAt())
			}
			return jobs[min(attempt, len(jobs))-1](ctx, lease)
		}))
	}
	return f
}

// outcome waits for the callers, and gives their answers in alphabetical order.
func (f *fleet) outcome() string {
	var answers []string
	for _, result := range f.results {
		answers = append(answers, answerOf(<-result))
	}
	slices.Sort(answers)
	return fmt.Sprintf("%d attempts: %s", len(f.starts), strings.Join(answers, ", "))
}

func TestCatchUpWaitsOutWhatEndsWithinItsWindow(t *testing.T) {
	for name, c := range map[string]struct {
		block func(*bench, time.Duration)
		// inVain is the caller's answer if the window ends first.
		inVain string
	}{
		"pause":     {func(b *bench, d time.Duration) { b.pause(d) }, "skips"},
		"busy lock": {func(b *bench, d time.Duration) { b.start(plain, lasting(d, nil)) }, "is busy"},
		"readers":   {func(b *bench, d time.Duration) { b.start(shared, lasting(d, nil)) }, "is busy"},
		"outage behind a busy lock": {func(b *bench, d time.Duration) {
			b.acquire(d)
			time.AfterFunc(30*time.Second, func() { b.outage(40*time.Second, lockfile.Unknown) })
		}, "is busy"},
		"outage":   {func(b *bench, d time.Duration) { b.outage(d, lockfile.Unknown) }, "has no store"},
		"no route": {func(b *bench, d time.Duration) { b.outage(d, lockfile.Unreachable) }, "has no store"},
	} {
		t.Run(name, func(t *testing.T) {
			options := catchingUp
			options.CatchUp, options.OnWait = 3*time.Minute, func(lockfile.Status) { t.Error("a caller with no Wait is told that it waits") }
			onBench(t, func(b *bench) {
				c.block(b, 2*time.Minute)
				if got := b.fire(2, options, succeed).outcome(); got != "1 attempts: skips, succeeds" {
					b.Error(got)
				}
				b.wantElapsed("the run is made", 2*time.Minute, 2*time.Minute+15*time.Second)
				b.wantSilence()
			})
			onBench(t, func(b *bench) {
				c.block(b, 4*time.Minute)
				if got := b.fire(1, options, succeed).outcome(); got != "0 attempts: "+c.inVain {
					b.Error(got)
				}
				b.wantElapsed("the caller gives up", 3*time.Minute, 3*time.Minute+30*time.Second)
			})
		})
	}
}

func TestCatchUpEndsAtTheNextFiring(t *testing.T) {
	onBench(t, func(b *bench) {
		b.pause(time.Hour)
		if got := b.attempt(lockfile.RunOptions{Schedule: everyMinute, CatchUp: lockfile.Forever}); got != "skips" {
			b.Error(got)
		}
		b.wantElapsed("the caller gives up", time.Minute, time.Minute)
	})
}

func TestCatchUpDoesNotWaitForAStoreThatRefusesFromTheStart(t *testing.T) {
	onBench(t, func(b *bench) {
		b.setFault(failWith(lockfile.Denied))
		_ = want[*lockfile.StoreError](b, b.run(catchingUp, succeed))
		b.wantElapsed("the caller gives up", 0, 0)
	})
}

func TestLateCallerSkipsAndTheRunShowsAsDue(t *testing.T) {
	onBench(t, func(b *bench) {
		time.Sleep(21 * time.Minute)
		if got, p := b.attempt(catchingUp), b.status().Period; got != "skips" || p == nil || !p.NextRun.Equal(b.began) {
			b.Errorf("the caller %s, and leaves %+v", got, p)
		}
		time.Sleep(40 * time.Minute)
		b.must(b.run(catchingUp, succeed))
		if got := describeRuns(b.status().History()); got != "succeeded 0|missed" {
			b.Error(got)
		}
	})
}

func TestJobNeverStartsAfterItsWindowThoughItsClaimWasInTime(t *testing.T) {
	onBench(t, func(b *bench) {
		time.Sleep(20*time.Minute - time.Second)
		b.setFault(func(_ context.Context, method string, apply func() error) error {
			if method == "Create" {
				time.Sleep(3 * time.Second)
			}
			return apply()
		})
		if got := b.attempt(catchingUp); got != "skips" || b.attempt(hourly) != "runs" {
			b.Errorf("the caller %s, and leaves %s", got, b.body())
		}
	})
}

func TestCatchUpWithdrawsAClaimThatAnOutageLeft(t *testing.T) {
	onBench(t, func(b *bench) {
		b.setFault(func(_ context.Context, method string, apply func() error) error {
			if err := apply(); method != "Create" {
				return err
			}
			b.outage(2*time.Minute, lockfile.Unknown)
			return fault(lockfile.Unknown)
		})
		if got := b.fire(1, catchingUp, succeed).outcome(); got != "1 attempts: succeeds" || len(b.status().History()) != 1 {
			b.Error(got, b.body())
		}
	})
}

func TestCatchUpWithdrawsSuchAClaimUnderAnotherJobToo(t *testing.T) {
	onBench(t, func(b *bench) {
		cutOff := false
		lock := b.through(key, func(ctx context.Context, r storeCall) error {
			if cutOff && b.elapsed() < 2*time.Minute {
				return fault(lockfile.Unknown)
			}
			if err := r.send(ctx); r.method != "Create" {
				return err
			}
			cutOff = true
			return fault(lockfile.Unknown)
		})
		b.running.Go(func() {
			time.Sleep(90 * time.Second)
			b.must(b.run(plain, lasting(2*time.Minute, nil)))
		})
		if got := answerOf(lock.Run(b.Context(), catchingUp, succeed)); got != "succeeds" {
			b.Error(got, b.body())
		}
	})
}

func TestCatchUpWithdrawsAClaimThatLapsedWhileItWasStopped(t *testing.T) {
	onBench(t, func(b *bench) {
		lock := b.through(key, func(ctx context.Context, r storeCall) error {
			err := r.send(ctx)
			if r.method == "Create" {
				time.Sleep(70 * time.Second)
				b.must(b.run(plain, succeed))
			}
			return err
		})
		if got := answerOf(lock.Run(b.Context(), catchingUp, succeed)); got != "succeeds" {
			b.Error(got, b.body())
		}
	})
}

func TestFirstRunThatAnotherLockKeepsOutShowsAsDue(t *testing.T) {
	for _, options := range []lockfile.RunOptions{hourly, catchingUp} {
		eitherOrder(t, func(b *bench, other *lockfile.Lock) {
			_, err := other.Acquire(b.Context(), lockfile.Options{TTL: time.Hour})
			b.must(err)
			_ = want[*lockfile.BusyError](b, <-b.both(options, other, fail))
			b.wantPeriod(0, 0)
		})
	}
}

func TestClockFarAheadExcusesNoRunOfANewJob(t *testing.T) {
	for name, refused := range map[string]func(*bench, *lockfile.Lock){
		"too late": func(b *bench, l *lockfile.Lock) { _ = l.Run(b.Context(), catchingUp, fail) },
		"paused":   func(b *bench, l *lockfile.Lock) { b.pause(time.Minute); _ = l.Run(b.Context(), hourly, fail) },
		"no command": func(b *bench, l *lockfile.Lock) {
			_ = l.RecordFailedStart(b.Context(), hourly, exitCode(127))
		},
	} {
		onBench(t, func(b *bench) {
			refused(b, b.lockAt(day+30*time.Minute))
			if got := b.attempt(catchingUp); got != "runs" {
				b.Errorf("%s: a host with the right time %s, for %s", name, got, b.body())
			}
		})
	}
}

func TestUncontendedScheduledRunTakesThreeRequests(t *testing.T) {
	onBench(t, func(b *bench) {
		options := lockfile.RunOptions{Schedule: everyHour, CatchUp: time.Hour, Retries: 3}
		b.must(b.run(options, succeed))
		b.wantRequests("Get Create Replace")
		time.Sleep(3 * time.Hour)
		b.must(b.run(options, succeed))
		b.wantRequests("Get Replace Replace")
		b.attempt(options)
		b.wantRequests("Get")
	})
}

func TestRetriesAreCountedAcrossTheFleetAndOneCallerReports(t *testing.T) {
	slow := lasting(58*time.Minute+30*time.Second, errJob)
	for name, c := range map[string]struct {
		callers int
		jobs    []job
		want    string
	}{
		"all fail":            {4, []job{fail}, "3 attempts: fails, skips, skips, skips"},
		"one host":            {1, []job{fail}, "3 attempts: fails"},
		"a retry succeeds":    {3, []job{fail, succeed}, "2 attempts: skips, skips, succeeds"},
		"a holder dies":       {3, []job{die, succeed}, "2 attempts: dies, skips, succeeds"},
		"the last one dies":   {4, []job{fail, fail, die}, "3 attempts: dies, reports a death, skips, skips"},
		"no time for a third": {3, []job{fail, slow}, "2 attempts: fails, skips, skips"},
		"a death leaves no time": {3, []job{func(ctx context.Context, lease *lockfile.Lease) error {
			time.Sleep(58*time.Minute + 30*time.Second)
			return die(ctx, lease)
		}}, "1 attempts: dies, reports a death, skips"},
	} {
		onBench(t, func(b *bench) {
			f := b.fire(c.callers, twoRetries, c.jobs...)
			if got := f.outcome(); got != c.want {
				b.Errorf("%s: %s", name, got)
			}
			for i := 1; i < len(f.starts); i++ {
				if gap := f.starts[i] - f.starts[i-1]; gap < time.Minute || gap > 2*time.Minute+5*time.Second {
					b.Errorf("%s: attempts at %s", name, f.starts)
				}
			}
			if got := answerOf(b.lock().Run(b.Context(), lockfile.RunOptions{Schedule: everyHour, At: b.began, Retries: 9}, fail)); got != "skips" {
				b.Errorf("%s: a latecomer who allows more retries %s", name, got)
			}
			b.wantSilence()
		})
	}
}

func TestFirstCallerFixesTheRetriesAndTheDelay(t *testing.T) {
	onBench(t, func(b *bench) {
		ctx, leave := context.WithTimeout(b.Context(), time.Second)
		defer leave()
		_ = b.lock().Run(ctx, lockfile.RunOptions{Schedule: everyHour, Retries: 1, RetryDelay: 10 * time.Minute}, fail)
		if got := b.attempt(retrying); got != "is busy" {
			b.Errorf("during the delay, a caller with RetryFailed %s", got)
		}
		if got := answerOf(b.run(lockfile.RunOptions{Schedule: everyHour, Retries: 5, RetryDelay: time.Second}, fail)); got != "fails" {
			b.Error(got)
		}
		b.wantElapsed("the only retry fails", 10*time.Minute, 10*time.Minute+5*time.Second)
		if got := b.attempt(retrying); got != "skips" {
			b.Errorf("after the last attempt, a caller with RetryFailed %s", got)
		}
	})
}

func TestWindowBoundsOnlyTheFirstAttempt(t *testing.T) {
	onBench(t, func(b *bench) {
		options := lockfile.RunOptions{Schedule: everyHour, CatchUp: time.Minute, Retries: 1}
		f := b.fire(2, options, lasting(10*time.Minute, errJob), succeed)
		b.pause(30 * time.Minute)
		if got := f.outcome(); got != "2 attempts: skips, succeeds" {
			b.Error(got)
		}
		b.wantElapsed("the retry is made", 30*time.Minute, 31*time.Minute)
	})
}

func TestFailureIsReportedWhenThePeriodEndsBeforeItsRetry(t *testing.T) {
	for name, block := range map[string]func(*bench){
		"pause":     func(b *bench) { b.pause(time.Hour) },
		"busy lock": func(b *bench) { b.acquire(time.Hour) },
	} {
		onBench(t, func(b *bench) {
			f := b.fire(3, lockfile.RunOptions{Schedule: everyMinute, Retries: 1, RetryDelay: 10 * time.Second}, fail)
			block(b)
			if got := f.outcome(); got != "1 attempts: fails, skips, skips" {
				b.Errorf("%s: %s", name, got)
			}
		})
	}
}

func TestFailureIsReportedAtOnceIfNoRetryCouldFollow(t *testing.T) {
	onBench(t, func(b *bench) {
		if got := b.fire(1, twoRetries, lasting(59*time.Minute, errJob)).outcome(); got != "1 attempts: fails" {
			b.Error(got)
		}
		b.wantElapsed("the caller reports", 59*time.Minute, 59*time.Minute)
	})
}

func TestNoRetryStartsInTheLastMomentsOfAPeriod(t *testing.T) {
	onBench(t, func(b *bench) {
		f := b.fire(2, twoRetries, fail)
		b.pause(time.Hour - 4*time.Second)
		if got := f.outcome(); got != "1 attempts: fails, skips" {
			b.Error(got)
		}
	})
}

func TestSlowHostSkipsOnceALaterPeriodHasBeenAttempted(t *testing.T) {
	onBench(t, func(b *bench) {
		time.Sleep(time.Hour)
		_ = b.run(hourly, fail)
		for _, options := range []lockfile.RunOptions{hourly, twoRetries} {
			_ = want[*lockfile.SkippedError](b, b.lockAt(-time.Minute).Run(b.Context(), options, fail))
		}
		b.wantElapsed("both have gone", time.Hour, time.Hour)
	})
}

// The period ends sooner for a host whose clock is fast, so that one reports the death.
func TestNoRetryFollowsTheReportOfADeath(t *testing.T) {
	onBench(t, func(b *bench) {
		options := lockfile.RunOptions{Schedule: everyHour, Retries: 2, RetryDelay: 3 * time.Minute}
		f := b.fire(2, options, lasting(55*time.Minute, lockfile.ErrStillRunning))
		_ = want[*lockfile.DiedError](b, b.lockAt(2*time.Minute).Run(b.Context(), options, fail))
		if got := f.outcome(); got != "1 attempts: dies, skips" {
			b.Error(got)
		}
	})
}

func TestReportedAttemptCannotBeWithdrawn(t *testing.T) {
	onBench(t, func(b *bench) {
		options := lockfile.RunOptions{Schedule: everyHour, Retries: 1}
		_ = b.run(hourly, fail)
		var cutOff atomic.Bool
		lease, err := b.through(key, func(ctx context.Context, r storeCall) error {
			if cutOff.Load() {
				return fault(lockfile.Unknown)
			}
			return r.send(ctx)
		}).Hold(b.Context(), options)
		b.must(err)
		cutOff.Store(true)
		_ = want[*lockfile.DiedError](b, b.run(options, fail))
		cutOff.Store(false)
		_ = lease.Release(lockfile.ErrNotStarted)
		if got := b.attempt(options); got != "skips" {
			b.Error(got, b.body())
		}
	})
}

func TestStandbyTakesOverSoonAndAsksLittle(t *testing.T) {
	for _, c := range []struct{ ttl, delay time.Duration }{{3 * time.Second, time.Second}, {10 * time.Second, time.Second}, {time.Minute, time.Minute}} {
		for _, life := range []time.Duration{0, 1700 * time.Millisecond, 25 * time.Second, 10 * time.Minute} {
			onBench(t, func(b *bench) {
				options := lockfile.RunOptions{Options: lockfile.Options{TTL: c.ttl}, Schedule: everyHour, Retries: 1, RetryDelay: c.delay}
				b.start(options, lasting(life, lockfile.ErrStillRunning))
				requests := 0
				standby := b.through(key, func(ctx context.Context, r storeCall) error { requests++; return r.send(ctx) })
				b.must(standby.Run(b.Context(), options, func(context.Context, *lockfile.Lease) error {
					b.wantElapsed(fmt.Sprintf("with %+v, the standby starts", c), life+c.delay, life+c.ttl+c.delay+5*time.Second)
					// Its arrival costs one request, and its own claim two.
					if rate := float64(requests-3) / b.elapsed().Seconds(); rate > 0.5 {
						b.Errorf("%+v: %d requests in %s", c, requests, b.elapsed())
					}
					b.Logf("%+v: %s after the death, with %d requests in %s", c, b.elapsed()-life, requests, b.elapsed())
					return nil
				}))
			})
		}
	}
}

func TestUnlockSettlesThePeriod(t *testing.T) {
	forever := lasting(time.Hour, nil)
	for name, c := range map[string]struct {
		job   job
		after time.Duration
		now   bool
		want  string
	}{
		"running":          {forever, 0, false, "1 attempts: loses, skips, skips"},
		"running, at once": {forever, 0, true, "1 attempts: loses, skips, skips"},
		"dead":             {die, 70 * time.Second, false, "1 attempts: dies, skips, skips"},
		"about to fail":    {lasting(time.Second, errJob), 0, false, "1 attempts: fails, skips, skips"},
		"between attempts": {fail, 10 * time.Second, false, "1 attempts: fails, skips, skips"},
	} {
		onBench(t, func(b *bench) {
			f := b.fire(3, twoRetries, c.job)
			time.Sleep(c.after)
			_, err := b.lock().Unlock(b.Context(), lockfile.UnlockOptions{Now: c.now})
			b.must(err)
			if got := f.outcome(); got != c.want || b.attempt(retrying) != "skips" || b.status().Period.Retry != nil {
				b.Errorf("%s: %s, leaving %s", name, got, b.body())
			}
			b.wantElapsed("all have gone", 0, c.after+30*time.Second)
			_ = b.run(again(hourly), fail)
			if got := b.attempt(retrying); got != "skips" {
				b.Errorf("%s: after a run by hand, a caller %s", name, got)
			}
		})
	}
}

func TestUnlockOfAnotherOfItsLocksSettlesThePeriodToo(t *testing.T) {
	for _, now := range []bool{false, true} {
		eitherOrder(t, func(b *bench, other *lockfile.Lock) {
			done := b.both(twoRetries, other, lasting(time.Hour, nil))
			_, err := other.Unlock(b.Context(), lockfile.UnlockOptions{Now: now})
			b.must(err)
			if got := answerOf(<-done); got != "loses" || len(b.status().History()) != 1 {
				b.Error(now, got, b.body())
			}
		})
	}
}

func TestAnyOtherLossOfAnotherOfItsLocksIsRetried(t *testing.T) {
	for name, spoil := range map[string]func(*bench, context.Context, storeCall) error{
		"outage": func(*bench, context.Context, storeCall) error { return fault(lockfile.Unknown) },
		"damage": func(b *bench, ctx context.Context, r storeCall) error {
			b.mem.Put("db", []byte("<html>"))
			defer b.mem.Put("db", []byte(`{"cloudlock":1,"state":"free"}`))
			return r.send(ctx)
		},
	} {
		onBench(t, func(b *bench) {
			other := b.through("db", func(ctx context.Context, r storeCall) error {
				if b.elapsed() > time.Second && b.elapsed() < time.Minute {
					return spoil(b, ctx, r)
				}
				return r.send(ctx)
			})
			if err := <-b.both(twoRetries, other, lasting(5*time.Minute, nil)); err != nil || len(b.status().History()) != 2 {
				b.Error(name, err, b.body())
			}
		})
	}
}

func TestStatusShowsARetryOnlyWhileOneCanBeExpected(t *testing.T) {
	onBench(t, func(b *bench) {
		wantRetry := func(wanted string) {
			b.Helper()
			got := "none"
			if r := b.status().Period.Retry; r != nil {
				got = fmt.Sprintf("%d of %d, running: %v", r.Attempt, r.Attempts, r.DueAt.IsZero())
			}
			if got != wanted {
				b.Errorf("after %s the retry is %s; want %s", b.elapsed(), got, wanted)
			}
		}
		ctx, leave := context.WithTimeout(b.Context(), 2*time.Minute)
		defer leave()
		b.running.Go(func() { _ = b.lock().Run(ctx, twoRetries, lasting(20*time.Second, errJob)) })
		for _, wanted := range []string{"none", "2 of 3, running: false", "2 of 3, running: false", "2 of 3, running: true", "3 of 3, running: false"} {
			synctest.Wait()
			wantRetry(wanted)
			time.Sleep(30 * time.Second)
		}
		time.Sleep(2 * time.Minute)
		wantRetry("none") // nobody stands by any more
	})
}

func TestAgainMakesOneAttemptAtOnce(t *testing.T) {
	onBench(t, func(b *bench) {
		time.Sleep(30 * time.Minute)
		options := lockfile.RunOptions{Schedule: everyHour, CatchUp: time.Minute, Retries: 2, Again: true}
		if got := b.fire(1, options, fail).outcome(); got != "1 attempts: fails" || b.status().Period.Retry != nil {
			b.Error(got, b.body())
		}
	})
}
