package action

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// offlineVar marks the run of this program inside its own network and PID namespaces.
const offlineVar = "ACTION_TEST_OFFLINE"

// notOffline is why there is no such namespace, and so no test may start act.
var notOffline error

func TestMain(m *testing.M) {
	if os.Getenv(offlineVar) != "" {
		notOffline = errors.Join(testenv.RaiseLoopback(), unix.Mount("proc", "/proc", "proc", 0, ""))
	} else if again, err := startOffline(); err != nil {
		notOffline = err
	} else {
		_ = again.Wait() // its status is passed on
		os.Exit(again.ProcessState.ExitCode())
	}
	// The tests mostly sleep, so the number of cores is no guide.
	_ = flag.Set("test.parallel", "8")
	// An INT that is ignored here would be ignored by act, which it is to cancel.
	if signal.Ignored(syscall.SIGINT) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT)
	}
	os.Exit(testenv.Main(m))
}

func startOffline() (*exec.Cmd, error) {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), offlineVar+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot make the namespaces: %w", err)
	}
	return cmd, nil
}
