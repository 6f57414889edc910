package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// sleepUntil waits until the bench, which begins at midnight, has run for d.
func (b *bench) sleepUntil(d time.Duration) { time.Sleep(d - b.elapsed()) }

// wantPeriod checks when the next run is due, and since when one has been missed for a pause.
func (b *bench) wantPeriod(nextRun, missed time.Duration) {
	b.Helper()
	p, wantMissed := b.status().Period, b.began.Add(missed)
	if missed == 0 {
		wantMissed = time.Time{}
	}
	if p == nil || !p.NextRun.Equal(b.began.Add(nextRun)) || !p.Missed.Equal(wantMissed) {
		b.Errorf("after %s: %+v; want the next run at %s and the missed one at %s", b.elapsed(), p, nextRun, missed)
	}
}

func TestAnotherScheduleRunsOnlyAfterHalfTheShorterPeriod(t *testing.T) {
	for _, c := range []struct {
		first, second string
		at            time.Duration
		want          string
	}{
		{"0 0 * * *", "0 5 * * *", 5 * time.Hour, "is busy"},
		{"0 0 * * *", "0 12 * * *", 12 * time.Hour, "is busy"},
		{"0 0 * * *", "1 12 * * *", 12*time.Hour + time.Minute, "runs"},
		{"0 0 * * *", "30 * * * *", 30 * time.Minute, "is busy"},
		{"0 0 * * *", "31 * * * *", 31 * time.Minute, "runs"},
		{"0 * * * *", "30 0 * * *", 30 * time.Minute, "is busy"},
		{"0 * * * *", "31 0 * * *", 31 * time.Minute, "runs"},
	} {
		onBench(t, func(b *bench) {
			b.must(b.run(onCron(c.first), succeed))
			time.Sleep(c.at)
			if got := b.attempt(onCron(c.second)); got != c.want || (b.status().Period.Clash != nil) != (got == "is busy") {
				b.Errorf("%+v: the caller %s, and leaves %s", c, got, b.body())
			}
			if c.want == "runs" {
				b.wantLogged("last ran on the schedule")
			}
		})
	}
}

func TestClashShowsUntilAPeriodPassesWithoutOne(t *testing.T) {
	onBench(t, func(b *bench) {
		for night := range time.Duration(3) {
			b.sleepUntil(night * day)
			b.must(b.run(nightly, succeed))
			b.sleepUntil(night*day + 5*time.Hour + time.Second)
			if shown := b.status().Period.Clash != nil; shown != (night > 0) {
				b.Errorf("before the clash of night %d: %s", night, b.body())
			}
			if night < 2 {
				b.attempt(onCron("0 5 * * *"))
				b.forgetRequests()
				b.attempt(onCron("0 5 * * *"))
				b.wantRequests("Get Get") // a second host has nothing to add
			}
		}
		time.Sleep(time.Hour)
		if s := b.status(); s.Period.Clash != nil || len(s.History()) != 3 {
			b.Error(b.body())
		}
	})
}

func TestAgainAcceptsAChangeOfScheduleAtOnce(t *testing.T) {
	onBench(t, func(b *bench) {
		late, early := onCron("0 23 * * *"), onCron("0 2 * * *")
		b.sleepUntil(23 * time.Hour)
		_ = b.run(late, fail)
		_ = want[*lockfile.BusyError](b, b.run(early, fail))
		b.must(b.run(again(early), succeed))
		if p := b.status().Period; p.Clash != nil || !strings.HasPrefix(p.Schedule, "0 2 ") {
			b.Errorf("%+v", p)
		}
		if got := b.attempt(late); got != "is busy" {
			b.Errorf("a straggler for the period that was attempted %s", got)
		}
		b.sleepUntil(26 * time.Hour)
		b.must(b.run(early, succeed))
	})
}

func TestAgainUsesTheScheduleOnRecord(t *testing.T) {
	byHand := lockfile.RunOptions{Again: true}
	onBench(t, func(b *bench) {
		if err := b.run(byHand, fail); !errors.Is(err, lockfile.ErrInvalid) || b.body() != "" {
			b.Error(err, b.body())
		}
		b.must(b.run(nightly, succeed))
		b.sleepUntil(2*day + 9*time.Hour)
		b.must(b.run(byHand, succeed))
		b.wantPeriod(3*day, 0)
		if got := b.attempt(nightly); got != "skips" || describeRuns(b.status().History()) != "succeeded 0|missed|succeeded 0" {
			b.Error(got, b.body())
		}
	})
	onBench(t, func(b *bench) {
		// No real zone has these offsets, so it is never that of the machine under test.
		b.mem.Put(key, []byte(`{"cloudlock":3,"state":"free","keep":true,"periods":{"last":{"start":"1999-12-29T00:20:00Z",
			"schedule":"30 2 * * * in local time (+01:10, +02:10)","due":"1999-12-30T00:20:00Z"}}}`))
		b.must(b.run(byHand, succeed))
		b.wantPeriod(20*time.Minute, 0)
	})
}

func TestRunThatAPauseCoveredIsMissedUntilOneStarts(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(hourly, succeed))
		b.sleepUntil(30 * time.Minute)
		covered, _ := b.pause(2 * time.Hour).PausedFirings()
		if covered.Count != 2 || covered.First.Sub(b.began) != time.Hour || covered.Last.Sub(b.began) != 2*time.Hour {
			b.Errorf("%+v", covered)
		}
		b.wantPeriod(3*time.Hour, 0)
		b.sleepUntil(150 * time.Minute)
		b.must(b.run(plain, succeed))
		b.wantPeriod(3*time.Hour, time.Hour)
		if covered, known := b.pause(time.Minute).PausedFirings(); covered.Count != 0 || !known {
			b.Errorf("%+v", covered)
		}
		b.wantPeriod(3*time.Hour, time.Hour)
		b.sleepUntil(3 * time.Hour)
		b.must(b.run(hourly, succeed))
		b.wantPeriod(4*time.Hour, 0)
		if strings.Contains(b.body(), `"pause"`) {
			b.Error(b.body())
		}
	})
}

func TestPauseDoesNotExcuseARunThatWasOverdue(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(nightly, succeed))
		b.sleepUntil(4 * day)
		b.pause(time.Minute)
		b.wantPeriod(day, 0)
		b.pause(3 * day)
		time.Sleep(4 * day)
		b.wantPeriod(day, 0)
	})
}

func TestFirstRunThatAPauseCoversIsMissedToo(t *testing.T) {
	onBench(t, func(b *bench) {
		b.sleepUntil(50 * time.Minute)
		b.pause(20 * time.Minute)
		b.sleepUntil(time.Hour)
		b.attempt(hourly)
		b.sleepUntil(80 * time.Minute)
		b.wantPeriod(2*time.Hour, time.Hour)
	})
}

func TestHistoryHasOneRowForAStretchOfMissedRuns(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(hourly, succeed))
		b.sleepUntil(4 * time.Hour)
		_ = b.run(hourly, neverStart)
		done := b.start(hourly, lasting(time.Minute, errJob))
		if got := describeRuns(b.status().History()); got != "missed 3 runs|succeeded 0" {
			b.Errorf("while the next one runs: %s", got)
		}
		<-done
		b.must(b.run(retrying, succeed))
		b.sleepUntil(6 * time.Hour)
		_ = b.run(hourly, die)
		b.sleepUntil(7 * time.Hour)
		b.must(b.run(hourly, succeed))
		history := b.status().History()
		if got := describeRuns(history); got != "succeeded 0|failed its holder died|missed|succeeded 0|failed|missed 3 runs|succeeded 0" {
			b.Fatal(got)
		}
		if row := history[5]; row.StartedAt.Sub(b.began) != time.Hour || row.EndedAt.Sub(b.began) != 3*time.Hour {
			b.Errorf("%+v", row)
		}
	})
}

func TestChangeOfScheduleMissesNoRunByItself(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(nightly, succeed))
		b.sleepUntil(day + time.Hour)
		b.must(b.run(onCron("0 1 * * *"), succeed))
		b.sleepUntil(3*day + 2*time.Hour)
		b.must(b.run(onCron("0 2 * * *"), succeed))
		if got := describeRuns(b.status().History()); got != "succeeded 0|missed|succeeded 0|succeeded 0" {
			b.Error(got)
		}
	})
}

func TestJobThatCannotStartIsRecordedAndLeavesThePeriodOpen(t *testing.T) {
	onBench(t, func(b *bench) {
		notFound := func(context.Context, *lockfile.Lease) error {
			return fmt.Errorf("%w: %w", lockfile.ErrNotStarted, exitCode(127))
		}
		if err := b.run(twoRetries, notFound); !errors.Is(err, lockfile.ErrNotStarted) {
			b.Error(err)
		}
		b.wantPeriod(0, 0)
		if got := b.fire(1, hourly, succeed).outcome(); got != "1 attempts: succeeds" || describeRuns(b.status().History()) != "succeeded 0|failed 127" {
			b.Error(got, b.body())
		}
	})
}

func (b *bench) enter(o lockfile.RunOptions) {
	b.Helper()
	b.must(b.lock().EnterSchedule(b.Context(), o.Schedule))
}

func (b *bench) wantOwed(o lockfile.RunOptions, wanted bool) {
	b.Helper()
	if owed, _, err := b.lock().Owed(b.Context(), o); err != nil || owed != wanted {
		b.Errorf("after %s, owed: %v, %v", b.elapsed(), owed, err)
	}
}

func TestEnteredScheduleOwesOnlyLaterFirings(t *testing.T) {
	onBench(t, func(b *bench) {
		time.Sleep(time.Minute)
		b.enter(hourly)
		b.wantRequests("Get Create")
		b.wantOwed(catchingUp, false)
		if got := b.attempt(catchingUp); got != "skips" {
			b.Error(got)
		}
		b.wantPeriod(time.Hour, 0)

		b.sleepUntil(2*time.Hour + time.Minute)
		b.forgetRequests()
		b.enter(onCron("0 * * * *"))
		b.wantRequests("Get")
		b.wantOwed(catchingUp, true)
		b.must(b.run(catchingUp, succeed))
		b.wantOwed(catchingUp, false)
		if got := describeRuns(b.status().History()); got != "succeeded 0|missed" || strings.Contains(b.body(), `"entry"`) {
			b.Error(got, b.body())
		}
	})
}

func TestEditedScheduleNeitherRepeatsARunNorSilencesAnAlarm(t *testing.T) {
	edited := onCron("0 3 * * *")
	edited.CatchUp = day
	onBench(t, func(b *bench) {
		b.must(b.run(nightly, succeed))
		b.sleepUntil(time.Hour)
		b.enter(edited)
		b.wantPeriod(day+3*time.Hour, 0)
		b.sleepUntil(3 * time.Hour)
		if got := b.attempt(edited); got != "skips" {
			b.Errorf("three hours after the night's run, the edited job %s", got)
		}
		b.sleepUntil(day + 3*time.Hour)
		b.must(b.run(edited, succeed))
		b.wantSilence()

		b.sleepUntil(3*day + time.Hour)
		b.enter(nightly)
		b.wantPeriod(2*day+3*time.Hour, 0)
		b.sleepUntil(4 * day)
		b.must(b.run(nightly, succeed))
		if got := describeRuns(b.status().History()); !strings.HasPrefix(got, "succeeded 0|missed the schedule has changed since|succeeded 0|succeeded 0") {
			b.Error(got)
		}
	})
}

func TestEntryGivesWayToHostsThatKeepTheOldSchedule(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(frequent, succeed))
		b.enter(onCron("0 0 1 6 *"))
		b.sleepUntil(5 * time.Minute)
		b.must(b.run(frequent, succeed))
		b.wantPeriod(152*day, 0) // that host may be about to get the new crontab
		b.sleepUntil(2 * time.Hour)
		b.must(b.run(frequent, succeed))
		b.wantPeriod(2*time.Hour+5*time.Minute, 0)
	})
}

func TestAtNamesTheFiring(t *testing.T) {
	onBench(t, func(b *bench) {
		time.Sleep(58 * time.Second)
		if got := b.fire(1, lockfile.RunOptions{Schedule: everyMinute, At: b.began}, succeed).outcome(); got != "1 attempts: succeeds" {
			b.Error(got)
		}
	})
}
