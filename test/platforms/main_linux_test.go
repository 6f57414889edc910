package platforms

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// builds is the directory that holds cloudlock and job for each platform, under OS_ARCH.
var builds = os.Getenv("CLOUDLOCK_TEST_BUILDS")

// isolatedVar marks the run of this program inside its namespaces.
const isolatedVar = "PLATFORMS_TEST_ISOLATED"

func TestMain(m *testing.M) {
	switch {
	case builds == "":
		fmt.Println("these tests are for scripts/platforms")
	case os.Getenv(isolatedVar) == "":
		os.Exit(runIsolated())
	default:
		if err := errors.Join(testenv.RaiseLoopback(), unix.Mount("proc", "/proc", "proc", 0, "")); err != nil {
			log.Fatal(err)
		}
		// The tests mostly wait for leases, so the number of cores is no guide.
		_ = flag.Set("test.parallel", "8")
		os.Exit(testenv.Main(m))
	}
}

// runIsolated runs this program again in namespaces of its own. There it has no network but
// loopback, qemu is registered for it alone, and every process ends when it does.
func runIsolated() int {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	// The shell stays as PID 1, to reap orphans.
	cmd := exec.Command("sh", append([]string{"-c", `"$@"; exit $?`, "sh", self}, os.Args[1:]...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVar+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := cmd.Start(); err != nil {
		log.Fatal("cannot make the namespaces: ", err)
	}
	_ = cmd.Wait() // its status is passed on
	return cmd.ProcessState.ExitCode()
}
