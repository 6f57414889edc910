package lockfile_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A try is a job that has started for a period.
type try struct {
	*jobEnd
	id     string
	number int
	// lateness is how long after the firing it started, on its own host's clock.
	lateness time.Duration
}

// judge checks each period once every caller has gone. That none has an attempt after a
// recorded success is for judgeStart.
func (n *nights) judge() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, start := range slices.Sorted(maps.Keys(n.answers)) {
		tries := n.attempts[start]
		slices.SortFunc(tries, func(a, b *try) int { return a.tenure.since.Compare(b.tenure.since) })
		n.judgeAttempts(start, tries)
		n.judgeAnswers(start, tries)
	}
}

func (n *nights) judgeAttempts(start int64, tries []*try) {
	o := n.options
	for i, t := range tries {
		switch {
		case i > o.Retries || t.number > o.Retries+1:
			n.violate("the period %d has %d attempts, with %d retries", start, max(i+1, t.number), o.Retries)
		case t.number == 1 && o.CatchUp > 0 && t.lateness > o.CatchUp:
			n.violate("the period %d starts %s late, with a catch-up of %s", start, t.lateness, o.CatchUp)
		case i == 0:
		case t.number <= tries[i-1].number:
			n.violate("the period %d has attempt %d after attempt %d", start, t.number, tries[i-1].number)
		case t.tenure.since.Sub(tries[i-1].tenure.until) < o.RetryDelay:
			n.violate("the period %d is retried after %s, with a delay of %s", start, t.tenure.since.Sub(tries[i-1].tenure.until), o.RetryDelay)
		case n.waived[tries[i-1].id] || !n.revokedAt[tries[i-1].tenure.occupant].IsZero():
			n.violate("the period %d is retried after an operator has stopped it", start)
		}
	}
}

// judgeLeaving checks that no pause, busy lock or outage sends a caller who stands by away
// from a run that nobody has claimed, while it could still be made.
func (n *nights) judgeLeaving(p *process, start time.Time, err error) {
	o := n.options
	if o.CatchUp == 0 && o.Retries == 0 || lockfile.FaultOf(err) == lockfile.Unusable {
		return
	}
	left := start.Add(cmp.Or(o.CatchUp, n.period)).Sub(p.wall())
	claimed := n.ledger("a").has(func(x *wish) bool { return x.Schedule != nil && x.claimed && x.task.start >= start.Unix() })
	if left > 0 && !claimed {
		n.violate("host %d leaves the period %d unclaimed, with %s to spare: %v", p.number, start.Unix(), left, err)
	}
}

// judgeAnswers checks that one caller speaks for the fleet.
func (n *nights) judgeAnswers(start int64, tries []*try) {
	var spoke, deaths int
	for _, err := range n.answers[start] {
		if errors.Is(err, lockfile.ErrInvalid) {
			n.violate("a caller for the period %d gets: %v", start, err)
		}
		if errors.As(err, new(*lockfile.DiedError)) {
			deaths++
		}
		if !errors.Is(err, lockfile.ErrSkipped) {
			spoke++
		}
	}
	if deaths > 1 {
		n.violate("%d callers report one death in the period %d", deaths, start)
	}
	standsBy := n.options.Retries > 0 || n.options.CatchUp > 0
	if !n.undisturbed || !n.sameClocks || !standsBy || slices.Contains(n.answers[start], errInterrupted) {
		return
	}
	if len(tries) == 0 {
		if n.options.CatchUp != n.period/4 {
			n.violate("the period %d has callers in its window and no fault, but no run", start)
		}
		return
	}
	last := tries[len(tries)-1]
	// The delay is rounded up, and the last 5 s of a period count for the next.
	timeLeft := time.Unix(start, 0).Add(n.period).Sub(last.tenure.until.Add(n.storeOffset)) - n.options.RetryDelay - 2*clockError - 5*time.Second
	if last.err != nil && len(tries) <= n.options.Retries && timeLeft > 0 {
		n.violate("the period %d ends after %d attempts, with %s to spare", start, len(tries), timeLeft)
	}
	if spoke != 1 {
		n.violate("%d callers speak for the period %d: %v", spoke, start, n.answers[start])
	}
}

// A window shows the world's bucket as it is, with no request and so no fault.
type window struct {
	lockfile.Store
	w *world
}

func (s window) Traits() lockfile.Traits { return s.w.traits }

// Get needs the world's mutex held.
func (s window) Get(_ context.Context, key string) (lockfile.Object, error) {
	var object lockfile.Object
	object.Date = s.w.stamp(1)
	b := s.w.blobs[key]
	if b == nil {
		return object, fault(lockfile.NotFound)
	}
	// In a log the record has a header before it, and its line feed escaped.
	object.Body = b.body[bytes.IndexByte(b.body, '{') : bytes.LastIndexByte(b.body, '}')+1]
	object.Modified, object.Version = b.modified, "seen"
	return object, nil
}

// watch is the monitor. It reads what check reads, several times in each period.
func (n *nights) watch() {
	lock, _ := lockfile.New(window{w: n.world}, "a")
	for !n.over() {
		time.Sleep(n.period/5 + 1)
		n.mu.Lock()
		if _, status, err := lock.Owed(context.Background(), plain); err != nil {
			n.violate("the monitor cannot read the lock: %v", err)
		} else {
			n.judgeReport(status)
		}
		n.mu.Unlock()
	}
}

// judgeReport checks that a period which has ended with no success shows: as a failure, or
// as due or missed in a pause, until a later run, and after that in the history.
func (n *nights) judgeReport(s lockfile.Status) {
	if s.Period == nil {
		n.violate("the lock has forgotten its schedule")
		return
	}
	if missed := s.Period.Missed; !missed.IsZero() && missed.Add(clockError).Before(n.pausesAsked[0]) {
		n.violate("the run of %d was overdue before any pause, and now a pause excuses it", missed.Unix())
	}
	ledger, history := n.ledger("a"), s.History()
	for start := n.first; start.Add(n.period + clockError).Before(n.storeNow()); start = start.Add(n.period) {
		covers := func(row lockfile.PastRun) bool {
			return row.Outcome == lockfile.Missed && !start.Before(row.StartedAt) && !start.After(row.EndedAt)
		}
		had := func(matches func(*wish) bool) bool {
			return ledger.has(func(x *wish) bool { return x.Schedule != nil && x.task.start == start.Unix() && matches(x) })
		}
		switch laterRun := s.Period.Start.After(start); {
		case had(func(x *wish) bool { return x.succeeded }):
		case laterRun && !had(func(x *wish) bool { return x.claimed }) && len(history) < 20 && !slices.ContainsFunc(history, covers):
			n.violate("the period %d had no run, and the history does not say so", start.Unix())
		case laterRun:
		case s.Period.Start.Equal(start) && s.Holder == nil:
			plainRunSince := len(n.plainRuns) > 0 && n.plainRuns[len(n.plainRuns)-1].After(start.Add(-maxClockOffset))
			if s.LastRun.Outcome != lockfile.Failed && !plainRunSince {
				n.violate("the period %d has ended with no success, and its last run shows as %s", start.Unix(), s.LastRun.Outcome)
			}
		case s.Period.Start.Equal(start): // it is still running, or its holder has died
		case s.Period.NextRun.After(start) && (s.Period.Missed.IsZero() || s.Period.Missed.After(start)):
			n.violate("the period %d had no run, and shows as neither due nor missed: %+v", start.Unix(), s.Period)
		}
		if len(n.attempts[start.Unix()]) > 0 && slices.ContainsFunc(history, covers) {
			n.violate("the period %d had a run, and the history calls it missed", start.Unix())
		}
	}
}

// maxClockOffset is how far a host's clock may be from the store's in these seeds.
const maxClockOffset = 3 * time.Minute
