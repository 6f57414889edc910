package lockfile_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var simNights = flag.Int("sim.nights", 40, "how many seeds TestSimulationOfStandbys runs")

// TestSimulationOfStandbys has a fleet fire on a schedule, with catching up and retries,
// in the world of TestSimulation and under its faults and its judges. Its own are in
// sim_judge_standby_test.go.
func TestSimulationOfStandbys(t *testing.T) {
	t.Parallel()
	var total tally
	for seed := *simSeed; seed < *simSeed+uint64(*simNights); seed++ {
		w := simulateNights(t, seed)
		if w.violations != nil {
			t.Fatalf("seed %d on %s with %+v:\n%s\nreplay: go test ./lockfile -run OfStandbys -sim.seed %[1]d -sim.nights 1",
				seed, w.traits.URL, w.mix, strings.Join(w.violations, "\n"))
		}
		total.add(w.tally)
	}
	t.Logf("%d seeds: %+v", *simNights, total)
}

func simulateNights(t *testing.T, seed uint64) (w *world) {
	synctest.Test(t, func(*testing.T) {
		w = newWorld(seed)
		r := w.dice(0)
		w.shake(r)
		w.runNights(r)
	})
	return w
}

// nights is a fleet with one line in its crontabs, for the lock "a".
type nights struct {
	*world
	options lockfile.RunOptions
	// first is the start of the first period that is owed.
	first time.Time
	// sameClocks is set if every host agrees with the store.
	sameClocks bool

	// The world's mutex guards these. The maps go by the Unix time of a period's start.
	attempts map[int64][]*try
	answers  map[int64][]error
	// plainRuns has the time, on the store's clock, of each job that had no schedule.
	plainRuns []time.Time
	// pausesAsked has the time, on that clock too, of each call of Pause.
	pausesAsked []time.Time
}

const periodsInNights = 8

// runNights has every host fire in most periods, among operators and other users of the lock.
func (w *world) runNights(r *rand.Rand) {
	w.ttl, w.period = pick(r, 3*time.Second, 6*time.Second), pick(r, time.Minute, 2*time.Minute)
	w.locks, w.twoSchedules, w.byHand = w.locks[:min(len(w.locks), 2)], false, false
	if r.IntN(6) == 0 {
		w.undisturbed, w.faultRate, w.longDelays, w.operators = true, 0, 0, false
	}
	n := &nights{world: w, sameClocks: r.IntN(3) == 0, attempts: map[int64][]*try{}, answers: map[int64][]error{}}
	n.options = lockfile.RunOptions{Schedule: everyOf(w.period), CatchUp: pick(r, 0, w.period/4, w.period), Retries: r.IntN(4)}
	if n.options.TTL = w.ttl; n.options.Retries > 0 {
		n.options.RetryFailed, n.options.RetryDelay = true, pick(r, time.Second, w.ttl, 3*w.ttl)
	}
	w.note(fmt.Sprintf("the line has a catch-up of %s, and %d retries after %s", n.options.CatchUp, n.options.Retries, n.options.RetryDelay))
	n.enterSchedule()

	var fleet, others sync.WaitGroup
	for i := range 2 + r.Uint64N(4) {
		h := w.newHost(i + 1)
		if h.rate = pick(r, 0.99, 1, 1.01); !n.sameClocks {
			h.wallOffset += pick(r, 0, between(r, -20*time.Second, 20*time.Second), between(r, -maxClockOffset, maxClockOffset))
		}
		fleet.Go(func() { n.cron(h, &fleet) })
	}
	others.Go(func() { n.interfere(w.newHost(50), &others) })
	others.Go(n.watch)
	others.Wait()
	w.calm.Store(true)
	fleet.Wait()
	w.inFlight.Wait()
	n.judge()
}

func (n *nights) enterSchedule() {
	n.calm.Store(true)
	defer n.calm.Store(false)
	// A period that ends in a moment might end between the entry and the look at it.
	_, end := n.options.Schedule.Period(n.storeNow())
	time.Sleep(end.Sub(n.storeNow()) + n.period/2)
	n.first = end.Add(n.period)
	p := n.newHost(96).spawn()
	if err := p.lock("a").EnterSchedule(p.ctx, n.options.Schedule); err != nil {
		n.fail("a schedule cannot be entered without a fault: %v", err)
	}
}

func (n *nights) storeNow() time.Time { return time.Now().Add(n.storeOffset) }

func (n *nights) over() bool { return n.storeNow().Sub(n.first) > periodsInNights*n.period }

// cron fires on the host's own clock, now and then late or not at all.
func (n *nights) cron(h *host, fleet *sync.WaitGroup) {
	r := h.dice(h.number << 8)
	for i := range time.Duration(periodsInNights) {
		start := n.first.Add(i * n.period)
		time.Sleep(time.Until(start.Add(between(r, 1, pick(r, time.Second, time.Second, time.Second, n.period/2)) - h.wallOffset)))
		// In some periods no host fires. One that has slept through a period skips it.
		nobody := rand.New(rand.NewPCG(n.seed, uint64(i))).IntN(6) == 0
		if nobody || r.IntN(6) == 0 || time.Now().Add(h.wallOffset).Sub(start) > n.period*3/4 {
			continue
		}
		r := rand.New(rand.NewPCG(r.Uint64(), h.number))
		fleet.Go(func() { n.fire(h.spawn(), r, start) })
	}
}

// fire is one caller, whose job mostly fails.
func (n *nights) fire(p *process, r *rand.Rand, start time.Time) {
	o := order{{"a", n.options}}
	if len(n.locks) > 1 {
		o = append(o, item{lock: "b"})
	}
	ctx, stop := p.patience(r, o)
	defer stop()
	p.enter(ctx, o)
	err := lockfile.RunAll(ctx, p.requests(o), func(_ context.Context, lease *lockfile.Lease) error {
		t := &try{id: lease.ID(), number: lease.Attempt(), lateness: p.wall().Sub(start)}
		if !lease.ScheduledAt().Equal(start) {
			n.fail("a job for %s is told %s", start, lease.ScheduledAt())
		}
		length := between(r, time.Millisecond, pick(r, n.ttl/10, n.ttl, 3*n.ttl))
		if n.operators && r.IntN(4) == 0 {
			n.unlockIn(between(r, 1, length), rand.New(rand.NewPCG(r.Uint64(), 2)))
		}
		result := p.work(lease, length, pick(r, nil, errJob, errJob, errJob))
		if errors.As(result, &t.jobEnd) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.attempts[start.Unix()] = append(n.attempts[start.Unix()], t)
		}
		return result
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	p.call.ended = true
	n.note(fmt.Sprintf("host %d leaves the period %d with %T", p.number, start.Unix(), err))
	if ctx.Err() != nil {
		err = errInterrupted
	} else {
		n.judgeLeaving(p, start, err)
	}
	n.answers[start.Unix()] = append(n.answers[start.Unix()], err)
}

// unlockIn has an operator come while a job runs, which chance alone would seldom bring about.
func (n *nights) unlockIn(d time.Duration, r *rand.Rand) {
	n.inFlight.Go(func() {
		time.Sleep(d)
		_ = n.newHost(51).spawn().unlock(r, "a")
	})
}

var errInterrupted = errors.New("the caller was killed or interrupted")

// interfere pauses, resumes and unlocks, and runs jobs that have no schedule.
func (n *nights) interfere(h *host, running *sync.WaitGroup) {
	r := h.dice(h.number << 8)
	for !n.undisturbed && !n.over() {
		time.Sleep(between(r, 1, n.period))
		p, r := h.spawn(), rand.New(rand.NewPCG(r.Uint64(), 1))
		running.Go(func() {
			switch kind := r.IntN(6); {
			case kind < 2 && n.operators:
				_ = p.unlock(r, "a")
			case kind < 4 && n.operators:
				p.pausing = &pause{asked: time.Now(), length: between(r, 5*time.Second, n.period)}
				n.mu.Lock()
				n.pausesAsked = append(n.pausesAsked, n.storeNow())
				n.mu.Unlock()
				_, _ = p.lock("a").Pause(p.ctx, p.pausing.length, "maintenance")
			case kind == 4 && n.operators:
				p.pausing = &pause{asked: time.Now()}
				_, _ = p.lock("a").Resume(p.ctx)
			case kind == 5:
				_ = p.runAll(p.ctx, n.pickShares(r).with(lockfile.Options{TTL: n.ttl}), func(_ context.Context, lease *lockfile.Lease) error {
					result := p.work(lease, between(r, 1, 3*n.ttl), nil)
					n.mu.Lock()
					defer n.mu.Unlock()
					n.plainRuns = append(n.plainRuns, n.storeNow())
					return result
				})
			}
		})
	}
}

func TestFiftyHostsMakeOnlyTheAttemptsThatAreAllowed(t *testing.T) {
	const hosts, retries = 50, 3
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(0)
		w.ttl = time.Minute
		w.limitWrites()
		options := lockfile.RunOptions{Options: lockfile.Options{TTL: w.ttl}, Schedule: everyHour, Retries: retries, RetryFailed: true}
		var fleet sync.WaitGroup
		var attempts, failures int
		for i := range uint64(hosts) {
			fleet.Go(func() {
				p := w.newHost(i + 1).spawn()
				p.enter(p.ctx, order{{"a", options}})
				var log bytes.Buffer
				jitter := func() float64 { return p.dice(p.salt("a") | 3).Float64() }
				lock, _ := lockfile.New(p.store(), "a", lockfile.WithSimulatedHost(p.now, p.wall, jitter), lockfile.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
				last := 0
				err := lock.Run(p.ctx, options, func(_ context.Context, lease *lockfile.Lease) error {
					last = lease.Attempt()
					return p.work(lease, 5*time.Second, errJob)
				})
				w.mu.Lock()
				defer w.mu.Unlock()
				if attempts = w.tally.acquisitions; errors.Is(err, errJob) {
					failures++
				}
				if errors.Is(err, lockfile.ErrSkipped) == (last == retries+1) || log.Len() > 0 {
					t.Errorf("host %d, whose last attempt was number %d, gets %v and logs %q", p.number, last, err, &log)
				}
			})
		}
		fleet.Wait()
		w.inFlight.Wait()
		took := time.Since(w.began)
		t.Logf("%d requests in %s, or %.2f a second for each host", w.tally.requests, took, float64(w.tally.requests)/hosts/took.Seconds())
		if attempts != retries+1 || failures != 1 || w.violations != nil {
			t.Errorf("%d attempts and %d failures\n%s", attempts, failures, strings.Join(w.violations, "\n"))
		}
	})
}
