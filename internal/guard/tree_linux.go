package guard

import (
	"cmp"
	"iter"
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
	// trail is where the last probe found its first process, and where the next
	// begins: children mostly have PIDs just above their parent's.
	trail int
}

const (
	// pidLimit is the highest value that kernel.pid_max can have.
	pidLimit = 1 << 22
	// probeGap is how far apart the PIDs of two children may be for one round
	// to find both without /proc.
	probeGap = 1 << 15
	// chaseGap is the same for a process that forks and exits in a loop.
	chaseGap = 1 << 10
)

func (t *tree) owns(child process) bool { return t.foreign == nil || !t.foreign(child) }

func (t *tree) emptyWithoutChildren() bool { return true }

// list returns the tree's processes, parents first. Where /proc does not show
// them it returns only the top ones, whose children take their place when they
// die.
func (t *tree) list() []process {
	table, _ := readProcessTable()
	children := table.childrenOf(table.self)
	// With hidepid, /proc leaves out some of a user's own processes.
	if exists, _ := peek(anyChild, 0); exists && len(children) == 0 {
		tops := slices.Collect(t.probe(cmp.Or(t.trail, t.job, os.Getpid()), pidLimit, probeGap))
		if len(tops) > 0 {
			t.trail = tops[0].pid
		}
		return tops
	}
	found := slices.DeleteFunc(children, func(p process) bool { return !t.owns(p) })
	for i := 0; i < len(found); i++ {
		found = append(found, table.childrenOf(found[i].entry)...)
	}
	return found
}

// probe finds the tree's top processes without /proc, by asking the kernel about
// each PID from first upward and around. It stops once it has tried patience PIDs
// before the first find, or gap PIDs after the latest.
func (t *tree) probe(first, patience, gap int) iter.Seq[process] {
	return func(yield func(process) bool) {
		for i, end := 0, patience; i < min(end, pidLimit); i++ {
			pid := (first + i) % pidLimit
			exists, dead := peek(oneChild, pid)
			if !exists {
				continue
			}
			group, _ := syscall.Getpgid(pid)
			if p := (process{pid: pid, group: group, zombie: dead != 0}); t.owns(p) {
				if !yield(p) {
					return
				}
				end = i + gap
			}
		}
	}
}

// groupInUse reports whether the job's process group is still the job's.
func (t *tree) groupInUse() bool {
	const group = 2 // P_PGID
	if exists, _ := peek(group, t.job); exists && t.job != 0 {
		return true
	}
	return slices.ContainsFunc(t.list(), func(p process) bool { return p.group == t.job })
}

// killRound kills every process that it can find, and returns them.
func (t *tree) killRound() []process {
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
	for p := range t.probe(newest, chaseGap, chaseGap) {
		_ = syscall.Kill(p.pid, syscall.SIGKILL)
	}
	return found
}
