package work

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A table holds the machine's living processes by PID. They come and go while it is read.
type table map[int]entry

func (t table) parentOf(child entry) (entry, bool) {
	parent, ok := t[child.parent]
	return parent, ok && parent.mayBeParentOf(child)
}

// A member is one of the work's processes.
type member struct {
	entry
	// above holds its ancestors within the work, nearest first.
	above []entry
}

func (m member) String() string {
	printable := func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}
	return cmp.Or(strings.Map(printable, m.name), "process") + " (" + strconv.Itoa(m.PID) + ")"
}

func names(members []member) (list []string) {
	for _, m := range members {
		list = append(list, m.String())
	}
	return list
}

// A standing is how a process relates to the work.
type standing int

const (
	// apart processes, and their descendants, are not looked at.
	apart standing = iota + 1
	// A passage is no part of the work, but its children may be.
	passage
	inside
)

// A search works out the standings in one table, each from its parent's.
type search struct {
	*Work
	table     table
	known     map[Process]bool
	standings map[int]standing
}

// search returns the work's processes, parents first, and remembers them.
func (w *Work) search() []member { return w.searchIn(readTable()) }

func (w *Work) searchIn(t table) (members []member) {
	s := search{Work: w, table: t, known: map[Process]bool{w.Root: w.HasRoot()}, standings: map[int]standing{}}
	for _, p := range w.Known {
		s.known[p] = true
	}
	for _, e := range t {
		if s.standingOf(e) == inside {
			members = append(members, member{e, s.above(e)})
		}
	}
	for p, known := range s.known {
		// The system may hide a process that has changed its user.
		if _, listed := t[p.PID]; known && !listed && !p.Ended() {
			members = append(members, member{entry: entry{Process: p}})
		}
	}
	slices.SortFunc(members, func(a, b member) int {
		return cmp.Or(cmp.Compare(len(a.above), len(b.above)), cmp.Compare(a.Started, b.Started), cmp.Compare(a.PID, b.PID))
	})
	w.Known = nil
	for _, m := range members {
		w.Known = append(w.Known, m.Process)
	}
	return members
}

func (s search) above(e entry) (above []entry) {
	for {
		parent, ok := s.table.parentOf(e)
		if !ok || s.standingOf(parent) != inside || slices.Contains(above, parent) {
			return above
		}
		above, e = append(above, parent), parent
	}
}

func (s search) standingOf(e entry) standing {
	if s.standings[e.PID] == 0 {
		s.standings[e.PID] = apart // A table in which PIDs were reused may have a loop.
		s.standings[e.PID] = s.decide(e)
	}
	return s.standings[e.PID]
}

func (s search) decide(e entry) standing {
	switch {
	case e.Process == s.Root:
		return inside
	case e.PID == 1 || slices.Contains(s.Adopters, e.Process):
		return passage
	}
	young, fromParent := !e.precedes(s.Asker), passage
	parent, hasParent := s.table.parentOf(e)
	if hasParent {
		fromParent = s.standingOf(parent)
		if s.Interactive && parent.Process == s.Root && !young {
			return apart
		}
	}
	certain := fromParent == inside || s.known[e.Process]
	if !certain && (fromParent == apart || !young || s.isLaterStep(e)) {
		return apart
	}
	env := environment(e.PID)
	switch {
	case slices.Contains(env, KeeperEntry), isUnguarded(env) && !s.IgnoreUnguarded:
		return apart
	case certain, s.Entry != "" && slices.Contains(env, s.Entry), s.Limit != 0 && hasLimit(e.PID, s.Limit):
		return inside
	case hasParent && parent.Process == s.OwnRunner && !slices.Contains(env, "GITHUB_ACTIONS=true"):
		// This step's environment is hidden, as by sudo or for macOS's own shells, or was emptied.
		return inside
	default:
		return passage
	}
}

// isStep reports whether a process is the first of some job's step.
func (w *Work) isStep(e entry) bool { return !w.HasRoot() && e.parent == w.Runner }

func (w *Work) isLaterStep(e entry) bool { return w.isStep(e) && w.Until != 0 && e.Started > w.Until }

// confirmed repeats a search that has found nothing. One can miss a process that is in
// the middle of an exec, or whose parent forked it and ended while the table was read.
func confirmed(find func() []member) []member {
	if found := find(); len(found) > 0 {
		return found
	}
	time.Sleep(2 * time.Millisecond)
	return find()
}
