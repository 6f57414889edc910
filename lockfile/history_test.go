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
		if size, runs := len(b.body()), len(b.status().History()); size > 5500 || runs < 8 {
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
		if err != nil || found.Paused == nil {
			b.Error(found, err)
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

func TestNoOperatorsWriteChangesAPastRun(t *testing.T) {
	pause := func(b *bench) error { _, err := b.lock().Pause(b.Context(), time.Hour, "to look"); return err }
	resume := func(b *bench) error { _, err := b.lock().Resume(b.Context()); return err }
	unlock := func(b *bench) error {
		_, err := b.lock().Unlock(b.Context(), lockfile.UnlockOptions{Reason: "to tidy"})
		return err
	}
	// The first write comes while the dead holder's lease is running, or after it.
	for _, delay := range []time.Duration{30 * time.Second, time.Hour} {
		onBench(t, func(b *bench) {
			_ = b.run(kept, lasting(25*time.Second, lockfile.ErrStillRunning))
			time.Sleep(delay)
			for i, write := range []func(*bench) error{pause, resume, pause, unlock} {
				b.must(write(b))
				time.Sleep(10 * time.Minute)
				run := b.status().History()[0]
				if took := run.EndedAt.Sub(run.StartedAt); took < 17*time.Second || took > 25*time.Second || run.Reason != "its holder died" {
					b.Errorf("after write %d, the run took %s: %s", i, took, run.Reason)
				}
			}
		})
	}
}

func TestRunThatIsForcedOutLastsUntilThen(t *testing.T) {
	onBench(t, func(b *bench) {
		_, err := b.lock().Acquire(b.Context(), lockfile.Options{TTL: lockfile.Forever, Keep: true})
		b.must(err)
		time.Sleep(time.Hour)
		_, err = b.lock().Unlock(b.Context(), lockfile.UnlockOptions{Now: true})
		b.must(err)
		if run := b.status().LastRun; run.EndedAt.Sub(run.StartedAt) != time.Hour {
			b.Errorf("%+v", run)
		}
	})
}

func TestHistoryShowsEachRunsOwnSequence(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(b.run(build(811), succeed))
		_ = b.run(build(812), die)
		time.Sleep(2 * time.Minute)
		rollback := build(811).Options
		rollback.Rollback = true
		held, err := b.lock().Acquire(b.Context(), rollback)
		b.must(err)
		b.must(b.lock().ReleaseWithExitCode(b.Context(), held.Holder.ID, 0))
		var got []string
		for _, run := range b.status().History() {
			got = append(got, fmt.Sprint(*run.Sequence, " ", run.Outcome))
		}
		if strings.Join(got, "|") != "811 succeeded|812 failed|811 succeeded" {
			b.Error(got)
		}
	})
}

func TestTimeOutOfRangeCostsOnlyItsOwnEntry(t *testing.T) {
	onBench(t, func(b *bench) {
		b.mem.Put(key, []byte(`{"cloudlock":1,"state":"free","keep":true,"fence":3,
			"history":[["a",999999999999999,1,0],["b",1,9223372036854775807,0],["c",1700000000,5,0]]}`))
		if history := b.status().History(); len(history) != 1 || history[0].Host != "c" {
			b.Error(history)
		}
	})
}

func TestOperatorsReasonIsCutToFitAFullRecord(t *testing.T) {
	onBench(t, func(b *bench) {
		full := `{"cloudlock":1,"state":"held","ttl":"1m","keep":true,"holder":{"id":"x","command":"` + strings.Repeat("x", lockfile.MaxRecordSize-700) + `"}}`
		reason := strings.Repeat("<", 200)
		b.mem.Put(key, []byte(full))
		_, err := b.lock().Pause(b.Context(), time.Hour, reason)
		b.must(err)

		b.mem.Put(key, []byte(full))
		_, err = b.lock().Unlock(b.Context(), lockfile.UnlockOptions{Reason: reason})
		b.must(err)
		if s := b.status(); s.State != lockfile.Free || !strings.HasSuffix(s.LastRun.Reason, "<<<") {
			b.Error(s, s.LastRun)
		}
	})
}

func TestKeptLockIsKeptForEveryCaller(t *testing.T) {
	keptSlot := fromPool("blue")
	keptSlot.Keep = true
	for _, first := range []lockfile.RunOptions{kept, keptSlot} {
		onBench(t, func(b *bench) {
			b.must(b.run(fromPool("green"), succeed))
			b.must(b.run(first, succeed))
			for _, o := range []lockfile.RunOptions{fromPool("green"), shared, plain} {
				lease := b.hold(o)
				_ = lease.Release(errJob)
				if lease.Fence() == 0 {
					b.Errorf("no fence for %+v", o.Options)
				}
			}
			failures := 0
			for _, part := range append(b.status().Slots(), b.status()) {
				if part.LastRun != nil && part.LastRun.Outcome == lockfile.Failed {
					failures++
				}
			}
			if failures != 3 {
				b.Errorf("%d of 3 failures are recorded", failures)
			}
		})
	}
}

func TestCrowdOfCapturedJobsEndsTogetherUnderOneWriteASecond(t *testing.T) {
	onBench(t, func(b *bench) {
		b.store = &oneWriteASecond{Store: b.mem, written: map[string]time.Time{}}
		var leases []*lockfile.Lease
		for range 30 {
			leases = append(leases, b.hold(lockfile.RunOptions{Options: lockfile.Options{Slots: 30, Keep: true}}))
		}
		time.Sleep(5 * time.Second)
		for i, lease := range leases {
			b.running.Go(func() {
				time.Sleep(time.Duration(i) * 10 * time.Millisecond)
				var result error
				if i == 7 {
					result = errJob
				}
				_ = lease.Release(result)
				if err := lease.SaveOutput(b.Context(), fmt.Append(nil, "job ", i)); err != nil {
					b.Error(err)
				}
			})
		}
		b.running.Wait()
		if failed, err := b.lock().Output(b.Context(), true); err != nil || string(failed.Text) != "job 7" {
			b.Error(failed, err)
		}
	})
}

func TestBusySlotShowsItsLabelAndItsEnd(t *testing.T) {
	onBench(t, func(b *bench) {
		_, err := b.lock().Acquire(b.Context(), lockfile.Options{Pool: []string{"s1"}, TTL: 20 * time.Hour, Labels: map[string]string{"for": "demo"}})
		b.must(err)
		if err := b.run(fromPool("s1"), fail); !strings.HasSuffix(err.Error(), "[for=demo] until 2000-01-01T20:00:00Z") {
			b.Error(err)
		}
	})
}
