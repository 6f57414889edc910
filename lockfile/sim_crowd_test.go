package lockfile_test

import (
	"context"
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Every waiter reads a queue with all the others in it, so a crowd of the promised
// size takes minutes.
var simWaiters = flag.Int("sim.waiters", 20, "how many wait in the tests of a crowd; the promises are for 100")

// A crowd is many callers for one lock, in a simulated world without faults whose
// store takes one write a second to a name and 30 to 80 ms for a request, as Cloud Storage does.
type crowd struct {
	*world
	t *testing.T
	// clockError is how wrong a host's clock may be.
	clockError time.Duration
	arriving   sync.Mutex
	callers    []*caller
	running    sync.WaitGroup
}

// A caller is a process on a host of its own.
type caller struct {
	*process
	arrivedAt time.Time
	// interrupt is TERM, where kill is KILL.
	interrupt context.CancelFunc
	done      chan struct{}
	// These are set once done is closed.
	startedAt, endedAt, exitedAt time.Time
	err                          error
}

func inCrowd(t *testing.T, test func(*crowd)) {
	t.Helper()
	inSeededCrowd(t, 0, test)
}

func inSeededCrowd(t *testing.T, seed uint64, test func(*crowd)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := &crowd{world: newWorld(seed), t: t}
		c.ttl, c.traits, c.parallel = time.Minute, simTraits[0], 16
		c.limitWrites()
		test(c)
		c.running.Wait()
		c.inFlight.Wait()
		t.Logf("%d requests in %s", c.tally.requests, time.Since(c.began).Round(time.Second))
		if c.violations != nil {
			t.Error(strings.Join(c.violations, "\n"))
		}
	})
}

// arrive starts a caller whose job lasts for length.
func (c *crowd) arrive(options lockfile.Options, length time.Duration) *caller {
	c.arriving.Lock()
	defer c.arriving.Unlock()
	k := &caller{process: c.newHost(uint64(len(c.callers) + 1)).spawn(), arrivedAt: time.Now(), done: make(chan struct{})}
	k.wallOffset += between(c.dice(k.number), -c.clockError, c.clockError)
	ctx, interrupt := context.WithCancel(k.ctx)
	c.callers, options.TTL, k.interrupt = append(c.callers, k), c.ttl, interrupt
	c.running.Go(func() {
		defer close(k.done)
		k.err = k.runAll(ctx, order{{"a", lockfile.RunOptions{Options: options}}}, func(_ context.Context, lease *lockfile.Lease) error {
			k.startedAt = time.Now()
			if end := k.work(lease, length, nil); !k.call.succeeded {
				return end
			}
			k.endedAt = time.Now()
			return nil
		})
		k.exitedAt = time.Now()
	})
	return k
}

// arriveEvery starts n callers, with a pause after each.
func (c *crowd) arriveEvery(gap time.Duration, n int, options lockfile.Options, length time.Duration) (callers []*caller) {
	for range n {
		callers = append(callers, c.arrive(options, length))
		time.Sleep(gap)
	}
	return callers
}

// holdFor has a first caller take the whole lock.
func (c *crowd) holdFor(length time.Duration) *caller {
	return c.arriveEvery(2*time.Second, 1, lockfile.Options{}, length)[0]
}

// wantRan waits for the callers, and checks that each job ran to its end.
func (c *crowd) wantRan(callers ...*caller) {
	c.t.Helper()
	for _, k := range callers {
		if <-k.done; k.err != nil || k.endedAt.IsZero() {
			c.t.Errorf("host %d did not run to the end: %v", k.number, k.err)
		}
	}
}

// wantInOrder is wantRan for callers who must also have started in the order given.
func (c *crowd) wantInOrder(callers ...*caller) {
	c.t.Helper()
	c.wantRan(callers...)
	for i, k := range callers[1:] {
		if ahead := callers[i]; k.startedAt.Before(ahead.startedAt) {
			c.t.Errorf("host %d started %s before host %d", k.number, ahead.startedAt.Sub(k.startedAt), ahead.number)
		}
	}
}

func (c *crowd) requestsOf(callers []*caller) (counts []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range callers {
		counts = append(counts, k.sent)
	}
	return counts
}

// joinGap lets each waiter join before the next arrives.
const joinGap = 1200 * time.Millisecond

var queued = lockfile.Options{Wait: 2 * time.Hour}

func TestCrowdOfSlotHoldersKeepsItsLeases(t *testing.T) {
	inCrowd(t, func(c *crowd) {
		holders := c.arriveEvery(10*time.Millisecond, 100, lockfile.Options{Slots: 100, Wait: time.Hour}, 4*time.Minute)
		c.wantRan(holders...)
		first, last := slices.MinFunc(holders, byStart), slices.MaxFunc(holders, byStart)
		t.Logf("the last started after %s", last.startedAt.Sub(c.began))
		if together := first.endedAt.Sub(last.startedAt); together < 3*time.Minute {
			t.Errorf("all 100 held slots together for %s, which is less than three leases", together)
		}
	})
}

func byStart(a, b *caller) int { return a.startedAt.Compare(b.startedAt) }

func TestCrowdThatArrivesInOneSecondGetsThroughFourSlots(t *testing.T) {
	inCrowd(t, func(c *crowd) {
		n := 2 * *simWaiters
		c.wantRan(c.arriveEvery(time.Second/time.Duration(n), n, lockfile.Options{Slots: 4, Wait: time.Hour}, 2*time.Second)...)
	})
}

func TestCrowdIsServedInOrder(t *testing.T) {
	inCrowd(t, func(c *crowd) {
		n, late := *simWaiters, *simWaiters/3 // at full size, the last find the queue full
		c.holdFor(time.Duration(n+late+5) * joinGap)
		waiters := c.arriveEvery(joinGap, n+late, queued, 100*time.Millisecond)
		c.wantInOrder(waiters[:n]...)
		for _, k := range waiters[n:] {
			c.wantInOrder(waiters[n-1], k)
		}
	})
}

func TestCrowdIsNotHeldUpLongByKilledWaiters(t *testing.T) {
	for _, test := range []struct {
		killed int
		limit  time.Duration
	}{{1, 10 * time.Second}, {20, time.Minute}} {
		// The lock comes free at several points of the waiters' rounds.
		for extra := time.Duration(0); extra < 6*time.Second; extra += 2100 * time.Millisecond {
			inCrowd(t, func(c *crowd) {
				holder := c.holdFor(70*time.Second + extra)
				victims := c.arriveEvery(joinGap, test.killed, queued, time.Second)
				rest := c.arriveEvery(joinGap, 3, queued, time.Second)
				for _, k := range victims {
					k.kill()
				}
				c.wantInOrder(append([]*caller{holder}, rest...)...)
				delay := rest[0].startedAt.Sub(holder.endedAt)
				if t.Logf("%d killed: %s", test.killed, delay); delay > test.limit {
					t.Errorf("%d killed waiters delayed the next by %s; want at most %s", test.killed, delay, test.limit)
				}
			})
		}
	}
}

func TestCrowdGivesASlowWaiterItsPlaceBack(t *testing.T) {
	inCrowd(t, func(c *crowd) {
		c.holdFor(20 * time.Second)
		waiters := c.arriveEvery(2*time.Second, 4, queued, time.Minute)
		slow := waiters[0]
		c.mu.Lock()
		slow.pausedUntil = c.began.Add(time.Minute) // by when the second has taken its turn
		c.mu.Unlock()
		c.wantInOrder(waiters[1], slow, waiters[2], waiters[3])
	})
}
