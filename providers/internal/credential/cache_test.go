package credential

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/lookup"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// numbered returns credentials whose nth look-up gives n, good for an hour,
// unless before says otherwise. The look-up ignores its context.
func numbered(log *slog.Logger, before func(n int64) error) *Cache[int64] {
	var calls atomic.Int64
	return NewCache(log, func(context.Context) (int64, time.Time, error) {
		n := calls.Add(1)
		return n, time.Now().Add(time.Hour), before(n)
	}, "a hint")
}

func within(t *testing.T, c *Cache[int64], d time.Duration) (int64, error) {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	return c.Get(ctx)
}

func wantValue(t *testing.T, c *Cache[int64], want int64) {
	t.Helper()
	if got, err := within(t, c, time.Second); got != want || err != nil {
		t.Fatalf("got %d, %v; want %d", got, err, want)
	}
}

func wantFault(t *testing.T, c *Cache[int64], want lockfile.Fault) {
	t.Helper()
	if _, err := within(t, c, time.Second); err == nil || lockfile.FaultOf(err) != want {
		t.Fatalf("got %v (fault %d), want fault %d", err, lockfile.FaultOf(err), want)
	}
}

func TestASlowLookupServesALaterRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := numbered(nil, func(int64) error { time.Sleep(2500 * time.Millisecond); return nil })
		wantFault(t, c, lockfile.Unreachable)
		wantFault(t, c, lockfile.Unreachable)
		wantValue(t, c, 1)
	})
}

func TestASlowFailureReachesALaterRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := numbered(nil, func(int64) error { time.Sleep(1500 * time.Millisecond); return ErrNoSource })
		wantFault(t, c, lockfile.Unreachable)
		time.Sleep(time.Second)
		wantFault(t, c, lockfile.NoCredentials)
	})
}

func TestAHungLookupIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := numbered(nil, func(n int64) error {
			if n == 1 {
				<-t.Context().Done()
			}
			return nil
		})
		wantFault(t, c, lockfile.Unreachable)
		time.Sleep(retryAfter)
		wantValue(t, c, 2)
	})
}

func TestRenewalIsEarlyAndItsFailureCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := numbered(nil, func(n int64) error {
			if n == 2 {
				return StatusError{Status: 503}
			}
			return nil
		})
		wantValue(t, c, 1)
		time.Sleep(50 * time.Minute)
		wantValue(t, c, 1)
		time.Sleep(6 * time.Minute)
		wantValue(t, c, 1) // starts the look-up that fails
		time.Sleep(time.Minute)
		wantValue(t, c, 1) // starts the one that works
		synctest.Wait()
		wantValue(t, c, 3)
		time.Sleep(time.Hour)
		wantValue(t, c, 4)
		c.Forget()
		wantValue(t, c, 5)
	})
}

func TestLookupFailures(t *testing.T) {
	const secret = "hunter2"
	for _, c := range []struct {
		err          error
		first, later lockfile.Fault // before and after a look-up has worked
	}{
		{ErrNoSource, lockfile.NoCredentials, lockfile.Unreachable},
		{errors.New(`the SDK cannot parse {"key": "` + secret + `"}`), lockfile.NoCredentials, lockfile.Unreachable},
		{&fs.PathError{Path: `{"key": "` + secret + `"}`, Err: fs.ErrNotExist}, lockfile.NoCredentials, lockfile.Unreachable},
		{StatusError{Status: 400}, lockfile.NoCredentials, lockfile.NoCredentials},
		{StatusError{Status: 429}, lockfile.Throttled, lockfile.Throttled},
		{StatusError{Status: 503}, lockfile.Throttled, lockfile.Throttled},
		{context.DeadlineExceeded, lockfile.Throttled, lockfile.Throttled},
	} {
		for worked, want := range map[bool]lockfile.Fault{false: c.first, true: c.later} {
			err := explain(c.err, nil, worked, "a hint")
			if lockfile.FaultOf(err) != want || strings.Contains(err.Error(), secret) {
				t.Errorf("%v (worked %t): got %v (fault %d), want fault %d", c.err, worked, err, lockfile.FaultOf(err), want)
			}
		}
	}
}

func TestOnlyTheFirstLookupIsPendingAndOnlyForItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := numbered(nil, func(int64) error { <-t.Context().Done(); return nil })
		for try, want := range []bool{true, true, true, false} {
			if _, err := within(t, c, 9*time.Second); errors.Is(err, lookup.ErrPending) != want {
				t.Errorf("try %d: %v", try, err)
			}
		}
	})
}

func TestAFailingRenewalIsWarnedOfOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		c := numbered(slog.New(slog.NewTextHandler(&log, nil)), func(n int64) error {
			if n > 1 {
				return StatusError{Status: 403, Message: "The role is gone"}
			}
			return nil
		})
		for range 59 {
			if _, err := c.Get(t.Context()); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
		}
		synctest.Wait()
		if text := log.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, "another 4m30s") || !strings.Contains(text, "The role is gone") {
			t.Errorf("the log is %q", text)
		}
	})
}
