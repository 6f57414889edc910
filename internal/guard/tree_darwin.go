package guard

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A tree is the job's process group: macOS has no way to keep hold of a
// descendant that leaves it.
type tree struct{ job int }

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

func newTree(job int) tree { return tree{job: job} }

// A pinned process is only ever signalled with its group, as no other is visited.
type pinned struct {
	process
	underGuard bool
}

func (pinned) signal(syscall.Signal) {}

func (t tree) each(visit func(pinned)) {
	for _, p := range t.list() {
		visit(pinned{process: p})
	}
}

// signalGroup signals the job's process group, if it still has members.
func (t tree) signalGroup(sig syscall.Signal) {
	if len(t.list()) > 0 {
		_ = syscall.Kill(-t.job, sig)
	}
}

func (t tree) list() []process {
	const zombie = 5 // SZOMB
	members, err := unix.SysctlKinfoProcSlice("kern.proc.pgrp", t.job)
	if err != nil && syscall.Kill(-t.job, 0) == nil {
		return []process{{pid: t.job, group: t.job, name: "process group"}}
	}
	var found []process
	for _, m := range members {
		if m.Proc.P_stat != zombie {
			found = append(found, process{pid: int(m.Proc.P_pid), group: t.job, name: unix.ByteSliceToString(m.Proc.P_comm[:])})
		}
	}
	return found
}

func (t tree) emptyWithoutChildren() bool { return len(t.list()) == 0 }

func (t tree) killRound() []process {
	found := t.list()
	if len(found) > 0 {
		_ = syscall.Kill(-t.job, syscall.SIGKILL)
	}
	for i, p := range found {
		found[i].forbidden = errors.Is(syscall.Kill(p.pid, 0), syscall.EPERM)
	}
	return found
}

// KillUnderGuard leaves the work to [KillOrphans], since nothing here can prove that
// a process is the job's.
func KillUnderGuard(int, int) (wasAlive bool) { return false }

// KillOrphans is for the wrapper, once it has reaped a guard that did not
// finish. It kills the group of the job, whose PID is 0 if unknown, and names
// the survivors.
func KillOrphans(job int, _ time.Duration) (survivors []string) {
	if job == 0 {
		return []string{"the job, if it had started"}
	}
	t := tree{job: job}
	return killUntil(t.killRound, t.emptyWithoutChildren)
}
