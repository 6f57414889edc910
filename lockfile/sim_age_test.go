package lockfile_test

import (
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// TestSimulationUnderAnAgeRule runs a lock that is mostly taken by slot for days, in a
// bucket that deletes what is a day old. No judge excuses what the rule brings about.
func TestSimulationUnderAnAgeRule(t *testing.T) {
	jobs, deleted := 0, 0
	for seed := *simSeed; seed < *simSeed+6**simCrowds; seed++ {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(seed)
			w.ttl, w.locks, w.slots, w.shared, w.faultRate = 2*time.Hour, []string{"a"}, true, true, 0.005
			w.limitWrites()
			end := time.Now().Add(10 * day)
			var hosts sync.WaitGroup
			for number := range uint64(3) {
				hosts.Go(func() { w.newHost(number + 1).workUntil(end) })
			}
			for time.Now().Before(end) {
				time.Sleep(time.Hour)
				deleted += w.deleteOldObjects()
			}
			hosts.Wait()
			w.inFlight.Wait()
			if jobs += w.tally.acquisitions; w.violations != nil {
				t.Fatalf("seed %d on %s:\n%s", seed, w.traits.URL, strings.Join(w.violations, "\n"))
			}
		})
	}
	if t.Logf("%d jobs ran, and the rule deleted %d objects", jobs, deleted); jobs == 0 || deleted == 0 {
		t.Error("that shows nothing")
	}
}

// workUntil runs jobs of up to two days, with rests of as long between them.
func (h *host) workUntil(end time.Time) {
	r := h.dice(h.number << 8)
	for time.Now().Before(end) {
		p := h.spawn()
		_ = p.runFor(p.ctx, h.pickShares(r).with(lockfile.Options{TTL: h.ttl}), between(r, time.Second, pick(r, time.Hour, 2*day)), nil)
		time.Sleep(between(r, time.Second, pick(r, time.Hour, time.Hour, 2*day)))
	}
}

func (w *world) deleteOldObjects() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := len(w.blobs)
	maps.DeleteFunc(w.blobs, func(key string, b *blob) bool {
		old := w.stamp(1).Sub(b.modified) >= day
		if old {
			w.note("the age rule deletes " + key)
		}
		return old
	})
	return before - len(w.blobs)
}
