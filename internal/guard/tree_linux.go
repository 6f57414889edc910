package guard

import (
	"os"
	"slices"
	"syscall"
)

// A tree is the job and its descendants. Since this process adopts orphans,
// they are exactly the descendants of this process.
type tree struct {
	job int
	// foreign picks out children of this process that are not the job's. It is
	// nil in the guard, which has none.
	foreign func(process) bool
}

const (
	// probeGap is how far apart the PIDs of two children may be for one round
	// to find both without /proc.
	probeGap = 1 << 15
	// chaseGap is the same for a process that forks and exits in a loop.
	chaseGap = 1 << 10
)

func (t tree) owns(child process) bool { return t.foreign == nil || !t.foreign(child) }

func (t tree) emptyWithoutChildren() bool { return true }

// list returns the tree's processes, parents first. Where /proc does not show
// them it returns only the top ones, whose children take their place when they
// die.
func (t tree) list() []process {
	var found []process
	table, visible := readProcessTable()
	if visible {
		found = slices.DeleteFunc(table.childrenOf(table.self), func(p process) bool { return !t.owns(p) })
		for i := 0; i < len(found); i++ {
			found = append(found, table.childrenOf(found[i].entry)...)
		}
	}
	// With hidepid, /proc leaves out some of a user's own processes.
	if len(found) > 0 || visible && t.foreign != nil {
		return found
	}
	if exists, _ := peek(anyChild, 0); exists {
		for p := range probeChildren(max(t.job, os.Getpid()), pidLimit, probeGap) {
			if t.owns(p) {
				found = append(found, p)
			}
		}
	}
	return found
}

// groupInUse reports whether the job's process group is still the job's.
func (t tree) groupInUse() bool {
	const group = 2 // P_PGID
	if exists, _ := peek(group, t.job); exists && t.job != 0 {
		return true
	}
	return slices.ContainsFunc(t.list(), func(p process) bool { return p.group == t.job })
}

// killRound kills every process that it can find, and returns them.
func (t tree) killRound() []process {
	found := t.list()
	newest := 0
	for _, p := range found {
		// Zombies too: a process shows as one while its other threads run.
		p.signal(syscall.SIGKILL)
		newest = max(newest, p.pid)
	}
	if newest == 0 {
		return nil
	}
	// A process that forks and exits in a loop has moved on by the time /proc
	// is read. Probing follows its trail faster than it can fork.
	for p := range probeChildren(newest, chaseGap, chaseGap) {
		if t.owns(p) {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
	}
	return found
}
