// Package work finds and stops processes that cloudlock did not start: a script with its
// descendants, or the later steps of a CI job. It knows a deadline, and nothing of locks.
//
// Ancestry alone loses a process whose parent has ended, so the work also has a mark that
// every process inherits. See docs/supervision.md.
package work

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// UnguardedVariable, when true, takes a process and its descendants out of the work.
	UnguardedVariable = "CLOUDLOCK_UNGUARDED"
	// KeeperEntry is in the environment of the processes that keep a lock. They are no
	// part of any work, or those of two locks in one script would wait for each other.
	KeeperEntry = "CLOUDLOCK_KEEPER=1"
	// trackingVariable is how GitHub's runner finds what a job has left running. A step
	// changes it to start a service that is to outlive the job.
	trackingVariable = "RUNNER_TRACKING_ID"
)

// ErrInit says that a process is the machine's first, whose descendants are everything.
var ErrInit = errors.New("every process of this machine descends from it")

// A Work describes a set of processes, in a form that can be handed to another process.
// It is not safe for concurrent use, but a copy is independent.
type Work struct {
	// Root is the script, or zero for a job's steps.
	Root Process
	// Interactive says that Root is a shell at a terminal. It is never signalled, and
	// what it started before the hold is no part of the work.
	Interactive bool
	// Limit is the mark of a script's descendants, or zero if there is none.
	Limit uint64

	// Entry is the mark of a job's steps, in their environment.
	Entry string
	// Runner is the PID of the steps' parent, which is 0 in a container.
	Runner int
	// OwnRunner is that process if it serves no other job, as GitHub's worker does not.
	OwnRunner Process
	// TrackingID is the job's value of trackingVariable.
	TrackingID string
	// Gate is a directory. Renaming its "closed" to "gate" keeps later steps from starting.
	Gate string

	// Asker is the command that asked for the hold.
	Asker Process
	// Until, unless zero, is when the lock was lost. A step that begins later is left to the
	// gate, which lets post steps pass.
	Until time.Duration
	// Adopters are the older processes that can become the parent of one of the work's.
	Adopters []Process
	// Takers are the ancestors of the command that took the lock.
	Takers []Process
	// Known are the processes that the last search found. They stay part of the work even
	// if they lose both their parent and the mark.
	Known []Process
	// IgnoreUnguarded is set if UnguardedVariable was already true where the lock was
	// taken. It was then meant for some other lock.
	IgnoreUnguarded bool

	StopSignal syscall.Signal
	// Stderr names the standard error of the command that took the lock.
	Stderr string
	// LossFile is where whoever first stops the work for a lost lock says why.
	LossFile string
}

func newWork() (*Work, error) {
	self, err := FindProcess(os.Getpid())
	return &Work{
		Asker: self, Takers: Ancestors(), IgnoreUnguarded: isUnguarded(os.Environ()),
		StopSignal: syscall.SIGTERM, Stderr: descriptor(self.PID, 2),
	}, err
}

// OfProcess marks a process and its descendants, present and future, as a work.
func OfProcess(pid int) (*Work, error) {
	root, err := lookUp(pid)
	if err != nil {
		return nil, err
	}
	if pid == 1 && slices.Contains([]string{"systemd", "init", "launchd"}, root.name) {
		return nil, ErrInit
	}
	w, err := newWork()
	if err != nil {
		return nil, err
	}
	w.Root, w.Interactive, w.Limit = root.Process, isInteractiveShell(pid), limitFor(root.Process)
	w.Adopters = processesOf(lineOf(root.Process))
	w.IgnoreUnguarded = w.IgnoreUnguarded || isUnguarded(environment(pid))
	// The root goes first, so that what it starts during the search has the mark.
	setLimit(w.Root, w.Limit)
	for _, member := range w.search() {
		setLimit(member.Process, w.Limit)
	}
	return w, nil
}

// OfSteps is for a command that a CI job's step has started. The work is the job's later
// steps, which will have the entry in their environment.
func OfSteps(entry, gate string) (*Work, error) {
	w, err := newWork()
	if err != nil {
		return nil, err
	}
	w.Entry, w.Gate, w.TrackingID, w.Adopters = entry, gate, os.Getenv(trackingVariable), w.Takers
	if line := ancestors(); len(line) > 0 {
		w.Runner = line[0].parent
		if len(line) > 1 && strings.HasPrefix(line[1].name, "Runner.Worker") {
			w.OwnRunner = line[1].Process
		}
	}
	return w, nil
}

func isUnguarded(env []string) bool {
	value := variable(env, UnguardedVariable)
	return value == "true" || value == "1"
}

func variable(env []string, name string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// HasRoot is false for a job's steps, which come and go until the lock is released.
func (w *Work) HasRoot() bool { return w.Root != Process{} }

// Covers reports whether a process is part of the work, and a release would not leave it running.
func (w *Work) Covers(p Process) bool {
	members := w.search()
	i := slices.IndexFunc(members, func(m member) bool { return m.Process == p })
	holder := slices.IndexFunc(w.Takers, func(taker Process) bool { return !taker.Ended() })
	if i < 0 || holder < 0 || w.Takers[holder] == p {
		return i >= 0
	}
	line := processesOf(lineOf(w.Takers[holder]))
	return !slices.Contains(line, w.Root) || !w.isBesideHolder(line, members[i])
}

// Witness returns a process that shows a script's work not to be over, if there is one.
func (w *Work) Witness() (Process, bool) {
	if !w.Root.Ended() {
		return w.Root, true
	}
	if left := confirmed(w.search); len(left) > 0 {
		return left[0].Process, true
	}
	return Process{}, false
}

// Refresh brings Known up to date, and returns when to do so again. That pause grows with
// the number of the machine's processes, so that the cost does not.
func (w *Work) Refresh() time.Duration {
	const pausePerProcess = 10 * time.Millisecond
	table := readTable()
	w.searchIn(table)
	return max(time.Second, time.Duration(len(table))*pausePerProcess)
}
