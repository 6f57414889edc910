package lockfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/queue"
)

// putGolden stores a golden file, at the time at which they are all set.
func (b *bench) putGolden(suffix, name string) {
	time.Sleep(time.Until(time.Date(2026, 12, 25, 2, 0, 10, 0, time.UTC)))
	body, err := os.ReadFile("testdata/" + name)
	b.must(err)
	b.mem.Put(key+suffix, body)
}

func TestGoldenSlotsKeepTheirMeaning(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden("", "format2-free.json")
		b.putGolden(".cloudlock-slot-blue", "format1-slot.json")
		if s := b.status(); s.State != lockfile.Held || slotStates(s) != "1:free 2:free blue:held green:free" {
			b.Errorf("%s with %s", s, slotStates(s))
		}
		_ = want[*lockfile.BusyError](b, b.run(plain, fail))
		_ = want[*lockfile.BusyError](b, b.run(fromPool("blue"), fail))
		b.must(b.run(fromPool("green"), succeed))

		b.putGolden("", "format2-draining.json")
		_ = want[*lockfile.BusyError](b, b.run(inSlots(2), fail))
	})
}

func TestGoldenHistoryPauseAndSequenceKeepTheirMeaning(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden("", "format1-history.json")
		s := b.status()
		if got := describeRuns(s.History()); got != "failed revoked by ops@admin: it hangs|failed 3|succeeded 0" {
			b.Error(got)
		}
		if run := s.History()[1]; run.Host != "web-2" || run.EndedAt.Format(time.TimeOnly) != "01:01:10" {
			b.Errorf("%+v", run)
		}
		if s.Paused == nil || s.Paused.Reason != "new disks" {
			b.Error(s)
		}
		if err := b.run(build(40), fail); !want[*lockfile.SkippedError](b, err).Outdated {
			b.Error(err)
		}
		if err := b.run(build(41), fail); !errors.Is(err, lockfile.ErrBusy) {
			b.Error(err)
		}
	})
}

func TestGoldenQueueAndOutputKeepTheirMeaning(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden(".cloudlock-queue", "queue1.json")
		var line []string
		for _, w := range b.status().Waiters() {
			line = append(line, fmt.Sprint(w.Host, " ", w.Since.Format(time.TimeOnly), " ", w.CIURL))
		}
		if got := strings.Join(line, "|"); got != "ci-3 02:00:02 |ci-2 02:00:01 https://ci.example/jobs/7|ci-1 02:00:00 " {
			b.Error(got)
		}

		b.putGolden(".cloudlock-output-failed", "output1.txt")
		o, err := b.lock().Output(b.Context(), true)
		b.must(err)
		if string(o.Text) != "no space left on device\n" || o.Slot != "blue" || o.Host != "web-2" || *o.ExitCode != 3 {
			b.Errorf("%+v", o)
		}
	})
}

func TestGoldenSurvivorsKeepTheirMeaning(t *testing.T) {
	for _, name := range []string{"format1-survivors.json", "format1-step-survivors.json"} {
		onBench(t, func(b *bench) {
			b.putGolden("", name)
			_, err := b.lock().Unlock(b.Context(), lockfile.UnlockOptions{})
			if holder := want[*lockfile.BusyError](b, err).Status.Holder; holder.Survivors != "PID 4250 (rsync)" {
				b.Errorf("%s: %+v", name, holder)
			}
		})
	}
}

func TestGoldenGuardedHolderKeepsItsMeaning(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden("", "format1-guarded.json")
		if s := b.status(); s.State != lockfile.Held || !s.Guarded {
			b.Errorf("%+v", s)
		}
	})
}

func TestGoldenBuildsKeepTheirMeaning(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden("", "format3-builds.json")
		b.putGolden(".cloudlock-output-failed", "output1-build.txt")
		output, err := b.lock().Output(b.Context(), true)
		b.must(err)
		time.Sleep(time.Minute) // the holder, who was rolling back, is dead

		var runs []string
		for _, run := range append(b.status().History(), output.PastRun) {
			runs = append(runs, fmt.Sprint(*run.Sequence, " ", run.EndedAt.Format(time.TimeOnly), " ", run.CIURL))
		}
		const build41 = "41 01:01:10 https://ci.example/jobs/8"
		if got := strings.Join(runs, "|"); got != "39 02:00:03 https://ci.example/jobs/9|"+build41+"|40 00:01:00 |"+build41 {
			b.Error(got)
		}
	})
}

func TestGoldenPausedSlotKeepsItsMeaning(t *testing.T) {
	onBench(t, func(b *bench) {
		b.putGolden("", "format2-free.json")
		b.putGolden(".cloudlock-slot-blue", "format3-slot-paused.json")
		_ = want[*lockfile.BusyError](b, b.run(fromPool("blue"), fail))
		b.must(b.run(fromPool("green"), succeed))
		b.must(b.run(plain, succeed))
	})
}

func TestGoldenCrowdedQueueOpensWhole(t *testing.T) {
	body, err := os.ReadFile("testdata/queue1-crowd.json")
	if err != nil {
		t.Fatal(err)
	}
	q, ok := queue.Parse(body)
	again, _ := q.Encode(q.Write, lockfile.MaxRecordSize)
	if !ok || !bytes.Equal(bytes.TrimSpace(again), bytes.TrimSpace(body)) {
		t.Errorf(" got %s\nwant %s", again, body)
	}
}
