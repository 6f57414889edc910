//go:build unix

package work

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// askingSignals includes CONT, since a suspended process could not act on the other.
func askingSignals(stop syscall.Signal) []syscall.Signal {
	return []syscall.Signal{stop, syscall.SIGCONT}
}

func ownProgram() (string, error) { return guard.RunningImage() }

// isolate keeps cmd from the caller's terminal, its process group and its descriptors.
// Whoever reads a pipe that cmd had inherited would wait for its end.
func isolate(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	open, err := namesIn(ownDescriptors)
	for _, name := range open {
		if fd, _ := strconv.Atoi(name); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// namesIn does not stat the files as os.ReadDir may, which on macOS fails for a kqueue.
func namesIn(directory string) ([]string, error) {
	dir, err := os.Open(directory)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return dir.Readdirnames(0)
}
