package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
)

var (
	everyMinute, _ = schedule.Every(time.Minute)
	everyHour, _   = schedule.Every(time.Hour)

	hourly   = lockfile.RunOptions{Schedule: everyHour}
	retrying = lockfile.RunOptions{Schedule: everyHour, RetryFailed: true}
	once     = lockfile.RunOptions{Once: "v7"}
)

// attempt says what becomes of one caller.
func (b *bench) attempt(options lockfile.RunOptions) string {
	ran := false
	err := b.run(options, func(context.Context, *lockfile.Lease) error { ran = true; return nil })
	if _, ok := errors.AsType[*lockfile.SkippedError](err); ok && !ran {
		return "skips"
	}
	if _, ok := errors.AsType[*lockfile.BusyError](err); ok && !ran {
		return "is busy"
	}
	if err == nil && ran {
		return "runs"
	}
	return fmt.Sprint(err)
}

func TestPeriodTable(t *testing.T) {
	for _, row := range []struct {
		name   string
		before func(*bench, lockfile.RunOptions)
		wait   time.Duration
		// single is for a period alone, and retried for RetryFailed and for a key.
		single, retried string
	}{
		{"has succeeded", func(b *bench, o lockfile.RunOptions) { b.must(b.run(o, succeed)) }, 0, "skips", "skips"},
		{"has succeeded, and another run holds the lock", func(b *bench, o lockfile.RunOptions) { b.must(b.run(o, succeed)); b.acquire(0) }, 0, "skips", "skips"},
		{"is running", func(b *bench, o lockfile.RunOptions) { b.start(o, lasting(time.Minute, nil)) }, 0, "skips", "is busy"},
		{"will succeed", func(b *bench, o lockfile.RunOptions) { b.start(o, lasting(time.Minute, nil)) }, 5 * time.Minute, "skips", "skips"},
		{"will fail", func(b *bench, o lockfile.RunOptions) { b.start(o, lasting(time.Minute, errJob)) }, 5 * time.Minute, "skips", "runs"},
		{"failed", func(b *bench, o lockfile.RunOptions) { _ = b.run(o, fail) }, 0, "skips", "runs"},
		{"died", func(b *bench, o lockfile.RunOptions) { _ = b.run(o, die); time.Sleep(63 * time.Second) }, 0, "skips", "runs"},
		{"died just now", func(b *bench, o lockfile.RunOptions) { _ = b.run(o, die) }, 0, "skips", "is busy"},
		{"died just now, and we wait", func(b *bench, o lockfile.RunOptions) { _ = b.run(o, die) }, 5 * time.Minute, "skips", "runs"},
		{"is open, but the lock is held", func(b *bench, _ lockfile.RunOptions) { b.start(plain, lasting(time.Minute, nil)) }, 0, "is busy", "is busy"},
		{"stayed open", func(b *bench, o lockfile.RunOptions) {
			done := b.start(kept, lasting(time.Minute, nil))
			b.attempt(o)
			b.must(<-done)
		}, 0, "runs", "runs"},
		{"never started", func(b *bench, o lockfile.RunOptions) {
			_ = b.run(o, func(context.Context, *lockfile.Lease) error { return lockfile.ErrNotStarted })
		}, 0, "runs", "runs"},
		{"succeeded, and then a plain run failed", func(b *bench, o lockfile.RunOptions) { b.must(b.run(o, succeed)); _ = b.run(plain, fail) }, 0, "skips", "skips"},
		{"succeeded, and then failed again", func(b *bench, o lockfile.RunOptions) {
			b.must(b.run(o, succeed))
			o.Again = true
			if err := b.run(o, fail); !errors.Is(err, errJob) {
				b.Errorf("Again: %v", err)
			}
		}, 0, "skips", "skips"},
	} {
		for i, options := range []lockfile.RunOptions{hourly, retrying, once} {
			onBench(t, func(b *bench) {
				row.before(b, options)
				options.Wait = row.wait
				if got, want := b.attempt(options), []string{row.single, row.retried, row.retried}[i]; got != want {
					b.Errorf("work that %s: caller %d %s, but should be one that %s", row.name, i, got, want)
				}
			})
		}
	}
}

func TestEarlyStartCountsForTheComingPeriod(t *testing.T) {
	everyTen, _ := schedule.Every(10 * time.Second)
	for _, c := range []struct {
		schedule lockfile.Schedule
		at       time.Duration
		want     string
	}{
		{everyMinute, 54 * time.Second, "skips"}, {everyMinute, 55 * time.Second, "runs"},
		{everyTen, 8 * time.Second, "skips"}, {everyTen, 9 * time.Second, "runs"},
	} {
		onBench(t, func(b *bench) {
			options := lockfile.RunOptions{Schedule: c.schedule}
			b.must(b.run(options, succeed))
			time.Sleep(c.at)
			if got := b.attempt(options); got != c.want {
				b.Errorf("%s at %s: %s", c.schedule, c.at, got)
			}
			time.Sleep(6 * time.Second)
			if got := b.attempt(options); got == c.want {
				b.Errorf("%s just after %s: %s too", c.schedule, c.at, got)
			}
		})
	}
}

func TestWaiterWhosePeriodHasPassedClaimsNothing(t *testing.T) {
	onBench(t, func(b *bench) {
		done := b.start(kept, lasting(70*time.Minute, nil))
		late := hourly
		late.Wait = lockfile.Forever
		if got := b.attempt(late); got != "is busy" || b.elapsed() > 61*time.Minute {
			b.Errorf("after %s the waiter %s", b.elapsed(), got)
		}
		b.must(<-done)
		if got := b.attempt(hourly); got != "runs" {
			b.Errorf("the next period's caller %s", got)
		}
	})
}

func TestSlowHostNeverTakesALaterFailureForItsOwnSuccess(t *testing.T) {
	onBench(t, func(b *bench) {
		_ = b.run(retrying, fail)
		_ = want[*lockfile.BusyError](b, b.lockAt(-20*time.Second).Run(b.Context(), retrying, succeed))
	})
}

func TestClaimThatLandsAfterACancellationSpendsNoPeriod(t *testing.T) {
	onBench(t, func(b *bench) {
		ctx, cancel := context.WithCancel(b.Context())
		var late func() error
		b.setFault(func(ctx context.Context, method string, apply func() error) error {
			if method == "Get" {
				return apply()
			}
			b.setFault(nil)
			late = apply
			cancel()
			return hang(ctx, method, nil)
		})
		if err := b.lock().Run(ctx, hourly, fail); !errors.Is(err, context.Canceled) || late() == nil || b.attempt(hourly) != "runs" {
			b.Errorf("%v, leaving %s", err, b.body())
		}
	})
}

type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }
func (c exitCode) ExitCode() int { return int(c) }

func TestOnlyAnExitCodeCountsAsSuccessOnceTheLeaseIsLost(t *testing.T) {
	for result, next := range map[error]string{nil: "runs", exitCode(1): "runs", exitCode(0): "skips"} {
		onBench(t, func(b *bench) {
			_ = want[*lockfile.LostError](b, b.run(once, func(ctx context.Context, _ *lockfile.Lease) error {
				b.setFault(hang)
				<-ctx.Done()
				b.setFault(nil)
				return result
			}))
			if got := b.attempt(once); got != next {
				b.Errorf("after %v, the next caller %s", result, got)
			}
		})
	}
}

func TestClockFarAheadSpendsNoPeriod(t *testing.T) {
	onBench(t, func(b *bench) {
		err := want[*lockfile.StoreError](b, b.lockAt(3*time.Minute).Run(b.Context(), hourly, fail))
		if !strings.Contains(err.Error(), "3m0s ahead") || b.body() != "" {
			b.Errorf("%v, leaving %q", err, b.body())
		}
		b.must(b.lockAt(100*time.Second).Run(b.Context(), hourly, succeed))
		b.must(b.lockAt(time.Hour).Run(b.Context(), once, succeed))
		if age := b.status().LastSuccess.EndedAt.Sub(b.began); age != 0 {
			b.Errorf("the history is off the store's clock by %s", age)
		}
	})
}

func TestOnceRemembersThirtyTwoKeys(t *testing.T) {
	onBench(t, func(b *bench) {
		for i := range 33 {
			b.must(b.run(lockfile.RunOptions{Once: fmt.Sprint("secret-", i)}, succeed))
		}
		if second, first := b.attempt(lockfile.RunOptions{Once: "secret-1"}), b.attempt(lockfile.RunOptions{Once: "secret-0"}); second != "skips" || first != "runs" {
			b.Errorf("the second key %s, and the first %s", second, first)
		}
		if strings.Contains(b.body(), "secret") {
			b.Error("a key is in the record")
		}
	})
}

func TestBerlinRunsOnceOnEveryDayOf2027(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	nightly, cronErr := schedule.Cron("CRON_TZ=Europe/Berlin 30 2 * * *")
	if err != nil || cronErr != nil {
		t.Fatal(err, cronErr)
	}
	onBench(t, func(b *bench) {
		runs, firings := map[string]int{}, 0
		// This cron fires whenever the clock shows 02:30, or has just jumped over it.
		for at := time.Date(2027, 1, 1, 0, 0, 0, 0, berlin); at.Year() == 2027; at = at.Add(30 * time.Minute) {
			shown, before := at.Format("15:04"), at.Add(-time.Minute).Format("15:04")
			if shown != "02:30" && (before > "02:30" || shown < "02:30") {
				continue
			}
			firings++
			for _, lateness := range []time.Duration{-3 * time.Second, time.Second, 25 * time.Second} {
				time.Sleep(time.Until(at.Add(lateness)))
				if b.attempt(lockfile.RunOptions{Schedule: nightly}) == "runs" {
					runs[at.Format(time.DateOnly)]++
				}
			}
		}
		for day, n := range runs {
			if n != 1 {
				b.Errorf("%d runs on %s", n, day)
			}
		}
		if len(runs) != 365 || firings != 366 {
			b.Errorf("runs on %d days, from %d firings", len(runs), firings)
		}
	})
}
