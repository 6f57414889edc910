package lockfile_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
)

// The bench begins at midnight, when both of these are due.
var frequent, nightly = onCron("*/5 * * * *"), onCron("0 0 * * *")

func onCron(fields string) lockfile.RunOptions {
	s, err := schedule.Cron("CRON_TZ=UTC " + fields)
	if err != nil {
		panic(err)
	}
	return lockfile.RunOptions{Schedule: s}
}

func again(o lockfile.RunOptions) lockfile.RunOptions { o.Again = true; return o }

func retried(o lockfile.RunOptions) lockfile.RunOptions { o.RetryFailed = true; return o }

func neverStart(context.Context, *lockfile.Lease) error { return lockfile.ErrNotStarted }

func TestOnlyTheSameSchedulesClaimIsASkip(t *testing.T) {
	const refused = "is refused"
	for _, row := range []struct {
		name   string
		before func(*bench)
		// single is what becomes of the nightly job, and retried of it with RetryFailed.
		single, retried string
	}{
		{"the other succeeded", func(b *bench) { b.must(b.run(frequent, succeed)) }, refused, refused},
		{"the other failed", func(b *bench) { _ = b.run(frequent, fail) }, refused, refused},
		{"the other never started", func(b *bench) { _ = b.run(frequent, neverStart) }, "runs", "runs"},
		{"the other failed in a later period", func(b *bench) { time.Sleep(5 * time.Minute); _ = b.run(frequent, fail) }, refused, refused},
		{"the other succeeded, and ours then failed", func(b *bench) {
			b.must(b.run(frequent, succeed))
			_ = b.run(again(nightly), fail)
		}, "skips", "runs"},
		{"the other failed, and ours was withdrawn", func(b *bench) {
			_ = b.run(frequent, fail)
			_ = b.run(again(nightly), neverStart)
		}, refused, refused},
		{"ours succeeded, and the other then failed", func(b *bench) {
			b.must(b.run(nightly, succeed))
			time.Sleep(5 * time.Minute)
			_ = b.run(frequent, fail)
		}, "skips", "skips"},
		{"ours failed, and the other was withdrawn", func(b *bench) {
			_ = b.run(nightly, fail)
			time.Sleep(5 * time.Minute)
			_ = b.run(frequent, neverStart)
		}, "skips", "runs"},
		{"the other failed, and a slow host ran our last period again", func(b *bench) {
			_ = b.run(frequent, fail)
			b.must(b.lockAt(-time.Minute).Run(b.Context(), again(nightly), succeed))
		}, refused, refused},
	} {
		for i, options := range []lockfile.RunOptions{nightly, retried(nightly)} {
			onBench(t, func(b *bench) {
				row.before(b)
				options.Wait = time.Hour
				began, got := b.elapsed(), "runs"
				err := b.run(options, succeed)
				if busy, ok := errors.AsType[*lockfile.BusyError](err); ok && busy.OtherSchedule == "*/5 * * * * in UTC" {
					got = refused
				} else if _, ok := errors.AsType[*lockfile.SkippedError](err); ok {
					got = "skips"
				} else if err != nil {
					got = err.Error()
				}
				if want := []string{row.single, row.retried}[i]; got != want || b.elapsed() != began {
					b.Errorf("%s: after %s caller %d %s, but should be one that %s at once", row.name, b.elapsed()-began, i, got, want)
				}
			})
		}
	}
}

func TestSecondJobOnOneScheduleIsRefused(t *testing.T) {
	host, _ := os.Hostname()
	for _, c := range []struct {
		job, host string
		after     time.Duration
		want      string
	}{
		{"vacuum", host, 29 * time.Second, "is busy"},
		{"vacuum", host, 32 * time.Second, "skips"},
		{"vacuum", "elsewhere", 0, "skips"},
		{"backup --password secret", host, 0, "skips"},
		{"", host, 0, "skips"},
	} {
		onBench(t, func(b *bench) {
			options := nightly
			options.Job = "backup --password secret"
			b.must(b.run(options, succeed))
			object, err := b.mem.Get(b.Context(), key)
			b.must(err)
			moved := strings.ReplaceAll(b.body(), `"host":"`+host+`"`, `"host":"`+c.host+`"`)
			_, err = b.mem.Replace(b.Context(), key, []byte(moved), object.Version)
			b.must(err)

			time.Sleep(c.after)
			options.Job = c.job
			if got := b.attempt(options); got != c.want {
				b.Errorf("%+v: the caller %s", c, got)
			}
			if hash := b.storedClaim().Job; len(hash) != 4 {
				b.Errorf("the job is stored as %q, which is not 16 bits", hash)
			}
		})
	}
}

type storedClaim struct{ Due, Job string }

func (b *bench) storedClaim() storedClaim {
	b.Helper()
	var record struct{ Periods struct{ Last storedClaim } }
	b.must(json.Unmarshal([]byte(b.body()), &record))
	return record.Periods.Last
}

// dueLater expects a run only in every second period.
type dueLater struct{ lockfile.Schedule }

func (dueLater) Due(t time.Time) time.Time { return t.Add(2 * time.Hour) }

func TestClaimRecordsWhenTheNextRunIsDue(t *testing.T) {
	onBench(t, func(b *bench) {
		for _, step := range []struct {
			options lockfile.RunOptions
			job     job
			due     string
		}{
			{hourly, neverStart, ""},
			{hourly, fail, "2000-01-01T02:00:00Z"},
			{hourly, neverStart, "2000-01-01T02:00:00Z"},
			{kept, succeed, "2000-01-01T02:00:00Z"},
			{lockfile.RunOptions{Schedule: dueLater{everyHour}}, succeed, "2000-01-01T06:00:00Z"},
		} {
			_ = b.run(step.options, step.job)
			if got := b.storedClaim().Due; got != step.due {
				b.Errorf("after %s the next run is due at %q; want %q", b.elapsed(), got, step.due)
			}
			time.Sleep(time.Hour)
		}
	})
}
