//go:build linux

package process

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// runWithSurvivor starts a job with a child that cloudlock cannot kill. It returns that
// child's name in messages, and a function that kills it.
func (s *scene) runWithSurvivor(flags string) (holder *command, name string, kill func()) {
	s.needOtherUser()
	s.write("job.sh", otherUser+"sleep 999 & echo $! >survivor; "+idleJob+"; exit 3")
	holder = s.shell("exec " + powerless + "cloudlock run --grace=0 " + flags + " ./job.sh")
	survivor := s.awaitPID("survivor")
	s.eventually("exec", func() bool { return status(survivor, "Name") == "sleep" })
	return holder, "sleep (" + strconv.Itoa(survivor) + ")", func() { s.kill(survivor, syscall.SIGKILL) }
}

func (s *scene) awaitStatus(text string) {
	s.t.Helper()
	s.eventually("the status to show "+text, func() bool {
		status := s.shell("cloudlock status")
		status.wait()
		return strings.Contains(status.output(), text)
	})
}

func (c *command) expectNoClaimOfAStop() {
	c.s.t.Helper()
	if strings.Contains(c.messages(), "stopped the job") || strings.Contains(c.messages(), "stopped what") || strings.Contains(c.messages(), "was stopped") {
		c.s.t.Errorf("stderr says %q", c.messages())
	}
}

func TestLockIsHeldUntilAProcessThatCannotBeKilledHasEnded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags string
		stop  func(*scene)
		want  int
	}{
		"leftover":     {"", func(s *scene) { s.write("finish", "") }, 3},
		"timeout":      {"--timeout=2s", func(*scene) {}, 124},
		"guard killed": {"", func(s *scene) { s.kill(s.awaitJob().guard, syscall.SIGKILL) }, exitLost},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			holder, survivor, kill := s.runWithSurvivor(shortLease + " " + c.flags)
			c.stop(s)
			s.awaitStatus(survivor)
			holder.signal(syscall.SIGTERM)
			s.run("--wait=9s", "true").expect(75, survivor) // longer than the lease
			kill()
			holder.expect(c.want, "could not be killed: "+survivor).expectNoClaimOfAStop()
			s.expectReleased()
		})
	}
}

func TestUnlockSaysThatItCouldNotStopTheJob(t *testing.T) {
	s := newScene(t)
	holder, survivor, kill := s.runWithSurvivor(shortLease)
	s.shell("cloudlock unlock --force").expect(75, survivor, "--now")
	s.shell("cloudlock check").expect(2)
	s.run("--wait=9s", "true").expect(75, survivor)
	kill()
	holder.expect(exitLost, "could not stop the job").expectNoClaimOfAStop()
	s.expectReleased()
}
