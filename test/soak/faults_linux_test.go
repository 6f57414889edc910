package soak

import (
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// faults spoils one request in twenty, within the stated limits of each store.
func (s *store) faults(r *rand.Rand) testenv.Rule {
	return func(request testenv.Request) testenv.Action {
		if r.IntN(20) > 0 {
			return testenv.Action{}
		}
		delay := time.Duration(r.Int64N(int64(7 * time.Second)))
		actions := []testenv.Action{
			{Status: http.StatusServiceUnavailable}, {Status: http.StatusTooManyRequests}, {LoseReply: true}, {LoseReply: true},
			{DelayReply: delay}, {Repeat: true}, {DelayRequest: delay}, {Hang: true},
		}
		action := actions[r.IntN(len(actions))]
		if request.Op == testenv.Delete && (s.kind == testenv.GCS && action.DelayRequest > 0 || s.kind != testenv.Azure && action.Repeat) {
			return testenv.Action{}
		}
		s.count("faults")
		return action
	}
}

// mayStop is false where a STOP could delay a delete, whose condition
// fake-gcs-server ignores.
func (n *round) mayStop() bool { return n.kind != testenv.GCS || n.keep }

// strike kills or stops the wrapper at a random moment, or either it or the guard
// once a long job has started. It returns what it did.
func (n *round) strike(r *rand.Rand, wrapper *os.Process, guardFile string, long bool, ended <-chan struct{}) string {
	target, who, delay := wrapper, "wrapper", 100*time.Millisecond
	for long {
		text, _ := os.ReadFile(guardFile) // absent until the job starts
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			if delay = 1500 * time.Millisecond; r.IntN(3) == 0 {
				target, _ = os.FindProcess(pid) // a handle, so a reused PID is safe
				who = "guard"
			}
			break
		}
		select {
		case <-ended:
			return ""
		case <-time.After(20 * time.Millisecond):
		}
	}
	time.Sleep(time.Duration(r.Int64N(int64(delay))))
	return n.hit(r, target, who)
}

// strikeScript kills or stops a script, its renewer or its guard, once the script is at work.
func (n *round) strikeScript(r *rand.Rand, p *process) string {
	for _, err := os.Stat(p.guardFile); err != nil; _, err = os.Stat(p.guardFile) {
		select {
		case <-p.ended:
			return ""
		case <-time.After(20 * time.Millisecond):
		}
	}
	keepers, who := testenv.KeepersOf(n.env, p.Process.Pid), []string{"script", "renewer", "script's guard"}
	choice := r.IntN(len(who))
	victim := []work.Process{keepers.Work.Root, keepers.Renewer, keepers.Guard}[choice]
	target, _ := os.FindProcess(victim.PID) // a handle, so a reused PID is safe
	if victim.Ended() {
		return ""
	}
	time.Sleep(time.Duration(r.Int64N(int64(1500 * time.Millisecond))))
	return n.hit(r, target, who[choice])
}

func (n *round) hit(r *rand.Rand, target *os.Process, who string) string {
	sig, blow := syscall.SIGKILL, "KILL "+who
	if n.mayStop() && r.IntN(2) == 0 {
		sig, blow = syscall.SIGSTOP, "STOP "+who
	}
	if target.Signal(sig) != nil {
		return "" // it had ended
	}
	n.count(blow)
	if sig == syscall.SIGSTOP {
		time.Sleep(time.Duration(r.Int64N(int64(8 * time.Second))))
		_ = target.Signal(syscall.SIGCONT) // a stopped guard may have been killed meanwhile
	}
	return blow
}
