//go:build unix

package recipes

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func testScript(t *testing.T, text string) {
	s := newScene(t)
	s.write(s.path("work/script"), text)
	s.probingStub("backup.sh")

	s.shell("./script orders", failing).exits(3)
	s.untilReleased()

	if strings.Contains(text, "CLOUDLOCK_HELD_LOCK") { // Another job's lock is no substitute.
		s.shell("CLOUDLOCK_HELD_LOCK=gs://acme-locks/report bash script orders").exits(64)
	}

	first := s.shell("exec ./script orders", holding).untilRan(2)
	second := s.shell("./script orders").untilWaiting()
	check(t, syscall.Kill(-first.cmd.Process.Pid, syscall.SIGTERM))
	second.exits(0)
	s.wantRan("backup.sh orders", "backup.sh orders", "backup.sh orders")
	s.untilReleased()
}

func testMakefile(t *testing.T, text string) {
	program, err := exec.LookPath("make")
	if err != nil {
		testenv.Missing(t, err)
	}
	s := newScene(t)
	s.write(s.path("work/Makefile"), text)
	s.stub("./migrate.sh")
	s.stub("./seed.sh")

	reset := s.start([]string{program, "-j2", "reset"}, holding).untilRan(1)
	other := s.start([]string{program, "migrate"}).untilWaiting()
	s.letGo()
	reset.exits(0)
	other.exits(0)
	s.wantRan("migrate.sh", "seed.sh", "migrate.sh")
	s.wantReleased()
}
