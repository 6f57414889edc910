//go:build linux

package process

import (
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestJobDiesWithItsWrapper(t *testing.T) {
	t.Parallel()
	for name, sign := range map[string]int{"alone": 1, "with its process group": -1} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			holder := s.run(shortLease, "--grace=1h", "-c", jobWithEscapee)
			s.awaitJobWithEscapee()
			next := s.successor().awaitWaiting()
			s.kill(sign*holder.pid(), syscall.SIGKILL)
			next.expect(0)
		})
	}
}

func TestJobOfAKilledWrapperGetsTermAtOnce(t *testing.T) {
	s := newScene(t)
	holder := s.run("--ttl=1h", "-c", `trap 'echo TERM >got; exit' TERM; `+idleJob)
	s.awaitJob()
	holder.signal(syscall.SIGKILL)
	s.expectFile("got", "TERM")
}

func TestJobDiesWhileItsWrapperIsStopped(t *testing.T) {
	s := newScene(t)
	holder := s.run(shortLease, "-c", jobWithEscapee)
	s.awaitJobWithEscapee()
	s.suspend(holder.pid())
	s.successor().expect(0)
	holder.signal(syscall.SIGCONT)
	holder.expect(exitLost, "lost")
}

func TestJobThatEndsWhileItsWrapperIsStoppedKeepsItsStatus(t *testing.T) {
	s := newScene(t)
	holder := s.run(shortLease, "-c", holdAlive+idleJob+"; exit 42")
	s.awaitJob()
	s.suspend(holder.pid())
	s.write("finish", "")
	s.successor().expect(0)
	holder.signal(syscall.SIGCONT)
	holder.expect(42)
}

func TestJobThatRanOnPastAFrozenGuardDoesNotSucceed(t *testing.T) {
	s := newScene(t)
	holder := s.run(shortLease, "-c", idleJob)
	run := s.awaitJob()
	s.suspend(run.wrapper)
	s.suspend(run.guard)
	s.run("--wait=forever", "touch", "finish").expect(0)
	s.eventually("the job to end", func() bool { return strings.HasPrefix(status(run.job, "State"), "Z") })
	s.kill(run.guard, syscall.SIGCONT)
	s.eventually("the guard to end", func() bool { return strings.HasPrefix(status(run.guard, "State"), "Z") })
	holder.signal(syscall.SIGCONT)
	holder.expect(exitLost, "lost")
}

func TestWrapperKillsTheJobWhenTheGuardFails(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(unix.SignalName(sig), func(t *testing.T) {
			s := newScene(t)
			holder := s.run("--ttl=1h", "-c", jobWithEscapee)
			run := s.awaitJobWithEscapee()
			next := s.successor().awaitWaiting()
			s.kill(run.guard, sig)
			holder.expect(exitLost, "guard")
			next.expect(0)
		})
	}
}

// On a starved machine the wrapper takes over from a guard that is merely late. If it
// killed that guard first and was then killed itself, nobody would be left to stop the job.
func TestWrapperKillsTheJobBeforeAGuardThatIsLate(t *testing.T) {
	s := newScene(t)
	holder := s.run(shortLease, "-c", jobWithEscapee)
	awaitGuardsDeath := s.holdUp(s.awaitJobWithEscapee().guard)
	unlock := s.shell("cloudlock unlock --force")
	s.awaitTreeDead()
	awaitGuardsDeath()
	holder.expect(exitLost, "lost")
	unlock.expect(0)
}

func TestWrapperKillsTheJobBeforeAGuardThatTakesNoOrders(t *testing.T) {
	s := newScene(t)
	holder := s.run("--ttl=1h", "-c", jobWithEscapee)
	awaitGuardsDeath := s.holdUp(s.awaitJobWithEscapee().guard)
	s.eventually("the end of the job", func() bool {
		for range 100 { // Each becomes an order, until the connection is full.
			holder.signal(syscall.SIGWINCH)
			time.Sleep(100 * time.Microsecond)
		}
		return !s.treeAlive()
	})
	awaitGuardsDeath()
	holder.expect(exitLost, "guard")
}

// holdUp traces a guard, so that it is late without showing as stopped. Its wrapper
// cannot get past its death until the test has called awaitDeath.
func (s *scene) holdUp(guard int) (awaitDeath func()) {
	runtime.LockOSThread() // A tracer is a thread. It ends with the test, which lets the guard go.
	if err := unix.PtraceSeize(guard); err != nil {
		s.t.Skip("cannot trace the guard: ", err)
	}
	if err := unix.PtraceInterrupt(guard); err != nil {
		s.t.Fatal(err)
	}
	return func() {
		s.eventually("the guard's death", func() bool {
			var status unix.WaitStatus
			pid, _ := unix.Wait4(guard, &status, unix.WNOHANG|unix.WALL, nil)
			return pid == guard && status.Signaled()
		})
	}
}

func TestFirstProcessDiesWithWrapperAndGuard(t *testing.T) {
	s := newScene(t)
	holder := s.run("-c", holdAlive+"echo $$ >job; exec sleep 999")
	run := s.awaitJob()
	s.suspend(run.wrapper)
	s.kill(run.guard, syscall.SIGKILL)
	holder.signal(syscall.SIGKILL)
	s.awaitTreeDead()
}

func TestInheritedChildSurvivesTheGuard(t *testing.T) {
	s := newScene(t)
	s.write("job.sh", jobWithEscapee)
	holder := s.shell(`setsid sh -c 'echo $$ >bystander; ` + untilFinish + `; echo alive >spared' &
		until [ -s bystander ]; do sleep 0.01; done; exec cloudlock run ./job.sh`)
	s.kill(s.awaitJobWithEscapee().guard, syscall.SIGKILL)
	holder.expect(exitLost)
	s.expectTreeDead()
	s.write("finish", "")
	s.expectFile("spared", "alive")
}

func TestJobStopsWhenTheObjectIsTamperedWith(t *testing.T) {
	t.Parallel()
	t.Run("deleted", func(t *testing.T) {
		s := newScene(t)
		holder := s.run(shortLease, "-c", jobWithEscapee)
		s.awaitJobWithEscapee()
		s.bucket.Remove(s.t, lockName)
		holder.expect(exitLost, "deleted")
		s.expectTreeDead()
		s.expectReleased()
	})
	t.Run("replaced", func(t *testing.T) {
		s := newScene(t)
		holder := s.run(shortLease, "-c", jobWithEscapee)
		s.awaitJobWithEscapee()
		s.bucket.Put(s.t, lockName, []byte("mine"))
		holder.expect(exitLost, "replaced")
		s.expectTreeDead()
		if body, _ := s.bucket.Read(s.t, lockName); string(body) != "mine" {
			t.Errorf("the object now holds %q", body)
		}
	})
}

// qemu-user 7.2 answers like this.
func TestRefusedSubreaperIsExplained(t *testing.T) {
	s := newScene(t)
	const refusing = "strace -f -o /dev/null -e trace=prctl -e inject=prctl:error=EINVAL "
	if s.shell(refusing+"true").wait() != 0 {
		t.Skip("needs strace")
	}
	s.shell(refusing+"cloudlock run touch ran").expect(71, "subreaper", "qemu-user")
	if s.expectReleased(); s.exists("ran") {
		t.Error("the job ran")
	}
}
