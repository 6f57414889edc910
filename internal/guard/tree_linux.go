package guard

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"syscall"
)

// A tree is the job and its descendants. Since this process adopts orphans,
// they are exactly the descendants of this process.
type tree struct {
	job int
	// jobFD names the job's process group, even after the job has been reaped.
	jobFD pidfd
	// foreign picks out children of this process that are not the job's. It is
	// nil in the guard, which has none.
	foreign func(process) bool
	// probeFrom is where the last probe found its first process, and where the next
	// begins: children mostly have PIDs just above their parent's.
	probeFrom int
}

const (
	// pidLimit is the highest value that kernel.pid_max can have.
	pidLimit = 1 << 22
	// probeGap is how far apart the PIDs of two children may be for one round
	// to find both without /proc.
	probeGap = 1 << 15
	// forkLoopGap is the same for a process that forks and exits in a loop.
	forkLoopGap = 1 << 10
)

// newTree is for the job's parent, which must not have reaped it yet.
func newTree(job int) tree { return tree{job: job, jobFD: openPidfd(job)} }

func (t *tree) isForeign(child process) bool { return t.foreign != nil && t.foreign(child) }

func (t *tree) emptyWithoutChildren() bool { return true }

// noteDescendants has nothing to do, since an orphan falls to this process.
func (t *tree) noteDescendants() {}

// list returns what /proc shows of the tree. That is not sure enough for a signal.
func (t *tree) list() []process {
	table := readProcessTable()
	found := table.childrenOf(table.self)
	for i := 0; i < len(found); i++ {
		found = append(found, table.childrenOf(found[i].entry)...)
	}
	return found
}

// each visits the tree's processes, parents first. Without /proc or pidfds it finds
// only our own children, whose children take their place when they die.
func (t *tree) each(visit func(pinned)) {
	table := readProcessTable()
	children := table.childrenOf(table.self)
	// With hidepid, /proc leaves out some of a user's own processes.
	if exists, _ := findChild(anyChild, 0); exists && len(children) == 0 {
		start := cmp.Or(t.probeFrom, t.job, os.Getpid())
		t.probeFrom = cmp.Or(t.probe(table.procfs, start, pidLimit, probeGap, visit), start)
		return
	}
	t.descend(table, children, nil, visit)
}

func (t *tree) descend(table processTable, listed []process, ancestors []pinned, visit func(pinned)) {
	for _, candidate := range listed {
		children := table.childrenOf(candidate.entry)
		p, ok := t.pin(table.procfs, candidate.pid, ancestors)
		if !ok {
			t.descend(table, children, ancestors, visit) // If it has died, they have fallen to us.
			continue
		}
		p.underGuard = slices.ContainsFunc(ancestors, func(a pinned) bool { return a.name == Name })
		visit(p)
		t.descend(table, children, append(ancestors, p), visit)
		p.fd.close()
	}
}

// probe visits our own children in the tree without listing /proc, by asking the
// kernel about each PID from start upward and around. It stops once it has tried
// firstGap PIDs before the first find, or gap PIDs after the latest. It returns the
// first PID that it found, or 0.
func (t *tree) probe(proc procfs, start, firstGap, gap int, visit func(pinned)) (first int) {
	for i, end := 0, firstGap; i < min(end, pidLimit); i++ {
		pid := (start + i) % pidLimit
		if exists, _ := findChild(byPID, pid); !exists {
			continue
		}
		if p, ok := t.pin(proc, pid, nil); ok {
			visit(p)
			p.fd.close()
			first, end = cmp.Or(first, pid), i+gap
		}
	}
	return first
}

// signalGroup signals the job's process group when the job itself may have been
// reaped. The group's number can then pass to a stranger as soon as it is empty.
func (t *tree) signalGroup(sig syscall.Signal) {
	if errno := t.jobFD.signal(sig, toItsGroup); errno == 0 || errno == syscall.ESRCH {
		return
	}
	// A child of ours keeps the number taken, even if it dies.
	if exists, _ := findChild(byGroup, t.job); exists {
		_ = syscall.Kill(-t.job, sig)
		return
	}
	t.each(func(p pinned) {
		if p.group == t.job {
			p.signal(sig)
		}
	})
}

// killRound kills every process that it can find, and returns them.
func (t *tree) killRound() (found []process) {
	// Zombies too: a process shows as one while its other threads run.
	kill := func(p pinned) { p.signal(syscall.SIGKILL) }
	newest := 0
	t.each(func(p pinned) {
		kill(p)
		p.forbidden = errors.Is(syscall.Kill(p.pid, 0), syscall.EPERM)
		found, newest = append(found, p.process), max(newest, p.pid)
	})
	// A process that forks and exits in a loop has moved on by the time /proc
	// is read. Probing follows it faster than it can fork.
	if newest != 0 {
		t.probe(findProcfs(), newest, forkLoopGap, forkLoopGap, kill)
	}
	return found
}
