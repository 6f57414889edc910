//go:build unix

package guard

// A relative is one row of the system's table of processes.
type relative struct {
	process
	parent int
	// started tells it from a later process with its PID.
	started int64
	// underRun says that it descends from a cloudlock inside the job.
	underRun bool
}

// A lineage finds a job's processes on macOS, where an orphan goes to launchd and not to
// the guard. It follows parents, and remembers whom it has found, so it misses only a
// process that has left the job's group and lost its parent before the first look.
type lineage struct {
	group int
	known map[int]relative
}

// members returns the job's processes in the table, parents first. ownName is the name
// that this program has there.
func (l *lineage) members(table []relative, ownName string) []relative {
	if l.group == 0 {
		return nil // No job has started, and group 0 is the kernel's, from which all descend.
	}
	isSeed := func(r relative) bool {
		earlier, ok := l.known[r.pid]
		return r.group == l.group || ok && earlier.started == r.started
	}
	children, seeds := map[int][]relative{}, map[int]bool{}
	for _, r := range table {
		children[r.parent] = append(children[r.parent], r)
		seeds[r.pid] = isSeed(r)
	}

	var found []relative
	known := map[int]relative{}
	var add func(relative)
	add = func(r relative) {
		if _, seen := known[r.pid]; seen {
			return
		}
		known[r.pid], found = r, append(found, r)
		for _, child := range children[r.pid] {
			child.underRun = r.underRun || r.name == ownName
			add(child)
		}
	}
	for _, r := range table {
		if seeds[r.pid] && !seeds[r.parent] {
			add(r)
		}
	}
	l.known = known
	return found
}
