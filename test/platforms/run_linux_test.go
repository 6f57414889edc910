package platforms

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func TestAJobGetsItsArgumentsAndGivesItsStatus(t *testing.T) {
	onEachPlatform(t, func(s *scene) {
		s.want(s.call("run", "--", s.job, "exit", "0", "two words", `"quoted" \`, "naïve"), 0, "two words\n\"quoted\" \\\nnaïve\n")
		if got := s.call("run", "--", s.job, "exit", "42"); got != (outcome{code: 42}) {
			s.Errorf("got %+v, want 42 and silence", got)
		}
		s.want(s.call("run", "--", "no-such-program"), 127, "", "not found")
	})
}

func TestAFailureIsCapturedAndGoesToItsHook(t *testing.T) {
	onEachPlatform(t, func(s *scene) {
		s.want(s.call("run", "--capture", "--on-failure", s.job+" exit 0 hooked", "--", s.job, "exit", "3", "broken"), 3, "broken\n", "hooked")
		if got := s.call("logs", "--failed"); got.stdout != "broken\n" {
			s.Errorf("logs gave %+v", got)
		}
	})
}

func TestAnAcquiredLockIsHeldUntilItsRelease(t *testing.T) {
	onEachPlatform(t, func(s *scene) {
		acquired := s.call("acquire") // which under Wine warns that nothing renews the lease
		if strings.Contains(acquired.stderr, "TMPDIR") {
			s.Errorf("got %+v", acquired)
		}
		s.want(s.call("run", "--", s.job, "exit", "0"), 75, "", "busy")
		s.want(s.call("release", "--id", strings.TrimSpace(acquired.stdout)), 0, "")
		s.want(s.call("run", "--", s.job, "exit", "0"), 0, "")
	})
}

// hold starts a job with a grandchild that leaves its group, ignores every request to
// stop, and keeps writing.
func (s *scene) hold(env []string) *process {
	s.Helper()
	holder := s.start(env, "run", "--ttl", "15s", "--grace", "2s", "--", s.job, "spawn", "beats")
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if info, err := os.Stat(filepath.Join(s.dir, "beats")); err == nil && info.Size() > 0 {
			return holder
		}
	}
	s.Fatalf("the job never started: %+v", holder.finish())
	return nil
}

// This also shows that the witness can see an overlap.
func TestAHeldLockIsBusyAndAnotherIsNot(t *testing.T) {
	onEachPlatform(t, func(s *scene) {
		s.hold(s.bucket.Env())
		s.want(s.call("run", "--", s.job, "witness", "beats"), 75, "", "busy")
		s.want(s.call("run", "--lock", "another", "--", s.job, "witness", "beats"), 0, "overlap\n")
	})
}

func TestNoFaultOfTheWrapperLetsTwoJobsOverlap(t *testing.T) {
	t.Parallel()
	const killed = -1
	for name, fault := range map[string]struct {
		inject func(*scene, *process, *testenv.Proxy) error
		// status is the holder's, unless it is that of a job that was stopped.
		status int
	}{
		"asked to stop": {func(s *scene, p *process, _ *testenv.Proxy) error { return p.Process.Signal(s.stop) }, 0},
		"killed":        {func(_ *scene, p *process, _ *testenv.Proxy) error { return p.Process.Kill() }, killed},
		"suspended":     {func(_ *scene, p *process, _ *testenv.Proxy) error { return p.Process.Signal(syscall.SIGSTOP) }, 76},
		"cut off": {func(_ *scene, _ *process, route *testenv.Proxy) error {
			route.SetRule(testenv.Always(testenv.Action{Hang: true}))
			return nil
		}, 76},
	} {
		t.Run(name, func(t *testing.T) {
			onEachPlatform(t, func(s *scene) {
				route := s.bucket.Proxy(s.T)
				holder := s.hold(route.Env())
				successor := s.start(s.bucket.Env(), "run", "--wait", "forever", "--", s.job, "witness", "beats")
				began := time.Now()
				if err := fault.inject(s, holder, route); err != nil {
					s.Fatal(err)
				}
				s.want(successor.finish(), 0, "alone\n")
				took := time.Since(began)
				_ = holder.Process.Signal(syscall.SIGCONT) // it may be gone
				got := holder.finish()
				s.Logf("the successor ended after %.0f s; the holder with %+v", took.Seconds(), got)
				if got.code == 0 || fault.status != 0 && got.code != fault.status {
					s.Errorf("the holder ended with %+v", got)
				}
			})
		})
	}
}
