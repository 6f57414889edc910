//go:build unix

package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var errJob = errors.New("the job failed")

// record makes one run in this process, which is much cheaper than a program.
func record(t *testing.T, store lockfile.Store, name string, o lockfile.RunOptions, result error) *lockfile.Lock {
	t.Helper()
	lock, err := lockfile.New(store, name)
	check(t, err)
	o.Keep = true
	if err := lock.Run(t.Context(), o, func(context.Context, *lockfile.Lease) error { return result }); !errors.Is(err, result) {
		t.Fatal(err)
	}
	return lock
}

func TestLargeLabelsFitBesideAFullHistory(t *testing.T) {
	t.Parallel()
	bucket := testenv.NewBucket(t, testenv.Local)
	store := bucket.Store(t)
	output := func(args ...string) []byte {
		t.Helper()
		command := exec.Command(testenv.Binary(t), args...)
		var stderr strings.Builder
		command.Env, command.Stderr = append(bucket.Env(), "CLOUDLOCK_LOCK=job"), &stderr
		out, err := command.Output()
		if err != nil || stderr.Len() > 0 {
			t.Fatalf("%s: %v: %s", args[0], err, &stderr)
		}
		return out
	}
	wantRuns := func(want int) {
		t.Helper()
		var runs []struct{ Outcome string }
		check(t, json.Unmarshal(output("history", "--json"), &runs))
		if len(runs) != want {
			t.Fatalf("the history has %d runs, want %d", len(runs), want)
		}
	}

	// The record is as large as it gets: every key, a period and a pause too.
	var lock *lockfile.Lock
	for i := range 32 {
		lock = record(t, store, "job", lockfile.RunOptions{Once: fmt.Sprint(i)}, nil)
	}
	output("run", "--schedule", "CRON_TZ=Europe/Berlin 30 2 29 feb *", "true")
	_, err := lock.Pause(t.Context(), time.Hour, strings.Repeat("r", 200))
	check(t, err)
	wantRuns(20)

	label := "--label=note=" + strings.Repeat("x", 7800)
	_, err = lock.Resume(t.Context())
	check(t, err)
	output("run", label, "true")
	wantRuns(20)
}
