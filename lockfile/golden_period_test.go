package lockfile_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func clockOf(t time.Time) string { return t.Format("15:04") }

func TestGoldenPeriodOfFormat1GoesOnWithItsHistoryAndFence(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden("", "format1-period.json")
		if got, p := b.attempt(hourly), b.status().Period; got != "skips" || clockOf(p.NextRun) != "03:00" {
			b.Errorf("the caller %s, with %+v", got, p)
		}
		_ = b.run(plain, fail)
		if !strings.HasPrefix(b.body(), `{"cloudlock":1,`) {
			b.Errorf("a plain run has changed the format: %s", b.body())
		}
		b.must(b.run(twoRetries, func(_ context.Context, lease *lockfile.Lease) error {
			if lease.Attempt() != 2 || lease.Fence() != 4 {
				b.Errorf("attempt %d has the fence %d", lease.Attempt(), lease.Fence())
			}
			return nil
		}))
		if got := describeRuns(b.status().History()); got != "succeeded 0|failed|failed 1|succeeded 0" || strings.Contains(b.body(), `"period"`) {
			b.Error(got, b.body())
		}
	})
	onBench(t, func(b *bench) {
		b.putGolden("", "format1-kept.json") // this does not say when the next run is due
		time.Sleep(3 * time.Minute)
		b.must(b.run(lockfile.RunOptions{Schedule: everyMinute}, succeed))
		if s := b.status(); describeRuns(s.History()) != "succeeded 0|missed 2 runs|failed 3" || s.Fence != 813 {
			b.Error(b.body())
		}
	})
}

func TestGoldenAttemptsKeepTheirMeaning(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden("", "format3-attempt.json")
		s := b.status()
		if got := describeRuns(s.History()); got != "missed 2 runs|succeeded 0|missed" || s.Period.Clash.Host != "web-2" {
			b.Error(got, s.Period)
		}
		// The holder is dead. Its one retry comes after the lease and the stored delay.
		if got := answerOf(b.run(twoRetries, fail)); got != "fails" || clockOf(time.Now().UTC()) != "02:06" {
			b.Error(got, time.Now())
		}
	})
	for _, name := range []string{"format3-reported.json", "format3-stopped.json"} {
		onBench(t, func(b *bench) {
			b.putGolden("", name)
			if got := b.attempt(twoRetries); got != "skips" {
				b.Errorf("%s: the caller %s", name, got)
			}
		})
	}
}

func TestGoldenEntryKeepsItsMeaning(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden("", "format3-entered.json")
		b.wantOwed(catchingUp, false)
		if s := b.status(); clockOf(s.Period.Missed) != "01:30" || clockOf(s.Period.NextRun) != "04:00" || *s.Sequence != 41 || s.Paused == nil {
			b.Errorf("%s, with %+v", s, s.Period)
		}
	})
}
