//go:build unix

package cron

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// defaultShell is cron's, whatever $SHELL says.
const defaultShell = "/bin/sh"

func shellCommand(shell, command string) ([]string, error) {
	return supervise.ShellCommand(shell, command)
}

func runningImage() (string, error) { return guard.RunningImage() }

// awayFromTerminal keeps a Ctrl-C, which lets running jobs finish, from reaching them.
func awayFromTerminal() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// takeStdin returns our stdin, and leaves an empty one for the job to inherit.
func takeStdin() (*os.File, error) {
	fd, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer func() { _ = empty.Close() }()
	if err := unix.Dup2(int(empty.Fd()), 0); err != nil {
		return nil, err
	}
	// A read from it then waits without a thread of its own.
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "order"), nil
}

// claimFD is a pipe that a firing's process closes once it has claimed the firing.
const claimFD = 3

func startHearingOfClaim(process *exec.Cmd, claimed func()) error {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()
	go func() {
		_, _ = io.Copy(io.Discard, ours)
		_ = ours.Close()
		claimed()
	}()
	process.ExtraFiles = []*os.File{theirs}
	return process.Start()
}

// claimTeller returns the function that tells the copy of the claim.
func claimTeller() func() {
	syscall.CloseOnExec(claimFD)
	return sync.OnceFunc(func() { _ = syscall.Close(claimFD) })
}
