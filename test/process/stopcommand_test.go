//go:build linux

package process

import (
	"syscall"
	"testing"
)

// slowStop outlasts the job, so it shows whether it is spared and waited for. It prints
// first, as that would kill it if its output had gone with the wrapper.
const slowStop = `--stop-command=echo stopping; echo "$CLOUDLOCK_HELD_ID" >>asked; ` + untilFinish + `; echo >stopped`

func TestStopCommandRunsOnceBeforeTheRelease(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stop func(*scene, family)
		want int
	}{
		"TERM":           {func(s *scene, run family) { s.kill(run.wrapper, syscall.SIGTERM) }, 143},
		"job killed":     {func(s *scene, run family) { s.kill(run.job, syscall.SIGKILL) }, 137},
		"guard killed":   {func(s *scene, run family) { s.kill(run.guard, syscall.SIGKILL) }, exitLost},
		"wrapper killed": {func(s *scene, run family) { s.kill(run.wrapper, syscall.SIGKILL) }, -1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			holder := s.run(slowStop, "--capture", "--ttl=1h", "--grace=1m", "-c", `echo "$CLOUDLOCK_HELD_ID" >id; setsid sleep 999 & echo $$ >job; exec sleep 999`)
			c.stop(s, s.awaitJob())
			s.await("asked")
			s.run("--wait=0.5s", "true").expect(75)
			s.write("finish", "")
			s.await("stopped")
			s.expectFile("asked", s.await("id"))
			if holder.wait(); c.want >= 0 {
				holder.expect(c.want)
				s.run("true").expect(0)
			}
		})
	}
}

func TestStopCommandIsNotForAJobThatEndsByItself(t *testing.T) {
	s := newScene(t)
	s.run("--stop-command=touch asked", "-c", "sleep 999 & exit 3").expect(3)
	if s.exists("asked") {
		t.Error("it ran")
	}
}

func TestStopCommandThatFailsIsReported(t *testing.T) {
	s := newScene(t)
	s.run("--stop-command=echo no such container; exit 4", "--timeout=100ms", "sleep", "999").expect(124, "exited 4: no such container").expectNoClaimOfAStop()
	s.expectReleased()
	s.run("--stop-command=sleep 999", "--timeout=100ms", "--grace=1s", "sleep", "999").expect(124, "end of the grace", "left to expire").expectNoClaimOfAStop()
	s.run("true").expect(75)
	s.run("--stop-command=true", "--grace=0", "true").expect(64, "--grace")
}

func TestStopCommandRunsLateRatherThanNever(t *testing.T) {
	s := newScene(t)
	holder := s.run(shortLease, "--stop-command=echo >asked", "-c", idleJob)
	run := s.awaitJob()
	s.suspend(run.wrapper)
	s.suspend(run.guard)
	s.run("--wait=forever", "true").expect(0)
	s.kill(run.guard, syscall.SIGCONT)
	s.await("asked")
	holder.signal(syscall.SIGCONT)
	holder.expect(exitLost)
}
