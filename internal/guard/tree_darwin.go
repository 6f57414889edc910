package guard

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A tree is the job's process group, and those of its descendants that a [lineage] finds.
type tree struct {
	job     int
	lineage lineage
}

type procEntry struct{}

const waitForAll, waitForContinued = 0, 0

var systemEndingSignals = []syscall.Signal{syscall.SIGEMT, syscall.SIGSYS, syscall.SIGVTALRM, syscall.SIGXCPU}

// AdoptOrphans does nothing: on macOS orphans always go to launchd.
func AdoptOrphans() error { return nil }

// WaitUntilChildrenAreOlder does nothing, since the wrapper has no orphans to tell them from.
func WaitUntilChildrenAreOlder() {}

// setProcessName does nothing: on macOS ps shows argv[0].
func setProcessName(string) {}

func jobAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// sessionOf returns the session of a process, or of this one for 0, or -1 if it is gone.
func sessionOf(pid int) int {
	session, _ := syscall.Getsid(pid)
	return session
}

func newTree(job int) tree { return tree{job: job, lineage: lineage{group: job}} }

// A pinned process was the job's a moment ago. macOS has no way to keep its PID from
// passing to another, but hands PIDs out in rising order.
type pinned struct {
	process
	underGuard bool
}

func (p pinned) signal(sig syscall.Signal) { _ = syscall.Kill(p.pid, sig) }

// each visits the tree's processes, parents first.
func (t *tree) each(visit func(pinned)) {
	members, _ := t.find()
	for _, r := range members {
		visit(pinned{process: r.process, underGuard: r.underRun})
	}
}

func (t *tree) find() ([]relative, error) {
	const zombie = 5 // SZOMB
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var table []relative
	var ownName string
	for _, p := range all {
		found := process{pid: int(p.Proc.P_pid), group: int(p.Eproc.Pgid), name: unix.ByteSliceToString(p.Proc.P_comm[:])}
		if found.pid == syscall.Getpid() {
			ownName = found.name
		}
		if p.Proc.P_stat != zombie {
			table = append(table, relative{process: found, parent: int(p.Eproc.Ppid), started: p.Proc.P_starttime.Nano()})
		}
	}
	return t.lineage.members(table, ownName), nil
}

// noteDescendants comes before a signal that may end their parents.
func (t *tree) noteDescendants() { _, _ = t.find() }

// signalGroup signals the job's process group, if it still has members.
func (t *tree) signalGroup(sig syscall.Signal) {
	if slices.ContainsFunc(t.list(), func(p process) bool { return p.group == t.job }) {
		_ = syscall.Kill(-t.job, sig)
	}
}

func (t *tree) list() []process {
	members, err := t.find()
	// A sandbox may hide the table. Only ESRCH then shows that the group is empty, since
	// EPERM is also the answer for one whose members all run as another user.
	if err != nil && t.job != 0 && !errors.Is(syscall.Kill(-t.job, 0), syscall.ESRCH) {
		return []process{{pid: t.job, group: t.job, name: "process group"}}
	}
	var found []process
	for _, r := range members {
		found = append(found, r.process)
	}
	return found
}

func (t *tree) emptyWithoutChildren() bool { return len(t.list()) == 0 }

func (t *tree) killRound() []process {
	found := t.list()
	for i, p := range found {
		target := p.pid
		if p.group == t.job {
			target = -t.job // which also reaches what has been forked since
		}
		_ = syscall.Kill(target, syscall.SIGKILL)
		found[i].forbidden = errors.Is(syscall.Kill(p.pid, 0), syscall.EPERM)
	}
	return found
}

// KillUnderGuard leaves the work to [KillOrphans], since nothing here can prove that
// a process is the job's.
func KillUnderGuard(int, int) (wasAlive bool) { return false }

// KillOrphans is for the wrapper, once it has reaped a guard that did not
// finish. It kills the tree of the job, whose PID is 0 if unknown, and names
// the survivors.
func KillOrphans(job int, _ time.Duration) (survivors []string) {
	if job == 0 {
		return []string{"the job, if it had started"}
	}
	t := newTree(job)
	return killUntil(t.killRound, t.emptyWithoutChildren)
}
