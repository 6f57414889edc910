//go:build linux

package process

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTimeoutKillsTheTreeAndReleases(t *testing.T) {
	s := newScene(t)
	s.run("--timeout=1s", "--grace=200ms", "-c", jobWithEscapee).expect(124, "1s")
	s.expectReleased()
	if s.exists("alive") {
		s.expectTreeDead()
	}
}

func TestJobThatExitsCleanlyAtTheTimeoutStillTimedOut(t *testing.T) {
	s := newScene(t)
	s.run("--timeout=500ms", "--grace=1h", "-c", "trap 'exit 0' TERM; sleep 999 & wait").expect(124)
}

func TestGracePassesBeforeKill(t *testing.T) {
	s := newScene(t)
	holder := s.run("--grace=1s", "-c", "trap '' TERM; "+jobWithEscapee)
	s.awaitJobWithEscapee()
	start := time.Now()
	holder.signal(syscall.SIGTERM)
	holder.expect(137)
	if took := time.Since(start); took < time.Second {
		t.Errorf("killed after %v", took)
	}
	s.expectTreeDead()
	s.expectReleased()
}

func TestLeftoversAreNamedAndKilledBeforeTheRelease(t *testing.T) {
	s := newScene(t)
	holder := s.run("--grace=1s", "-c", holdAlive+escapee+idleJob+"; exit 3")
	s.awaitJobWithEscapee()
	next := s.successor().awaitWaiting()
	s.write("finish", "")
	holder.expect(3, "sh ("+s.await("escapee")+")", "--leave-children")
	next.expect(0)
}

func TestStoppedLeftoverGetsToCleanUp(t *testing.T) {
	s := newScene(t)
	holder := s.run("--grace=1h", "-c",
		`setsid sh -c 'trap "echo TERM >got; exit" TERM; echo $$ >child; kill -STOP $$' & `+idleJob)
	child := s.awaitPID("child")
	s.eventually("the child to stop", func() bool { return stopped(child) })
	s.write("finish", "")
	holder.expect(0)
	s.expectFile("got", "TERM")
}

func TestChildThatIsCleaningUpGetsNoSecondTerm(t *testing.T) {
	s := newScene(t)
	holder := s.run("--grace=1h", "-c",
		`sh -c 'trap "echo TERM >>got" TERM; echo $$ >child; `+untilFinish+`' &
		setsid sh -c 'trap "echo TERM >swept; exit" TERM; echo $$ >witness; `+untilFinish+`' & wait`)
	s.await("child")
	s.await("witness")
	holder.signal(syscall.SIGTERM)
	s.await("swept")
	s.write("finish", "")
	holder.expect(143)
	s.expectFile("got", "TERM")
}

func TestLeaveChildren(t *testing.T) {
	t.Parallel()
	t.Run("spares a daemon after a normal exit", func(t *testing.T) {
		s := newScene(t)
		s.run("--leave-children", "-c", `setsid sh -c '`+untilFinish+`; echo alive >spared' & exit 3`).expect(3).expectSilence()
		s.expectReleased()
		s.write("finish", "")
		s.expectFile("spared", "alive")
	})
	t.Run("spares nothing after TERM", func(t *testing.T) {
		s := newScene(t)
		holder := s.run("--leave-children", "--grace=2s", "-c", "trap 'exit 0' TERM; "+jobWithEscapee)
		s.awaitJobWithEscapee()
		holder.signal(syscall.SIGTERM)
		holder.wait()
		s.expectTreeDead()
	})
	t.Run("spares nothing after a crash", func(t *testing.T) {
		s := newScene(t)
		holder := s.run("--leave-children", "--grace=0", "-c", jobWithEscapee)
		s.kill(s.awaitJobWithEscapee().job, syscall.SIGKILL)
		holder.expect(137)
		s.expectTreeDead()
	})
}

// The hopper has a new PID and session every few hundred microseconds. It ends
// by itself once the test's directory is gone.
func TestKillCatchesAProcessThatKeepsForking(t *testing.T) {
	const hopper = `use POSIX; $SIG{TERM} = "IGNORE"; until (-e "go") { select undef, undef, undef, 0.01 }
		for ($n = 0; -e "alive"; $n++) { fork and POSIX::_exit(0); setsid; system "echo >hopping" if $n == 50 }`
	// On a busy host, reading /proc takes far longer than a hop.
	host := newScene(t)
	crowd := host.shell("for i in $(seq 500); do sleep 999 & done; trap 'wait; exit' TERM; echo >crowded; wait")
	t.Cleanup(func() { host.kill(-crowd.pid(), syscall.SIGTERM) })
	host.await("crowded")
	for _, killer := range []string{"guard", "wrapper"} {
		t.Run(killer, func(t *testing.T) {
			s := newScene(t)
			s.need("perl")
			s.write("hopper.pl", hopper)
			holder := s.run("--grace=0", "-c", holdAlive+"perl hopper.pl & "+idleJob)
			run := s.awaitJob()
			s.write("go", "")
			s.await("hopping")
			if killer == "guard" {
				holder.signal(syscall.SIGTERM)
			} else {
				s.kill(run.guard, syscall.SIGKILL)
			}
			holder.wait()
			s.expectTreeDead()
			s.expectReleased()
		})
	}
}

func TestOrphansOfARunningJobAreReaped(t *testing.T) {
	s := newScene(t)
	holder := s.run("-c", `(sh -c 'echo $$ >orphan' &); `+idleJob)
	orphan := s.awaitPID("orphan")
	s.eventually("the orphan to be reaped", func() bool { return status(orphan, "State") == "" })
	s.write("finish", "")
	holder.expect(0).expectSilence()
}

func TestNestedRuns(t *testing.T) {
	t.Parallel()
	const inner = "cloudlock run --wait=forever --lock "
	for name, c := range map[string]struct {
		job  string
		want int
	}{
		"the same lock is refused":     {inner + "job true", 64},
		"also with another in between": {inner + "other -- " + inner + "job true", 64},
		"a different lock runs":        {inner + "other -c 'exit 42'", 42},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			holder := s.run("-c", c.job).expect(c.want)
			if refused := strings.Contains(holder.messages(), lockName); refused != (c.want == 64) {
				t.Errorf("stderr says %q", holder.messages())
			}
			s.expectReleased()
		})
	}
}

func TestOuterRunKillsTheTreeOfAnInnerOne(t *testing.T) {
	s := newScene(t)
	s.write("job.sh", jobWithEscapee)
	holder := s.run("--grace=200ms", "cloudlock", "run", "--lock=other", "--ttl=6h", "--grace=1h", "./job.sh")
	s.awaitJobWithEscapee()
	holder.signal(syscall.SIGTERM)
	holder.expect(137)
	s.expectTreeDead()
}
