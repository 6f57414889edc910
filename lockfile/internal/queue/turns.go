package queue

import (
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// Turns says who may go now, while nobody holds the whole lock and these slots are
// free. It maps each such waiter's ID to the slot that is meant for it. That is empty
// for a waiter who wants the whole lock and, if all readers fit, for a reader.
func Turns(line []Waiter, free []string, readersFit bool) map[string]string {
	turns, free := map[string]string{}, slices.Clone(free)
	for place, w := range line {
		switch i := slices.IndexFunc(free, w.Want.Has); {
		case w.Want.Whole():
			if place == 0 {
				turns[w.ID] = ""
			}
			return turns // nobody passes an exclusive waiter, or it could starve
		case w.Want.Shared && readersFit:
			turns[w.ID] = ""
		case i >= 0:
			turns[w.ID] = free[i]
			free = slices.Delete(free, i, i+1)
		}
	}
	return turns
}

// Rivals returns the waiters who compete with a caller with this want. Those who wait
// for slots that are out of service do not hold up an exclusive caller.
func Rivals(waiters []Waiter, want slot.Want) []Waiter {
	var parked []slot.Want
	return slices.DeleteFunc(slices.Clone(waiters), func(w Waiter) bool {
		if w.Parked && want.Whole() {
			parked = append(parked, w.Want)
		}
		return !w.Want.Competes(want) || slices.ContainsFunc(parked, w.Want.Equal)
	})
}

func wantsWhole(w Waiter) bool { return w.Want.Whole() }

// MustBeat reports whether the waiter at this place must keep showing that it is alive.
// That is so if it holds others up, and they could not tell by reading one object
// whether it lets its turn pass.
func MustBeat(line []Waiter, place int) bool {
	want, ahead, behind := line[place].Want, line[:place], line[place+1:]
	switch {
	case want.Single(), want.Whole() && place == 0:
		return false
	case slices.ContainsFunc(ahead, func(w Waiter) bool { return w.Want.Whole() || w.Want.Equal(want) }):
		return false // that one holds them up
	default:
		return slices.ContainsFunc(behind, func(w Waiter) bool { return w.Want.Competes(want) })
	}
}

// A Sight is the slots that a waiter has a reason to read.
type Sight struct {
	// Own are those that nobody ahead wants, so that nobody else looks out for them.
	Own []string
	// Watched are those that show whether a rival who does not beat lets its turn pass.
	Watched []string
	// Contested are those that rivals get first. They matter if several come free at once.
	Contested []string
}

// SightOf returns the sight of a waiter with these rivals ahead.
func SightOf(rivals []Waiter, want slot.Want) (s Sight) {
	if slices.ContainsFunc(rivals, wantsWhole) {
		return s // no slot is of any use until that one has been served
	}
	var wants []slot.Want
	for _, w := range rivals {
		if !slices.ContainsFunc(wants, w.Want.Equal) {
			wants = append(wants, w.Want)
		}
	}
	for _, rival := range wants {
		if rival.Single() {
			s.Watched = append(s.Watched, rival.Names()...)
		}
		if want.Whole() && !rival.Shared {
			s.Contested = append(s.Contested, rival.Names()...)
		}
	}
	slices.Sort(s.Contested)
	s.Contested = slices.Compact(s.Contested)
	for _, name := range want.Names() {
		if slices.ContainsFunc(wants, func(rival slot.Want) bool { return rival.Has(name) }) {
			s.Contested = append(s.Contested, name)
		} else {
			s.Own = append(s.Own, name)
		}
	}
	return s
}
