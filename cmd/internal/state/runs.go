package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A SlotRun is a run, and the slot that it had, if any.
type SlotRun struct {
	lockfile.PastRun
	Slot string
}

// AllRuns returns the runs of the lock and of its slots, newest first.
func AllRuns(s lockfile.Status) []SlotRun {
	var runs []SlotRun
	for _, part := range Parts(s) {
		for _, run := range part.History() {
			runs = append(runs, SlotRun{run, part.Slot})
		}
	}
	if len(s.Slots()) > 0 {
		slices.SortStableFunc(runs, func(a, b SlotRun) int { return b.EndedAt.Compare(a.EndedAt) })
	}
	return runs
}

// LastRuns returns the run that ended last, in whichever slot, and the last that
// succeeded. Either may be nil.
func LastRuns(s lockfile.Status) (last, success *lockfile.PastRun) {
	later := func(a, b *lockfile.PastRun) *lockfile.PastRun {
		if a != nil && b != nil && b.EndedAt.After(a.EndedAt) {
			return b
		}
		return cmp.Or(a, b)
	}
	for _, part := range Parts(s) {
		last, success = later(last, part.LastRun), later(success, part.LastSuccess)
	}
	return last, success
}

// Took returns how long a run held its lock.
func Took(run lockfile.PastRun) time.Duration {
	if run.Outcome == lockfile.Missed {
		return 0
	}
	return max(0, run.EndedAt.Sub(run.StartedAt))
}

// NextRun returns when the next run is due, or zero if that is not known.
func NextRun(s lockfile.Status) time.Time { return PeriodOf(s).NextRun }

// PeriodOf returns what the lock knows of its schedule, which may be nothing.
func PeriodOf(s lockfile.Status) lockfile.Period {
	if s.Period == nil {
		return lockfile.Period{}
	}
	return *s.Period
}
