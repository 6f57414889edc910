package work

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// pollInterval is the most by which the end of a process is noticed late, where the
// system does not report it.
const pollInterval = 100 * time.Millisecond

// ErrNoProcess says that a PID names no process, or one that has ended and has not
// been reaped.
var ErrNoProcess = errors.New("no such process is running")

// A Process is one process for good: another that gets its PID has another start time.
type Process struct {
	PID int
	// Started is the time since an instant of the system's choosing.
	Started time.Duration
}

// An entry is what the system's table says of a process.
type entry struct {
	Process
	parent int
	name   string
}

// FindProcess returns the process that has the PID now.
func FindProcess(pid int) (Process, error) {
	found, err := lookUp(pid)
	return found.Process, err
}

// precedes reports whether p was started before q. Several start in one tick of the clock,
// and PIDs then give their order.
func (p Process) precedes(q Process) bool {
	return p.Started < q.Started || p.Started == q.Started && p.PID < q.PID
}

// Ended is false when in doubt, since a lock is released on its word.
func (p Process) Ended() bool {
	found, err := lookUp(p.PID)
	return errors.Is(err, ErrNoProcess) || err == nil && found.Process != p
}

// Watch returns a context that is cancelled with the cause once the process has ended.
func (p Process) Watch(parent context.Context, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		for p.awaitEnd(ctx); !p.Ended(); {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pollInterval):
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}

// Signal reaches this process or none. It takes hold of whichever process has the PID,
// by a pidfd or a handle, and only then checks which one that is. It reports whether
// the system forbids us to signal the process.
func (p Process) Signal(signals ...syscall.Signal) (refused bool) {
	pinned, err := os.FindProcess(p.PID)
	if err != nil {
		return false
	}
	defer func() { _ = pinned.Release() }()
	if found, err := lookUp(p.PID); err == nil && found.Process == p {
		for _, sig := range signals {
			refused = errors.Is(pinned.Signal(sig), syscall.EPERM) // The next search shows what else is still there.
		}
	}
	return refused
}

// lineOf returns a process and its ancestors, nearest first, as far as they can be seen.
func lineOf(p Process) (line []entry) {
	e, err := lookUp(p.PID)
	if e.Process != p {
		return nil
	}
	for err == nil {
		line = append(line, e)
		child := e
		if e, err = lookUp(child.parent); !e.mayBeParentOf(child) {
			break
		}
	}
	return line
}

// mayBeParentOf is false for a stranger that has been given a dead parent's PID.
func (e entry) mayBeParentOf(child entry) bool {
	return e.PID != 0 && e.PID != child.PID && e.Started <= child.Started
}

func processesOf(entries []entry) (processes []Process) {
	for _, e := range entries {
		processes = append(processes, e.Process)
	}
	return processes
}

// Ancestors returns those of this process, nearest first.
func Ancestors() []Process { return processesOf(ancestors()) }

func ancestors() []entry {
	self, _ := FindProcess(os.Getpid())
	if line := lineOf(self); len(line) > 0 {
		return line[1:]
	}
	return nil
}
