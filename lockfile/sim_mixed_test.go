package lockfile_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// TestMixedWaitersLeaveNoLockIdle lines up callers who want different things, kills one of
// them, and pauses some slots. Whoever can still be served must not wait at an idle lock.
func TestMixedWaitersLeaveNoLockIdle(t *testing.T) {
	const seeds = 12
	for seed := *simSeed; seed < *simSeed+seeds**simCrowds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { inSeededCrowd(t, seed, (*crowd).serveMixedWaiters) })
	}
}

func (c *crowd) serveMixedWaiters() {
	c.parallel = 1 // so that a seed repeats
	r, names := c.dice(1), []string{"red", "green", "blue"}
	wants := []lockfile.Options{{}, {}, {Shared: true}, pool("red"), pool("red"), pool("green"), pool("red", "green"), pool("green", "blue"), pool(names...)}
	c.wantRan(c.arrive(pool(names...), time.Second))
	time.Sleep(2 * time.Second)

	length := between(r, 50*time.Second, 80*time.Second)
	var holders []*caller
	for _, o := range pick(r, []lockfile.Options{{}}, []lockfile.Options{pool("red"), pool("green"), pool("blue")}) {
		holders = append(holders, c.arriveEvery(2*time.Second, 1, o, length)...)
	}
	paused := slices.DeleteFunc(slices.Clone(names), func(string) bool { return r.IntN(2) == 0 })
	var waiters, servable []*caller
	for range 2 + r.IntN(5) {
		o := pick(r, wants...)
		k := c.arriveEvery(joinGap, 1, inLine(o), time.Second)[0]
		inService := func(name string) bool { return !slices.Contains(paused, name) }
		if waiters = append(waiters, k); o.Pool == nil || slices.ContainsFunc(o.Pool, inService) {
			servable = append(servable, k)
		}
	}
	time.Sleep(between(r, 5*time.Second, 30*time.Second)) // whoever could start has ended, and no holder has
	victim := pick(r, waiters...)
	victim.kill()
	operator := c.newHost(99).spawn()
	for _, name := range paused {
		if _, err := operator.lock("a").PauseSlot(operator.ctx, name, day, ""); err != nil {
			c.t.Error(err)
		}
	}

	servable = slices.DeleteFunc(servable, func(k *caller) bool { return k == victim })
	c.wantRan(slices.Concat(holders, servable)...)
	slices.SortFunc(servable, byStart)
	idleSince := slices.MaxFunc(holders, func(a, b *caller) int { return a.exitedAt.Compare(b.exitedAt) }).exitedAt
	for _, k := range servable {
		c.wantDelay(k, func() time.Time { return idleSince }, 11*time.Second) // a writer's second write takes one of them
		if k.exitedAt.After(idleSince) {
			idleSince = k.exitedAt
		}
	}
	killAll(waiters)
}
