package renewer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// minGuardPatience is the least that a guard may take over an order, under a short lease.
const minGuardPatience = 2 * time.Second

// A guarding is the renewer's watch over its work, and over the guard that would stop the
// work if the renewer could not. A nil one has no work, and does nothing.
//
// The leases call note and forget. The other methods are for the main goroutine.
type guarding struct {
	work  *work.Work
	guard *work.Guard
	// grace is the time from the stop signal to KILL when a lock is lost.
	grace, guardPatience time.Duration

	// wake receives whenever check or workIsOver may have something new to say.
	wake      chan struct{}
	alarm     *boottime.Alarm
	refreshAt time.Duration
	// witness is the process that last showed the work to be going on, or zero.
	witness work.Process

	mu sync.Mutex
	// deadlines has one for each lease, on the boottime clock.
	deadlines []time.Duration
	failures  []error
	// told is the work as the guard is to know it, and nil while the guard is to get no orders.
	told *work.Work
}

func newGuarding(o Options, leases int) (*guarding, error) {
	guard, err := work.StartGuard()
	if err != nil {
		return nil, err
	}
	work.Prepare(6) // for the guard, a credential helper, the search, a file, and two for the store
	g := &guarding{
		work: o.Work, guard: guard, grace: min(o.Grace, o.TTL/6), guardPatience: max(o.TTL/6, minGuardPatience),
		wake: make(chan struct{}, 1), alarm: boottime.NewAlarm(), deadlines: make([]time.Duration, leases), failures: make([]error, leases),
	}
	go func() {
		for {
			select {
			case <-g.alarm.C:
				g.nudge()
			case <-guard.Gone():
				g.nudge()
				return
			}
		}
	}()
	return g, nil
}

func (g *guarding) nudge() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

func (g *guarding) due() <-chan struct{} {
	if g == nil {
		return nil
	}
	return g.wake
}

// note passes a lease's new deadline on to the guard.
func (g *guarding) note(lease int, renewal lockfile.Renewal) {
	// Reading the clock first means that a pause in between makes the deadline earlier.
	now := boottime.Now()
	g.setDeadline(lease, boottime.After(now, renewal.Remaining()), renewal.Err)
}

// forget is for a lease that no longer bounds the work.
func (g *guarding) forget(lease int) {
	if g != nil {
		g.setDeadline(lease, boottime.Never, nil)
	}
}

func (g *guarding) setDeadline(lease int, deadline time.Duration, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.deadlines[lease], g.failures[lease] = deadline, failure
	if g.told != nil {
		g.guard.Order(*g.told, g.grace, slices.Min(g.deadlines))
	}
}

// tell gives the guard the work as it is now.
func (g *guarding) tell() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.told = new(*g.work)
	g.guard.Order(*g.told, g.grace, slices.Min(g.deadlines))
}

// deadline returns the earliest, and why that lease's last renewal failed if it did.
func (g *guarding) deadline() (at time.Duration, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	at = slices.Min(g.deadlines)
	return at, g.failures[slices.Index(g.deadlines, at)]
}

// arm returns once the guard has its first order, or has shown that it will not take it.
func (g *guarding) arm() {
	if g == nil {
		return
	}
	g.tell()
	select {
	case <-g.guard.Answered():
	case <-g.guard.Gone():
	case <-time.After(g.guardPatience):
	}
	g.nudge()
}

// check does what is due, and returns why the work has to be stopped, if it has to.
func (g *guarding) check() (danger string) {
	deadline, failure := g.deadline()
	now, stopAt := boottime.Now(), deadline-g.grace-work.KillLead
	switch {
	case now >= stopAt && failure != nil:
		return "the lease could not be renewed in time: " + failure.Error()
	case now >= stopAt:
		return "the lease could not be renewed in time, as the store was slow or this host was suspended"
	case g.guard.Behind() > g.guardPatience:
		return "its guard process was suspended or starved"
	}
	select {
	case <-g.guard.Gone():
		return "its guard process was killed"
	default:
	}
	if now >= g.refreshAt {
		g.refreshAt = now + g.work.Refresh()
		g.tell()
	}
	g.alarm.Set(min(stopAt, g.refreshAt))
	return ""
}

// workIsOver reports whether a script and all of its descendants have ended. If not, the
// end of one of them wakes the renewer to ask again.
func (g *guarding) workIsOver() bool {
	if g == nil || !g.work.HasRoot() {
		return false
	}
	if g.witness != (work.Process{}) && !g.witness.Ended() {
		return false
	}
	witness, found := g.work.Witness()
	if found {
		g.witness = witness
		ended, _ := witness.Watch(context.Background(), nil) // This watch needs no cancelling.
		context.AfterFunc(ended, g.nudge)
		g.tell()
	}
	return !found
}

// stopAll stops the work. The guard gets no later deadline, so it finishes that if we cannot.
func (g *guarding) stopAll(reason string) *work.Stop {
	g.silence()
	defer g.guard.Dismiss()
	if g.guard.HasStoppedWork() {
		return &work.Stop{} // What runs now began later, as a post step or at a prompt.
	}
	deadline, _ := g.deadline()
	return g.work.StopAll(reason, g.grace, deadline)
}

func (g *guarding) silence() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.told = nil
}

// dismiss ends the guard, once the work is over.
func (g *guarding) dismiss() {
	if g != nil {
		g.silence()
		g.guard.Dismiss()
	}
}
