package state

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
)

func TestOnlyARunningLeaseHasAHolder(t *testing.T) {
	for s, want := range map[lockfile.State]struct{ holds, occupied, leased bool }{
		lockfile.Held:    {true, true, true},
		lockfile.Revoked: {false, true, true},
		lockfile.Closing: {false, false, true},
		lockfile.Expired: {},
		lockfile.Free:    {},
	} {
		status := lockfile.Status{State: s, Holder: &lockfile.Holder{ID: "a"}}
		if Holds(status, "a") != want.holds || (len(Occupied(status)) == 1) != want.occupied || HasLease(status) != want.leased {
			t.Errorf("%s: want %+v", s, want)
		}
		if Holds(status, "b") {
			t.Errorf("%s: a stranger holds it", s)
		}
	}
}

func TestQuestionsAboutALockReachItsSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock, err := lockfile.New(&storetest.Memory{}, "job")
		if err != nil {
			t.Fatal(err)
		}
		hold := func(slot string) *lockfile.Lease {
			time.Sleep(time.Minute)
			lease, err := lock.Hold(t.Context(), lockfile.RunOptions{Options: lockfile.Options{Pool: []string{slot}, Keep: true}})
			if err != nil {
				t.Fatal(err)
			}
			return lease
		}
		// Release returns the result that it is given.
		_ = hold("blue").Release(nil)
		_ = hold("red").Release(errors.New("failed"))
		running := hold("blue")
		defer func() { _ = running.Release(nil) }()

		status, err := lock.Status(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if parts := Occupied(status); len(parts) != 1 || NamedSlot(parts[0]) != "blue" || !Holds(status, running.ID()) {
			t.Errorf("the occupied parts are %+v; want the slot blue", parts)
		}
		if runs := AllRuns(status); len(runs) != 2 || runs[0].Slot != "red" || runs[1].Slot != "blue" {
			t.Errorf("the runs are %+v; want red's and then blue's", runs)
		}
		if last, success := LastRuns(status); last == nil || last.Outcome != lockfile.Failed || success == nil {
			t.Errorf("the last run is %+v, and the last success %+v", last, success)
		}
	})
}
