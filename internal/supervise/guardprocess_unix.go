//go:build unix

package supervise

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// A child is the guard as the system sees it.
type child struct {
	process *os.Process
	pid     int
}

func spawnGuard(env []string) (child, *guard.Link, error) {
	pair, err := socketPair()
	if err != nil {
		return child{}, nil, err
	}
	ours, theirs := pair[0], pair[1]
	defer func() { _ = syscall.Close(theirs) }()
	link, err := guard.SocketLink(ours)
	if err != nil {
		_ = syscall.Close(ours)
		return child{}, nil, err
	}
	// In a group of its own, the guard escapes what is sent to the wrapper's.
	pid, err := execSelf([]string{guard.Name, guard.Protocol, strconv.Itoa(theirs)},
		&syscall.ProcAttr{Env: env, Files: descriptorsWith(theirs), Sys: &syscall.SysProcAttr{Setpgid: true}})
	if err != nil {
		link.Close()
		return child{}, nil, err
	}
	process, _ := os.FindProcess(pid) // never fails on Unix
	return child{process: process, pid: pid}, link, nil
}

func execSelf(args []string, attr *syscall.ProcAttr) (int, error) {
	if path, err := runningImage(); err == nil {
		if pid, err := syscall.ForkExec(path, args, attr); !errors.Is(err, syscall.ENOENT) {
			return pid, err
		}
	}
	// Without /proc, the name that we were started by has to do.
	path, err := exec.LookPath(os.Args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, err
	}
	return syscall.ForkExec(path, args, attr)
}

// descriptorsWith returns a table that passes on the socket and every inherited
// descriptor at its own number. Those beyond the table pass anyway, except that
// ForkExec may use the second of them as scratch space.
func descriptorsWith(socket int) []uintptr {
	const closed = ^uintptr(0)
	inherited := func(fd int) bool {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		return err == nil && flags&unix.FD_CLOEXEC == 0
	}
	var table []uintptr
	for fd := 0; fd <= socket || inherited(fd+1); fd++ {
		if fd == socket || inherited(fd) {
			table = append(table, uintptr(fd))
		} else {
			table = append(table, closed)
		}
	}
	return table
}

// wait reaps the guard. A stopped guard keeps no deadline, so it is killed.
func (c child) wait() {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(c.pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err == nil && !status.Exited() && !status.Signaled():
			_ = c.process.Kill()
		default:
			return
		}
	}
}

// adoptOrphans makes the job's tree fall to the wrapper if the guard dies.
func (c child) adoptOrphans() error { return guard.AdoptOrphans() }

func (c child) killOrphans(job int, since time.Duration) (survivors []string) {
	return guard.KillOrphans(c.pid, job, since)
}

// spareOrphans has nothing to do: on Unix they outlive the wrapper.
func (c child) spareOrphans() {}

func (c child) release() { _ = c.process.Release() }
