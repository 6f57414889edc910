package lockfile_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func describeRuns(runs []lockfile.PastRun) string {
	var all []string
	for _, run := range runs {
		text := string(run.Outcome)
		if run.ExitCode != nil {
			text += fmt.Sprint(" ", *run.ExitCode)
		}
		all = append(all, strings.TrimSpace(text+" "+run.Reason))
	}
	return strings.Join(all, "|")
}

type wordyError string

func (e wordyError) Error() string  { return string(e) }
func (e wordyError) Reason() string { return string(e) }

func TestHistoryHasTheLastTwentyRunsAndADeadHolderAtOnce(t *testing.T) {
	onBench(t, func(b *bench) {
		for range 25 {
			b.must(b.run(kept, lasting(7*time.Second, nil)))
		}
		_ = b.run(kept, fail)
		_ = b.run(kept, die)
		time.Sleep(2 * time.Minute)
		s := b.status()
		wanted := "failed its holder died|failed" + strings.Repeat("|succeeded 0", 18)
		if got := describeRuns(s.History()); got != wanted || s.LastRun.Reason != "its holder died" {
			b.Error(got)
		}
		if run := s.History()[5]; run.EndedAt.Sub(run.StartedAt) != 7*time.Second {
			b.Errorf("%+v", run)
		}
	})
}

func TestHistoryKeepsItsRoomBesideKeysAndPeriods(t *testing.T) {
	onBench(t, func(b *bench) {
		for i := range 40 {
			b.must(b.run(lockfile.RunOptions{Once: fmt.Sprint(i)}, succeed))
		}
		for range 20 {
			_ = b.run(lockfile.RunOptions{Schedule: everyMinute}, lasting(time.Minute, wordyError(strings.Repeat("x", 300))))
		}
		if size, runs := len(b.body()), len(b.status().History()); size > 4500 || runs < 8 {
			b.Errorf("%d runs in %d bytes", runs, size)
		}
	})
}

func TestReasonForAnUnlockReachesTheJobAndTheHistory(t *testing.T) {
	for _, now := range []bool{false, true} {
		onBench(t, func(b *bench) {
			for _, o := range []lockfile.RunOptions{plain, kept} {
				done := b.start(o, lasting(time.Hour, nil))
				_, err := b.lock().Unlock(b.Context(), lockfile.UnlockOptions{Reason: "it hangs", Now: now})
				b.must(err)
				if lost := want[*lockfile.LostError](b, <-done); !strings.HasSuffix(lost.Reason, ": it hangs") || !strings.Contains(lost.Reason, "@") {
					b.Error(lost)
				}
			}
			b.must(b.run(kept, succeed))
			if got := describeRuns(b.status().History()); !strings.HasPrefix(got, "succeeded 0|failed revoked by ") || strings.Contains(b.body(), "revocation") {
				b.Error(got, b.body())
			}
		})
	}
}

func TestPauseLeavesAJobAloneSpendsNoPeriodAndEnds(t *testing.T) {
	onBench(t, func(b *bench) {
		periodic := lockfile.RunOptions{Schedule: everyMinute}
		running := b.start(plain, lasting(5*time.Minute, nil))
		_, err := b.lock().Pause(b.Context(), time.Hour, "new disks")
		b.must(err)
		b.must(<-running)
		_ = want[*lockfile.SkippedError](b, b.run(periodic, fail))
		for _, o := range []lockfile.RunOptions{plain, shared, {Once: "k"}, {Schedule: everyMinute, Again: true}} {
			if busy := want[*lockfile.BusyError](b, b.run(o, fail)); !strings.Contains(busy.Error(), "new disks") {
				b.Error(busy)
			}
		}
		found, err := b.lock().Resume(b.Context())
		if err != nil || found.Paused == nil || b.objects() != "" {
			b.Error(found, err, b.objects())
		}
		b.must(b.run(periodic, succeed))

		s, err := b.lock().Pause(b.Context(), time.Hour, "")
		b.must(err)
		if !s.Period.NextRun.Equal(s.Paused.Until) {
			b.Errorf("%+v", s.Period)
		}
		b.must(b.run(waiting(2*time.Hour), succeed))
		if late := time.Since(s.Paused.Until); late < 0 || late > 2*time.Second {
			b.Errorf("the waiter ran %s after the pause", late)
		}
	})
}

func TestOutputOfAFailureOutlastsLaterSuccesses(t *testing.T) {
	onBench(t, func(b *bench) {
		if o, err := b.lock().Output(b.Context(), false); o != nil || err != nil {
			b.Error(o, err)
		}
		long := append(bytes.Repeat([]byte("\xff\n"), 20000), "the end"...)
		for _, run := range []struct {
			result error
			text   []byte
		}{{errJob, long}, {nil, []byte("fine")}, {lockfile.ErrNotStarted, []byte("never")}} {
			lease := b.hold(kept)
			_ = lease.Release(run.result)
			b.must(lease.SaveOutput(b.Context(), run.text))
		}
		last, err := b.lock().Output(b.Context(), false)
		b.must(err)
		failed, err := b.lock().Output(b.Context(), true)
		b.must(err)
		if string(last.Text) != "fine" || !bytes.Equal(failed.Text, long[len(long)-lockfile.MaxOutput:]) || failed.Outcome != lockfile.Failed {
			b.Errorf("%q, and %d bytes", last.Text, len(failed.Text))
		}
	})
}

func TestKeepAliveRidesOutAnOutageAndEndsWithTheRelease(t *testing.T) {
	onBench(t, func(b *bench) {
		id := b.acquire(time.Minute)
		done := make(chan error, 1)
		b.running.Go(func() { done <- b.lock().KeepAlive(b.Context(), id, 0, nil) })
		time.Sleep(time.Hour)
		b.setFault(failWith(lockfile.Denied))
		time.Sleep(5 * time.Minute)
		b.setFault(nil)
		time.Sleep(10 * time.Second)
		_ = want[*lockfile.BusyError](b, b.run(plain, fail))
		b.must(b.run(stepOf(id, time.Minute), lasting(5*time.Minute, nil)))
		b.must(b.lock().Release(b.Context(), id))
		if err := <-done; !errors.Is(err, lockfile.ErrLost) || b.objects() != "" {
			b.Error(err, b.objects())
		}
	})
}

func TestWorkThatAnInnerLockCouldNotStopKeepsTheOuterToo(t *testing.T) {
	onBench(t, func(b *bench) {
		err := b.run(plain, func(ctx context.Context, _ *lockfile.Lease) error { return b.lockNamed("inner").Run(ctx, plain, die) })
		if !errors.Is(err, lockfile.ErrStillRunning) || b.status().State != lockfile.Held {
			b.Errorf("%v, leaving %s", err, b.body())
		}
	})
}
