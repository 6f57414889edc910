package lockfile_test

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// This file judges order, the dead and the cost of waiting where Cloud Storage's users
// have them: under the write limit, and across a network.

var simCrowds = flag.Uint64("sim.crowds", 1, "how many seeds each test of a crowd runs")

// inCrowds runs a test with several seeds.
func inCrowds(t *testing.T, test func(*crowd)) {
	t.Helper()
	for seed := range *simCrowds {
		t.Run(fmt.Sprint("seed ", *simSeed+seed), func(t *testing.T) { inSeededCrowd(t, *simSeed+seed, test) })
	}
}

func inLine(o lockfile.Options) lockfile.Options {
	o.Wait = queued.Wait
	return o
}

func pool(names ...string) lockfile.Options { return lockfile.Options{Pool: names} }

// fill puts a holder into the lock, or into each of n slots, who sends no request. It
// returns a function that frees one of them.
func (c *crowd) fill(o lockfile.Options, n int) (free func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	put := func(key, fields string) {
		body := []byte(`{"cloudlock":` + fields + `,"writer":"w","seq":2}`)
		c.blobs[key] = &blob{data: body, body: body, version: versionOf(body), modified: c.stamp(2)}
	}
	const held = `1,"state":"held","ttl":"24h0m0s","holder":{"id":"somebody","acquired_at":"1999-12-31T00:00:00Z","kind":"run"}`
	list, keys := `"named":["green"]`, []string{"a" + slotInfix + "green"}
	switch {
	case o.Slots > 0 || o.Shared:
		mark := ""
		if list, keys = fmt.Sprint(`"numbered":`, n), nil; o.Shared {
			list, mark = fmt.Sprint(`"shared":`, n), "~"
		}
		for i := range n {
			keys = append(keys, fmt.Sprint("a", slotInfix, mark, i+1))
		}
	case o.Pool == nil:
		keys = []string{"a"}
	}
	put("a", `2,"state":"free","slots":{`+list+`}`)
	for _, key := range keys {
		put(key, held)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.blobs, pick(c.dice(2), keys...))
	}
}

// wantDelay checks how long after a given time a caller's job started.
func (c *crowd) wantDelay(k *caller, since func() time.Time, limit time.Duration) {
	c.t.Helper()
	c.wantRan(k)
	delay := k.startedAt.Sub(since())
	if c.t.Logf("delay: %s", delay.Round(time.Millisecond)); delay > limit {
		c.t.Errorf("host %d started after %s; want at most %s", k.number, delay, limit)
	}
}

// wantFair checks that nobody was passed by more callers than were contending when it
// came, nor by more than most.
func (c *crowd) wantFair(callers []*caller, most int) {
	c.t.Helper()
	c.wantRan(callers...)
	worst, total := 0, 0
	for _, k := range callers {
		contending, passed := 0, 0
		for _, other := range callers {
			switch {
			case other.arrivedAt.Before(k.arrivedAt) && other.exitedAt.After(k.arrivedAt):
				contending++
			case other.arrivedAt.After(k.arrivedAt) && other.startedAt.Before(k.startedAt):
				passed++
			}
		}
		if worst, total = max(worst, passed), total+passed; passed > min(contending, most) {
			c.t.Errorf("host %d came among %d, and was passed by %d", k.number, contending, passed)
		}
	}
	c.t.Logf("%d callers, passed by %d at most and %d in all", len(callers), worst, total)
}

// rates returns the requests a second of each caller over the next minute.
func (c *crowd) rates(callers []*caller) (rates []float64, total float64) {
	const window = time.Minute
	before := c.requestsOf(callers)
	time.Sleep(window)
	for i, after := range c.requestsOf(callers) {
		rates = append(rates, float64(after-before[i])/window.Seconds())
		total += rates[i]
	}
	c.t.Logf("requests a second: %.2f in all, %.2f on average, %.2f at most", total, total/float64(len(rates)), slices.Max(rates))
	return rates, total
}

func killAll(callers []*caller) {
	for _, k := range callers {
		k.kill()
	}
}

func TestCrowdThatArrivesFasterThanItCanJoinIsServedByArrival(t *testing.T) {
	const n, gap = 30, 200 * time.Millisecond
	t.Run("behind a long job", func(t *testing.T) {
		inCrowds(t, func(c *crowd) {
			c.holdFor(time.Minute)
			c.wantInOrder(c.arriveEvery(gap, n, queued, 100*time.Millisecond)...)
		})
	})
	t.Run("on hosts whose clocks are wrong", func(t *testing.T) {
		inCrowds(t, func(c *crowd) {
			c.clockError = time.Hour
			c.holdFor(time.Minute)
			// Their tickets have only the store's whole seconds.
			callers := c.arriveEvery(gap, n, queued, 50*time.Millisecond)
			for i, k := range callers[time.Second/gap+1:] {
				c.wantInOrder(callers[i], k)
			}
		})
	})
	t.Run("through four slots", func(t *testing.T) {
		inCrowds(t, func(c *crowd) {
			c.wantFair(c.arriveEvery(gap, n, inLine(lockfile.Options{Slots: 4}), time.Second), 5)
		})
	})
	t.Run("while the line moves", func(t *testing.T) {
		inCrowds(t, func(c *crowd) {
			callers := c.arriveEvery(gap, n, queued, 50*time.Millisecond)
			c.wantFair(callers, 5)
			// The floor is two writes, and so two seconds.
			each := slices.MaxFunc(callers, byStart).startedAt.Sub(callers[0].startedAt) / (n - 1)
			if c.t.Logf("a hand-over takes %s", each); each > 2200*time.Millisecond {
				c.t.Error("that is too long")
			}
		})
	})
}

func TestCrowdThatLoopsThroughFourSlotsPassesNobodyTwice(t *testing.T) {
	for _, length := range []time.Duration{200 * time.Millisecond, 2 * time.Second} {
		inCrowds(t, func(c *crowd) {
			var workers sync.WaitGroup
			for range 12 {
				workers.Go(func() {
					for time.Since(c.began) < 90*time.Second {
						<-c.arrive(inLine(lockfile.Options{Slots: 4}), length).done
					}
				})
				time.Sleep(300 * time.Millisecond)
			}
			workers.Wait()
			c.wantFair(c.callers, 11)
		})
	}
}

func TestKilledWaiterDelaysNobodyLongWhereverItStands(t *testing.T) {
	four, eight, reader := lockfile.Options{Slots: 4}, lockfile.Options{Slots: 8}, lockfile.Options{Shared: true}
	for name, test := range map[string]struct {
		held          []string
		first, victim lockfile.Options
		next          lockfile.Options
	}{
		"a writer before an idle slot": {[]string{"green"}, pool("green"), lockfile.Options{}, pool("red")},
		"a writer before a reader":     {[]string{"green"}, pool("green"), lockfile.Options{}, reader},
		"a wider pool":                 {[]string{"green", "red"}, pool("green"), pool("green", "red"), pool("green", "red")},
		"one name":                     {[]string{"green", "red"}, pool("green"), pool("red"), pool("red")},
		"a larger limit":               {[]string{"1", "2", "3", "4", "5", "6", "7", "8"}, four, eight, eight},
	} {
		t.Run(name, func(t *testing.T) {
			inCrowds(t, func(c *crowd) {
				// The last of several slots comes free once the victim is dead.
				const life = time.Minute
				for i, name := range test.held {
					length := 2 * life
					if i > 0 && i == len(test.held)-1 {
						length = life - time.Since(c.began)
					}
					c.arriveEvery(joinGap, 1, pool(name), length)
				}
				c.arriveEvery(joinGap, 1, inLine(test.first), time.Second)
				victim := c.arriveEvery(joinGap, 1, inLine(test.victim), time.Second)[0]
				next := c.arrive(inLine(test.next), time.Second)
				time.Sleep(time.Until(c.began.Add(life)))
				victim.kill()
				c.wantDelay(next, func() time.Time { return c.began.Add(life) }, 10*time.Second)
				if next.startedAt.Before(c.began.Add(life)) {
					c.t.Error("a live waiter was passed")
				}
			})
		})
	}
}

func TestKilledWriterKeepsReadersOutOnlyBriefly(t *testing.T) {
	inCrowds(t, func(c *crowd) {
		reader := lockfile.Options{Shared: true}
		c.arriveEvery(2*time.Second, 1, reader, 3*time.Minute)
		writer := c.arriveEvery(2*time.Second, 1, queued, time.Second)[0]
		next := c.arriveEvery(between(c.dice(1), 50*time.Second, time.Minute), 1, inLine(reader), time.Second)[0]
		writer.kill()
		killedAt := time.Now()
		c.wantDelay(next, func() time.Time { return killedAt }, 10*time.Second)
		if next.startedAt.Before(killedAt) {
			c.t.Error("a live writer was passed")
		}
	})
}

func TestKilledWaitersOnAFullLockDelayNobodyLong(t *testing.T) {
	for _, test := range []struct {
		slots, killed int
		limit         time.Duration
	}{{4, 1, 10 * time.Second}, {256, 1, 10 * time.Second}, {4, 20, 20 * time.Second}, {128, 12, 20 * time.Second}, {256, 12, 20 * time.Second}} {
		t.Run(fmt.Sprint(test.killed, " on ", test.slots), func(t *testing.T) {
			inCrowds(t, func(c *crowd) {
				o := lockfile.Options{Slots: test.slots}
				free := c.fill(o, test.slots)
				victims := c.arriveEvery(joinGap, test.killed, inLine(o), time.Second)
				rest := c.arriveEvery(joinGap, 3, inLine(o), time.Second)
				time.Sleep(between(c.dice(1), 20*time.Second, 30*time.Second))
				killAll(victims)
				free()
				freedAt := time.Now()
				c.wantDelay(rest[0], func() time.Time { return freedAt }, test.limit)
				c.wantInOrder(rest...)
			})
		})
	}
}

func TestWaitersCancelledTogetherDelayNobodyLong(t *testing.T) {
	for _, o := range []lockfile.Options{{}, {Slots: 4}} {
		inCrowds(t, func(c *crowd) {
			holder := c.holdFor(40 * time.Second)
			waiters := c.arriveEvery(joinGap, 12, inLine(o), time.Second)
			time.Sleep(time.Until(c.began.Add(40 * time.Second)))
			for _, k := range waiters {
				k.interrupt()
			}
			c.wantRan(holder)
			next := c.arrive(inLine(o), time.Second)
			c.wantDelay(next, func() time.Time { return next.arrivedAt }, 10*time.Second)
		})
	}
}

func TestFewWaitersOnAFullLockOfAnySizeCostLittle(t *testing.T) {
	for _, o := range []lockfile.Options{{Slots: 4}, {Slots: 32}, {Shared: true}} {
		t.Run(fmt.Sprint(o.Slots), func(t *testing.T) {
			inCrowds(t, func(c *crowd) {
				size := cmp.Or(o.Slots, 256)
				free := c.fill(o, size)
				waiters := c.arriveEvery(joinGap, 5, inLine(o), time.Second)
				time.Sleep(10 * time.Second)
				// The first reads the slots for all.
				if rates, total := c.rates(waiters); total > 15 || slices.Max(rates[1:]) > 2 || size <= 4 && rates[0] > 3 {
					c.t.Error("that is too many")
				}
				free()
				c.wantInOrder(waiters...)
			})
		})
	}
}

func TestCrowdWaitsCheaplyOnAFullLock(t *testing.T) {
	for _, o := range []lockfile.Options{{}, pool("green"), {Slots: 4}, {Slots: 256}} {
		t.Run(fmt.Sprint(o.Slots, o.Pool), func(t *testing.T) {
			inCrowds(t, func(c *crowd) {
				c.fill(o, max(1, o.Slots))
				waiters := c.arriveEvery(joinGap, *simWaiters, inLine(o), time.Second)
				time.Sleep(time.Duration(*simWaiters) * 2 * time.Second)
				// What the front costs is fixed, so the rest show what a crowd of 100 would.
				rates, total := c.rates(waiters)
				if each := (total + float64(max(0, 100-len(rates)))*rates[len(rates)-1]) / float64(max(100, len(rates))); each > 0.4 {
					c.t.Errorf("each of 100 would send %.2f a second", each)
				}
				killAll(waiters)
			})
		})
	}
}

func TestReadersBehindAWriterStartTogether(t *testing.T) {
	for _, o := range []lockfile.Options{{Shared: true}, {Slots: 32}} {
		inCrowds(t, func(c *crowd) {
			writer := c.holdFor(time.Minute)
			readers := c.arriveEvery(joinGap, 24, inLine(o), time.Minute)
			c.wantRan(readers...)
			c.wantDelay(slices.MaxFunc(readers, byStart), func() time.Time { return writer.endedAt }, 15*time.Second)
		})
	}
}

func TestWaitersKeepTheirOrderThroughAnOutage(t *testing.T) {
	for name, test := range map[string]struct {
		full    lockfile.Options
		waiters []lockfile.Options
	}{
		"a lock":                 {waiters: []lockfile.Options{{}, {}, {}}},
		"four slots":             {lockfile.Options{Slots: 4}, []lockfile.Options{{Slots: 4}, {Slots: 4}, {Slots: 4}}},
		"a writer behind a slot": {pool("green"), []lockfile.Options{pool("green"), {}, {Shared: true}}},
	} {
		for _, length := range []time.Duration{4 * time.Second, 9 * time.Second, 70 * time.Second} {
			t.Run(fmt.Sprint(name, " for ", length), func(t *testing.T) {
				inCrowds(t, func(c *crowd) {
					free := c.fill(test.full, max(1, test.full.Slots))
					var waiters []*caller
					for _, o := range test.waiters {
						waiters = append(waiters, c.arriveEvery(joinGap, 1, inLine(o), time.Second)...)
					}
					time.Sleep(between(c.dice(1), 20*time.Second, 30*time.Second))
					c.mu.Lock()
					for _, k := range waiters {
						k.cutOffUntil = time.Now().Add(length)
					}
					c.mu.Unlock()
					time.Sleep(length)
					free()
					c.wantInOrder(waiters...)
				})
			})
		}
	}
}
