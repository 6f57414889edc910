package lockfile_test

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var (
	simSeed         = flag.Uint64("sim.seed", 1, "the simulation's first seed")
	simAcquisitions = flag.Int("sim.acquisitions", 2500, "run further seeds until locks have been taken this often")
	simEvents       = flag.Int("sim.events", 25, "how many events to show before a violation")
)

// TestSimulation has every kind of caller contend while requests are lost, late,
// repeated and throttled, and processes pause and die. The judges are in the
// files sim_judge_*_test.go.
func TestSimulation(t *testing.T) {
	var total tally
	seed := *simSeed
	for ; total.acquisitions < *simAcquisitions; seed++ {
		w := simulate(t, seed)
		if w.violations != nil {
			t.Fatalf("seed %d on %s with %+v, after %d acquisitions:\n%s\nreplay: go test ./lockfile -run 'TestSimulation$' -sim.seed %d -sim.acquisitions 1",
				seed, w.traits.URL, w.mix, total.acquisitions, strings.Join(w.violations, "\n"), seed)
		}
		total.add(w.tally)
	}
	t.Logf("%d seeds: %+v", seed-*simSeed, total)
}

func TestSimulationReplays(t *testing.T) {
	for seed := range uint64(8) {
		first, second := simulate(t, seed).events, simulate(t, seed).events
		if len(first) == 0 || !slices.Equal(first, second) {
			same := 0
			for same < min(len(first), len(second))-1 && first[same] == second[same] {
				same++
			}
			t.Errorf("seed %d gave\n%s\nand then, in place of the last,\n%s", seed, strings.Join(first[max(0, same-*simEvents):same+1], "\n"), second[same])
		}
	}
}

// A tally counts the jobs that ran and the grants of Acquire, which are unattended, and
// how many of them were of each kind.
type tally struct{ acquisitions, unattended, inSlot, shared, several, tracked, sequenced, undisturbed, requests int }

func (t *tally) add(more tally) {
	t.acquisitions += more.acquisitions
	t.unattended += more.unattended
	t.inSlot += more.inSlot
	t.shared += more.shared
	t.several += more.several
	t.tracked += more.tracked
	t.sequenced += more.sequenced
	t.requests += more.requests
	t.undisturbed += more.undisturbed
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// A mix is the kinds of operation that one seed uses. Leaving some out lets the
// others reach states that they otherwise would not.
type mix struct {
	locks []string

	keep, steps, slots, shared, sequences bool
	operators, forced, byHand             bool
	// period, unless it is zero, has most exclusive runs be for a period of that
	// length or for a key. With twoSchedules some have a longer period.
	period       time.Duration
	twoSchedules bool
	// undisturbed is a seed with no fault and no operator, of which more is asked.
	undisturbed bool
}

func simulate(t *testing.T, seed uint64) (w *world) {
	synctest.Test(t, func(*testing.T) {
		w = newWorld(seed)
		r := w.dice(0)
		w.shake(r)
		hosts := make([]*host, 2+r.IntN(4))
		for i := range hosts {
			hosts[i] = w.newHost(uint64(i + 1))
			hosts[i].rate = pick(r, 0.99, 1, 1.01)
			hosts[i].wallOffset += pick(r, 0, between(r, -10*time.Minute, 10*time.Minute))
		}
		if w.byHand {
			w.putByHand(r, 20*w.ttl)
		}
		w.storm(hosts)
		w.checkAtRest()
		w.checkRecovery(hosts)
		if w.period > 0 {
			w.checkDueWork()
		}
		w.inFlight.Wait()
	})
	return w
}

// shake picks the world's faults and its mix.
func (w *world) shake(r *rand.Rand) {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	w.ttl = pick(r, 3*time.Second, 6*time.Second, 6*time.Second, time.Minute, 10*time.Minute)
	w.storeOffset, w.serverSkew = between(r, -time.Hour, time.Hour), pick(r, 0, 900*time.Millisecond)
	w.locks = []string{"a", "b", "c"}[:pick(r, 1, 1, 1, 1, 1, 2, 2, 3)]
	w.keep, w.steps, w.slots, w.shared, w.sequences = oneIn(3), oneIn(2), oneIn(2), oneIn(3), oneIn(4)
	if w.undisturbed = oneIn(20); w.undisturbed {
		w.ttl = 6 * time.Second // short enough for callers to wait their turn
	} else {
		w.faultRate, w.longDelays, w.pauses = pick(r, 0.02, 0.05, 0.1, 0.25), pick(r, 0, 0, 5, 30), !oneIn(4)
		w.operators, w.forced, w.byHand = oneIn(2), oneIn(6), oneIn(8)
		if w.dice(7).IntN(4) == 0 {
			w.limitWrites() // sim_limit_test.go judges order under that limit
		}
	}
	if oneIn(3) {
		w.period, w.twoSchedules = pick[time.Duration](r, 2, 4, 12)*w.ttl, oneIn(3)
	}
}

// storm has every host act until one of them has had its fill. Then the faults
// stop, and each must finish what it is doing and get its locks once more.
func (w *world) storm(hosts []*host) {
	const operations = 40
	var running sync.WaitGroup
	for _, h := range hosts {
		running.Go(func() {
			r := h.dice(h.number << 8)
			for range operations {
				time.Sleep(between(r, 1, pick(r, w.ttl/10, w.ttl, 2*w.ttl)))
				if !w.faulty() {
					break
				}
				h.act(r)
			}
			w.calm.Store(true)
			h.mustGetThrough(r, w.pickShares(r))
		})
	}
	done := make(chan struct{})
	go func() { running.Wait(); close(done) }()
	w.attend(done)
	w.inFlight.Wait()
	w.freeForever()
}

// mustGetThrough waits for its locks now that no new faults occur.
func (h *host) mustGetThrough(r *rand.Rand, o order) {
	limit := 6*signatureLife + 100*h.ttl
	var err error
	for began := time.Now(); time.Since(began) < limit; time.Sleep(between(r, 1, h.ttl)) {
		err = h.spawn().run(r, o.with(lockfile.Options{TTL: h.ttl, Wait: 20 * time.Second}))
		busy, isBusy := errors.AsType[*lockfile.BusyError](err)
		_, isForeign := errors.AsType[*lockfile.ForeignError](err)
		switch {
		case err == nil:
			return
		case isBusy && busy.Status.ExpiresIn != lockfile.Forever:
			time.Sleep(busy.Status.ExpiresIn / 2)
		case h.writeGap > 0 && h.ttl <= 3*h.writeGap && strings.Contains(err.Error(), "answers too slowly"):
			// Waiting for two writes of others can use up half of so short a lease.
		case !isBusy && !isForeign && !errors.Is(err, lockfile.ErrLost):
			h.fail("host %d fails without a fault: %v", h.number, err)
			return
		}
	}
	h.fail("host %d never got %s: %v", h.number, o, err)
}

// checkRecovery kills a holder, and has a stranger try once, a lease and 3 s later.
func (w *world) checkRecovery(hosts []*host) {
	r := w.dice(6)
	everything := w.everything().with(lockfile.Options{TTL: w.ttl})
	shares := w.pickShares(r).with(lockfile.Options{TTL: w.ttl})
	hosts[0].mustGetThrough(r, everything)
	if w.slots || w.shared {
		hosts[0].mustGetThrough(r, shares) // a slot may still be closing
	}
	// A slot's minimum hold that has just ended on one server still lasts on a slower one.
	time.Sleep(w.serverSkew)

	victim, died := hosts[0].spawn(), time.Time{}
	err := victim.runAll(victim.ctx, pick(r, shares, everything), func(context.Context, *lockfile.Lease) error {
		time.Sleep(between(r, 1, 2*w.ttl))
		victim.kill()
		died = time.Now()
		return lockfile.ErrStillRunning
	})
	if died.IsZero() {
		w.fail("a free lock could not be taken: %v", err)
		return
	}
	time.Sleep(time.Until(died.Add(w.ttl + 3*time.Second)))
	if err := hosts[1].spawn().run(r, pick(r, shares, everything)); err != nil {
		w.fail("no recovery within the lease and 3 s: %v", err)
	}
	hosts[1].mustGetThrough(r, everything)
}
