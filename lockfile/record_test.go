package lockfile_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
)

// The golden files are what released versions have stored. They never change: a
// new format gets files of its own.
func goldenRecords(t testing.TB) map[string][]byte {
	paths, err := filepath.Glob("testdata/format*.json")
	if err != nil || len(paths) == 0 {
		t.Fatal("no golden files: ", err)
	}
	records := map[string][]byte{}
	for _, path := range paths {
		if records[filepath.Base(path)], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return records
}

func TestGoldenRecordsOpenWhole(t *testing.T) {
	for name, body := range goldenRecords(t) {
		if again, err := lockfile.Reencode(body); err != nil || string(again) != string(body) {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, again, body)
		}
	}
}

func TestGoldenRecordsKeepTheirMeaning(t *testing.T) {
	golden := goldenRecords(t)
	for name, state := range map[string]lockfile.State{
		"held": lockfile.Held, "step": lockfile.Held, "revoked": lockfile.Revoked, "closing": lockfile.Closing, "kept": lockfile.Free,
	} {
		onBench(t, func(b *bench) {
			b.mem.Put(key, golden["format1-"+name+".json"])
			if got := b.status().State; got != state {
				b.Errorf("%s is %s", name, got)
			}
			_ = want[*lockfile.BusyError](b, b.run(plain, fail))
		})
	}
	onBench(t, func(b *bench) {
		b.mem.Put(key, golden["format1-held.json"])
		holder := lockfile.Holder{
			ID: "5f2c9e0b7a1d4c3e8b6a0f9d2e7c1b4a", Host: "web-3", User: "deploy", PID: 4242, Command: "backup.sh",
			CIURL: "https://ci.example/jobs/7", Pod: "jobs/backup-1", Labels: map[string]string{"team": "storage"},
			AcquiredAt: time.Date(2026, 12, 25, 2, 0, 0, 0, time.UTC),
		}
		if s := b.status(); !reflect.DeepEqual(*s.Holder, holder) || s.ExpiresIn != time.Minute {
			b.Errorf("%+v", s)
		}

		time.Sleep(time.Until(holder.AcquiredAt))
		b.mem.Put(key, golden["format1-kept.json"])
		if s := b.status(); s.Fence != 812 || *s.LastRun.ExitCode != 3 || s.LastSuccess.Host != "web-1" || s.AvailableIn != 30*time.Second {
			b.Errorf("%+v", s)
		}
		_ = want[*lockfile.SkippedError](b, b.run(lockfile.RunOptions{Once: "v7"}, fail))
		_ = want[*lockfile.SkippedError](b, b.run(lockfile.RunOptions{Schedule: everyMinute}, fail))
	})
}

func TestUnknownFieldsSurviveEveryWriter(t *testing.T) {
	onBench(t, func(b *bench) {
		b.mem.Put(key, []byte(`{"cloudlock":1,"state":"held","ttl":"1m","keep":true,"fence":1,"top":{"n":12345678901234567890},
			"holder":{"id":"a","kind":"acquire","in_holder":1},"step":{"id":"s","ttl":"3s","in_step":2},
			"last_success":{"outcome":"succeeded","in_run":3},"period":{"schedule":"x","in_period":4}}`))
		has := func(fields ...string) {
			b.Helper()
			for _, field := range fields {
				if !strings.Contains(b.body(), field) {
					b.Errorf("%s is gone: %s", field, b.body())
				}
			}
		}
		_, err := b.lock().Extend(b.Context(), "a", 0)
		b.must(err)
		has(`"in_holder":1`, `"in_step":2`)
		b.must(b.lock().Release(b.Context(), "a"))
		_ = b.run(lockfile.RunOptions{Schedule: everyMinute}, fail)
		has(`"top":{"n":12345678901234567890}`, `"in_run":3`, `"in_period":4`, `"fence":2`)
	})
}

func TestOtherObjectsAreNeverTouched(t *testing.T) {
	held := string(goldenRecords(t)["format1-held.json"])
	for body, detail := range map[string]string{
		"":                                       "did not write",
		"a backup":                               "did not write",
		strings.Repeat("x", 1<<20):               "did not write",
		`{"state":"free"}`:                       "did not write",
		"null":                                   "did not write",
		held[:len(held)/2]:                       "damaged",
		strings.Replace(held, `"1m0s"`, "60", 1): "damaged",
		strings.Replace(held, `"1m0s"`, `"-1s"`, 1):    "damaged",
		strings.Replace(held, `"ttl":"1m0s",`, "", 1):  "damaged",
		strings.Replace(held, `"held"`, `"asleep"`, 1): "damaged",
		`{"cloudlock":1,"state":"held","ttl":"1m"}`:    "damaged",
		`{"cloudlock":99,"state":["free"]}`:            "newer",
	} {
		onBench(t, func(b *bench) {
			b.mem.Put(key, []byte(body))
			before, err := b.mem.Get(b.Context(), key)
			b.must(err)
			time.Sleep(time.Hour)
			lock, ctx := b.lock(), b.Context()
			errOf := func(_ lockfile.Status, err error) error { return err }
			for _, err := range []error{
				b.run(waiting(time.Hour), fail), b.run(kept, fail), b.run(lockfile.RunOptions{ID: "id"}, fail),
				errOf(lock.Acquire(ctx, lockfile.Options{})), errOf(lock.Extend(ctx, "id", 0)), lock.Release(ctx, "id"),
				errOf(lock.Unlock(ctx, lockfile.UnlockOptions{Now: true})), errOf(lock.Destroy(ctx, lockfile.DestroyOptions{Held: true})),
			} {
				if foreign := want[*lockfile.ForeignError](b, err); !strings.Contains(foreign.Error(), detail) || foreign.Hint == "" {
					b.Errorf("%.40q: %v", body, foreign)
				}
			}
			if after, _ := b.mem.Get(ctx, key); after.Version != before.Version {
				b.Errorf("%.40q was changed", body)
			}
			_, err = lock.Destroy(ctx, lockfile.DestroyOptions{Foreign: true})
			if left := b.status().State == lockfile.Foreign; left != (detail == "newer") || left != (err != nil) {
				b.Errorf("%.40q after a forced destroy: left %v, %v", body, left, err)
			}
		})
	}
}

func TestObjectOfTheJavaLibrary(t *testing.T) {
	for _, body := range []string{"2026-12-25T15:20:34.530907244", "2026-12-25T15:20"} {
		onBench(t, func(b *bench) {
			b.mem.Put(key, []byte(body))
			time.Sleep(119 * time.Second)
			_ = want[*lockfile.BusyError](b, b.run(plain, fail))
			time.Sleep(time.Second)
			if foreign := want[*lockfile.ForeignError](b, b.run(plain, fail)); !strings.Contains(foreign.Error(), "Java") || !strings.Contains(foreign.Hint, "unlock") {
				b.Errorf("%v: %s", foreign, foreign.Hint)
			}

			b.mem.Put(key, []byte(body))
			_, err := b.lock().Unlock(b.Context(), lockfile.UnlockOptions{})
			if err != nil || b.body() != "" || b.elapsed() < 240*time.Second {
				b.Errorf("unlock after %s: %v, leaving %q", b.elapsed(), err, b.body())
			}
		})
	}
}

// FuzzRecord checks that any body can be described, and that one which is taken
// for a record comes through being rewritten.
func FuzzRecord(f *testing.F) {
	for _, body := range goldenRecords(f) {
		f.Add(body)
	}
	f.Add([]byte(`{"cloudlock":1,"state":"free","new":[1],"holder":{"ID":"x","new":null}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		statusOf := func(body []byte) lockfile.Status {
			store := &storetest.Memory{Now: func() time.Time { return time.Unix(1e9, 0) }}
			store.Put(key, append([]byte{}, body...))
			lock, _ := lockfile.New(store, key)
			status, err := lock.Status(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			return status
		}
		status := statusOf(body)
		if status.String() == "" {
			t.Fatal("no state")
		}
		once, err := lockfile.Reencode(body)
		if err != nil {
			return
		}
		twice, err := lockfile.Reencode(once)
		if err != nil || string(once) != string(twice) {
			t.Fatalf("%v\n%s\n%s", err, once, twice)
		}
		if again := statusOf(once); again.String() != status.String() || again.Fence != status.Fence {
			t.Fatalf("%v became %v", status, again)
		}
	})
}

// An older release takes turns at a record whose format it knows, so the number must be
// the lowest at which nothing that a caller has to obey can be overlooked.
func TestRecordIsWrittenInTheOldestFormatThatIsSafe(t *testing.T) {
	pause := func(b *bench) {
		b.must(b.run(kept, succeed))
		_, err := b.lock().Pause(b.Context(), time.Minute, "")
		b.must(err)
	}
	for name, c := range map[string]struct {
		use    func(*bench)
		format string
	}{
		"held":      {func(b *bench) { b.acquire(0) }, "1"},
		"kept":      {func(b *bench) { b.must(b.run(kept, succeed)) }, "1"},
		"key":       {func(b *bench) { b.must(b.run(once, succeed)) }, "1"},
		"slots":     {func(b *bench) { b.must(b.run(inSlots(2), succeed)) }, "2"},
		"sequence":  {func(b *bench) { b.must(b.run(build(7), succeed)) }, "3"},
		"period":    {func(b *bench) { b.must(b.run(hourly, succeed)) }, "3"},
		"pause":     {pause, "3"},
		"old pause": {func(b *bench) { pause(b); b.must(b.run(waiting(time.Hour), succeed)) }, "1"},
	} {
		onBench(t, func(b *bench) {
			if c.use(b); !strings.HasPrefix(b.body(), `{"cloudlock":`+c.format+",") {
				b.Errorf("%s is not in format %s: %s", name, c.format, b.body())
			}
		})
	}
}
