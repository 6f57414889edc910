package queue

import (
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// A waiter is taken for dead when it has been silent for longer than a live one sleeps,
// so these times depend on each other and on the pauses.
const (
	// beatInterval is how often a waiter who must beat writes the queue.
	beatInterval = 3 * time.Second
	// A waiter calls the roll once one ahead has not beaten for lateBeat, or has let its
	// turn pass for lateTurn.
	lateBeat = beatInterval + 2*time.Second
	lateTurn = 1500 * time.Millisecond
	// closeLook is the longest sleep of a waiter who suspects one. Under a write limit the
	// lock is idle for half of each hand-over, and it must not miss the other half.
	closeLook = 500 * time.Millisecond
	// answerTime lets every waiter wake, see a call and answer it.
	answerTime = longestPause + time.Second
	// patience is how long a waiter may take to find that it must beat, and to do so.
	patience = longestPause + 2*time.Second
	// missedTurns is how often strangers may take what a waiter wants before it is called.
	// Without that, callers who do not wait could hide a dead waiter for ever.
	missedTurns = 3
	// excuseInterval keeps a store that is always slow from hiding the dead for ever.
	excuseInterval = 30 * time.Second
)

// A Watch finds the dead among the waiters ahead, and tells its own waiter when to show
// the waiters behind that it is alive. Its zero value is ready.
//
// Waiters with the same want form a group, whose first must act for all. If it does not,
// a waiter behind calls the roll. The foremost live waiter of the group answers, which
// silences the others, and then drops all ahead of it at once.
type Watch struct {
	groups []*group
	// calls has the IDs of the calls from behind that have been seen.
	calls []string
	// lookedAt is the time of the last look, and dutySince since when the waiter must beat.
	lookedAt, dutySince time.Duration
	onDuty              bool
	// These are set from a call, made or heard, until the waiter has written the queue.
	owesCall, owesAnswer bool
	// Until excusedUntil nothing counts against the waiters ahead.
	excusedUntil, nextExcuse time.Duration
}

// A group is the rivals ahead who have one want.
type group struct {
	want slot.Want
	// ids has the members at the last look, in order.
	ids []string
	// idle is how long the first has let its turn pass, and silent how long it has not beaten.
	idle, silent     time.Duration
	hadTurn, hadDuty bool
	called           bool
	calledAt         time.Duration
}

// A Look is what a waiter saw at one moment.
type Look struct {
	// At is on a monotonic clock.
	At time.Duration
	// Late is set if the look was held up, as by an outage.
	Late bool
	// Line has the waiter at Place, whether or not it has Joined.
	Line   []Waiter
	Place  int
	Joined bool
	// Turns is the result of [Turns], or nil if somebody holds the whole lock.
	Turns map[string]string
	// Served is set if a waiter has been seen to get the lock since the last look, and
	// Taken has what a stranger has got, as a want for each.
	Served bool
	Taken  []slot.Want
}

// A Verdict is what follows from a look.
type Verdict struct {
	// Write says that the waiter must write the queue, and Calls that this is a roll call.
	Write, Calls bool
	// Heard is set if somebody behind has called the roll since the last look.
	Heard bool
	// Dead are the IDs to drop.
	Dead []string
	// Next is how soon there may be more to do.
	Next time.Duration
}

// Note takes in a look.
func (w *Watch) Note(look Look) Verdict {
	want := look.Line[look.Place].Want
	v := Verdict{Next: longestPause, Heard: w.hearsCall(look.Line[look.Place+1:], want)}
	w.owesAnswer = w.owesAnswer || v.Heard

	before := w.groups
	if w.excuses(look) {
		before = nil
	}
	w.groups = groupsOf(Rivals(look.Line[:look.Place], want))
	for _, g := range w.groups {
		old := groupFor(before, g.want)
		alive := old != nil && slices.ContainsFunc(g.ids, func(id string) bool { return !slices.Contains(old.ids, id) })
		g.follow(old, alive, look, look.At-w.lookedAt)

		if g.want.Equal(want) && (alive || look.Served) {
			w.owesAnswer = false // one ahead has done that
		}
		answersFor := w.owesAnswer && g.want.Equal(want)
		if !g.called && (answersFor || g.untilCall() <= 0) {
			g.called, g.calledAt, w.owesCall = true, look.At, true
		}
		switch untilDrop := g.untilDrop(look.At); {
		case !g.called:
			v.Next = min(v.Next, g.untilCall())
		case untilDrop > 0:
			v.Calls, v.Next = true, min(v.Next, untilDrop)
		default:
			v.Dead, v.Next = append(v.Dead, g.ids...), 0
		}
	}
	if w.Suspects() {
		v.Next = min(v.Next, closeLook)
	}
	v.Write = w.owesAnswer || w.owesCall && v.Calls

	onDuty := look.Joined && MustBeat(look.Line, look.Place)
	if onDuty && !w.onDuty {
		w.dutySince = max(w.dutySince, w.lookedAt-time.Second) // others may have known for longer
	}
	w.onDuty, w.lookedAt = onDuty, look.At
	switch untilBeat := w.dutySince + beatInterval - look.At; {
	case onDuty && untilBeat <= 0:
		v.Write, v.Next = true, min(v.Next, beatInterval)
	case onDuty:
		v.Next = min(v.Next, untilBeat)
	}
	return v
}

// excuses reports whether the waiters ahead may still be held up by what has made a look
// late. Their silence then says nothing, and whoever came back first would pass the rest.
func (w *Watch) excuses(look Look) bool {
	if look.Late && look.At >= w.nextExcuse {
		w.excusedUntil, w.nextExcuse = look.At+answerTime, look.At+excuseInterval
	}
	return look.At < w.excusedUntil
}

// Wrote takes note that the waiter has written the queue.
func (w *Watch) Wrote(at time.Duration) { w.owesCall, w.owesAnswer, w.dutySince = false, false, at }

// Suspects reports whether a waiter ahead seems to be letting its turn pass.
func (w *Watch) Suspects() bool {
	return slices.ContainsFunc(w.groups, func(g *group) bool { return g.called || g.hadTurn })
}

// AwaitsBeats reports whether a waiter ahead is known to be alive only by the queue.
func (w *Watch) AwaitsBeats() bool {
	return slices.ContainsFunc(w.groups, func(g *group) bool { return g.hadDuty })
}

// Idle returns how long the waiters ahead who have their turn have all let it pass.
func (w *Watch) Idle(now time.Duration) (idle time.Duration) {
	found := false
	for _, g := range w.groups {
		if passed := g.idle + now - w.lookedAt; g.hadTurn && (!found || passed < idle) {
			idle, found = passed, true
		}
	}
	return idle
}

// hearsCall reports whether a rival behind has made a call that is new.
func (w *Watch) hearsCall(behind []Waiter, want slot.Want) bool {
	before := w.calls
	w.calls = nil
	for _, other := range behind {
		if other.Calls && other.Want.Competes(want) {
			w.calls = append(w.calls, other.ID)
		}
	}
	return slices.ContainsFunc(w.calls, func(id string) bool { return !slices.Contains(before, id) })
}

func groupsOf(rivals []Waiter) (groups []*group) {
	for _, w := range rivals {
		g := groupFor(groups, w.Want)
		if g == nil {
			g = &group{want: w.Want}
			groups = append(groups, g)
		}
		g.ids = append(g.ids, w.ID)
	}
	return groups
}

func groupFor(groups []*group, want slot.Want) *group {
	if i := slices.IndexFunc(groups, func(g *group) bool { return g.want.Equal(want) }); i >= 0 {
		return groups[i]
	}
	return nil
}

// follow carries on from the group as it was, which may be nil, unless it has shown life.
func (g *group) follow(old *group, alive bool, look Look, elapsed time.Duration) {
	first, stored := g.ids[0], look.Line
	if !look.Joined {
		stored = slices.Delete(slices.Clone(stored), look.Place, look.Place+1)
	}
	_, g.hadTurn = look.Turns[first]
	g.hadDuty = MustBeat(stored, slices.IndexFunc(stored, func(w Waiter) bool { return w.ID == first }))

	switch {
	case old == nil, look.Served:
		return
	case alive && first == old.ids[0]:
		// Another has answered for the first, and needs time to drop it.
		g.idle, g.silent = -answerTime, -answerTime
		return
	case alive:
		return
	}
	g.called, g.calledAt = old.called, old.calledAt // a call is for all, so it stands if some leave
	if g.hadTurn && old.hadTurn {
		g.idle = old.idle + elapsed
	} else if first == old.ids[0] {
		g.idle = max(old.idle, min(old.idle+elapsed, 0)) // the time granted after an answer runs out regardless
	}
	if first != old.ids[0] {
		return
	}
	if slices.ContainsFunc(look.Taken, g.want.Competes) {
		g.idle += lateTurn / missedTurns
	}
	if g.hadDuty && old.hadDuty {
		g.silent = old.silent + elapsed
	}
}

func (g *group) untilCall() time.Duration {
	left := longestPause
	if g.hadTurn || g.idle >= lateTurn {
		left = lateTurn - g.idle
	}
	if g.hadDuty {
		left = min(left, lateBeat-g.silent)
	}
	return left
}

func (g *group) untilDrop(now time.Duration) time.Duration {
	left := g.calledAt + answerTime - now
	if g.hadDuty && len(g.ids) == 1 {
		return min(left, patience-g.silent) // nobody else has to answer
	}
	return left
}
