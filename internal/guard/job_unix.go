//go:build unix

package guard

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
)

const sigContinue = syscall.SIGCONT

// A job is the guard's child with its descendants. It leads a process group.
type job struct {
	changed chan os.Signal
	tree    tree
	state   jobState
	// suspended is set from a stop of the job until it is continued.
	suspended bool
	// script is the guard's other child, if it has started one.
	script *script

	terminal     *Terminal
	wrapper      int
	wrapperGroup int
}

func inheritedLink(args []string) (*Link, error) {
	if len(args) != 1 {
		return nil, syscall.EINVAL
	}
	fd, err := strconv.Atoi(args[0])
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	return socketLink(fd)
}

// socketLink makes a link of one end of a socket pair.
func socketLink(fd int) (*Link, error) {
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), Name)
	return &Link{In: socket, Out: socket}, nil
}

func newJob() (*job, error) {
	// A service manager may signal every process at once. Such signals are
	// caught and dropped, because the job would inherit an ignored one.
	Catch(make(chan os.Signal, 1), EndingSignals)
	j := &job{changed: make(chan os.Signal, 1), terminal: OpenTerminal()}
	signal.Notify(j.changed, syscall.SIGCHLD)
	j.wrapper = os.Getppid()
	j.wrapperGroup, _ = syscall.Getpgid(j.wrapper)
	setProcessName(Name)
	return j, AdoptOrphans()
}

func (j *job) start(spec Spec) (int, error) {
	// The job must not inherit its stop signal as an ignored one.
	signal.Notify(make(chan os.Signal, 1), spec.StopSignal)
	for _, fd := range spec.Held {
		syscall.CloseOnExec(fd)
	}
	// Descriptors from 3 up pass through at their own numbers.
	attr := &syscall.ProcAttr{Dir: spec.Dir, Env: spec.Env, Files: []uintptr{0, 1, 2}, Sys: jobAttributes()}
	attr.Sys.Credential = spec.User.credential()
	if spec.Foreground && j.terminal != nil && j.terminal.Foreground() == j.wrapperGroup {
		attr.Sys.Foreground, attr.Sys.Ctty = true, j.terminal.fd
	}
	pid, err := syscall.ForkExec(spec.Path, spec.Args, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script without #!
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"/bin/sh", spec.Path}, spec.Args[1:]...), attr)
	}
	j.tree = newTree(pid)
	return pid, err
}

func (u User) credential() *syscall.Credential {
	if len(u.Groups) == 0 {
		return nil
	}
	c := &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.Groups[0])}
	groups := u.Groups
	if runtime.GOOS == "darwin" {
		// Its setgroups refuses more than NGROUPS_MAX, which an administrator often exceeds.
		groups = groups[:min(len(groups), 16)]
	}
	for _, group := range groups {
		c.Groups = append(c.Groups, uint32(group))
	}
	return c
}

// poll reaps the job and the orphans that the guard has adopted.
func (j *job) poll() jobState {
	j.state.suspendedBy = 0
	// The bound keeps a stream of dying orphans from delaying the deadline.
	for range 1024 {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED|waitForAll|waitForContinued, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			j.state.empty = errors.Is(err, syscall.ECHILD) && j.tree.emptyWithoutChildren()
			return j.state
		case j.script != nil && pid == j.script.pid && !j.script.ended:
			j.script.note(status)
		case pid != j.tree.job || j.state.ended:
		case waitForContinued != 0 && status.Continued():
			if j.suspended { // Somebody else has continued it.
				j.continueWrapper()
			}
			j.suspended, j.state.suspendedBy = false, 0
		case !status.Exited() && !status.Signaled(): // On macOS, Stopped leaves out SIGSTOP.
			j.suspended, j.state.suspendedBy = true, syscall.Signal(status>>8&0xff)
		case status.Signaled():
			j.state = jobState{ended: true, exitCode: 128 + int(status.Signal()), signal: status.Signal()}
		default:
			j.state = jobState{ended: true, exitCode: status.ExitStatus()}
		}
	}
	select {
	case j.changed <- syscall.SIGCHLD:
	default:
	}
	return j.state
}

// continueWrapper wakes a wrapper that has stopped with the job. Once the wrapper is
// gone, the number of its group may be a stranger's.
func (j *job) continueWrapper() {
	if j.terminal != nil && j.wrapperGroup > 1 && os.Getppid() == j.wrapper {
		_ = syscall.Kill(-j.wrapperGroup, syscall.SIGCONT)
	}
}

// signal passes a signal on to the job, or to its process group.
func (j *job) signal(sig syscall.Signal, toGroup bool) {
	j.tree.noteDescendants()
	if toGroup {
		j.signalGroup(sig)
	}
	if j.state.ended {
		return
	}
	if group, _ := syscall.Getpgid(j.tree.job); !toGroup || group != j.tree.job {
		_ = syscall.Kill(j.tree.job, sig)
	}
}

// signalGroup reaches the whole group at once, so no fork slips through.
func (j *job) signalGroup(sig syscall.Signal) {
	if sig == syscall.SIGCONT {
		j.suspended = false
	}
	if j.state.ended {
		j.tree.signalGroup(sig)
	} else { // Until it is reaped, the job keeps the group's number taken.
		_ = syscall.Kill(-j.tree.job, sig)
	}
}

// askToEnd sends sig and CONT to the tree, and names those that got them. The group
// comes last, or the search would also find what the job starts to clean up.
func (j *job) askToEnd(sig syscall.Signal, spareGroup bool) []string {
	var asked []process
	j.tree.each(func(p pinned) {
		if j.script != nil && sessionOf(p.pid) == j.script.pid {
			return // The stop command has the rest of the grace.
		}
		inGroup := p.group == j.tree.job
		if leftToInnerRun := p.underGuard && PassedOnByInnerRun(sig); !inGroup && !leftToInnerRun {
			p.signal(sig)
			p.signal(syscall.SIGCONT)
		}
		if !inGroup || !spareGroup {
			asked = append(asked, p.process)
		}
	})
	if !spareGroup {
		j.signalGroup(sig)
		j.signalGroup(syscall.SIGCONT)
	}
	return names(asked)
}

func (j *job) kill(empty func() bool) (survivors []string) {
	j.tree.noteDescendants()
	j.signalGroup(syscall.SIGKILL)
	return killUntil(j.tree.killRound, empty)
}

func (j *job) hasTerminal() bool { return j.terminal != nil }

// descendantWantsTerminal returns the signal that stopped a member of the job's
// group for using the terminal, or 0. Only a first process that ignores that
// signal, and so does not stop with its group, makes it necessary to look.
func (j *job) descendantWantsTerminal() syscall.Signal {
	if j.suspended || j.state.ended || j.terminal.Foreground() != j.wrapperGroup {
		return 0
	}
	for _, p := range j.tree.list() {
		if p.group == j.tree.job && (p.stoppedBy == syscall.SIGTTIN || p.stoppedBy == syscall.SIGTTOU) {
			return p.stoppedBy
		}
	}
	return 0
}

// returnTerminal leaves the terminal to whoever ran a wrapper that has died.
func (j *job) returnTerminal() {
	if j.terminal != nil && j.terminal.Foreground() == j.tree.job {
		j.terminal.Give(j.wrapperGroup)
	}
}
