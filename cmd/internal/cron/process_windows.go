package cron

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

const defaultShell = ""

// shellCommand uses cmd.exe unless the crontab names a shell.
func shellCommand(shell, command string) ([]string, error) {
	if shell == "" {
		return supervise.Shell(command)
	}
	return []string{shell, "-c", command}, nil
}

func runningImage() (string, error) { return os.Executable() }

// awayFromTerminal keeps a Ctrl-C, which lets running jobs finish, from reaching them.
func awayFromTerminal() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// takeStdin returns our stdin, and leaves an empty one for the job to inherit.
func takeStdin() (*os.File, error) {
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	pipe := os.Stdin
	os.Stdin = empty
	return pipe, nil
}

// startHearingOfClaim never hears of one, since a process inherits no further pipe here.
// The copy's patience then ends the turn.
func startHearingOfClaim(process *exec.Cmd, _ func()) error { return process.Start() }

func claimTeller() func() { return func() {} }
