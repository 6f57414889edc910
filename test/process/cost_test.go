//go:build linux

package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// The trace has a line for each package that was initialised ahead of the guard.
// Some of the SDKs' always are, having next to no imports and next to no cost.
func TestGuardTakesOverBeforeTheSDKsStartUp(t *testing.T) {
	s := newScene(t)
	c := s.command(testenv.Binary(t))
	c.Args = []string{guard.Name, "no such protocol"}
	c.Env = append(c.Env, "GODEBUG=inittrace=1")
	trace := c.start().expect(2, "init os @").messages()
	for _, late := range []string{"unicode", "reflect", "net", "cloud.google.com/go/storage"} {
		if strings.Contains(trace, "init "+late+" @") {
			t.Errorf("%s is initialised ahead of the guard; see the guard's package comment", late)
		}
	}
}

type endlessLease struct{}

func (endlessLease) Remaining() time.Duration { return time.Hour }
func (endlessLease) Grace() time.Duration     { return time.Second }
func (endlessLease) Renewed() <-chan struct{} { return nil }

// BenchmarkGuard runs true with and without a guard. The guard starts up during
// the acquisition and exits during the release, so "overlapped" leaves those
// parts out. "serial" counts them, as for a store that takes no time.
func BenchmarkGuard(b *testing.B) {
	b.Run("none", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command("true").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	for name, storeLatency := range map[string]time.Duration{"overlapped": 10 * time.Millisecond, "serial": 0} {
		b.Run(name, func(b *testing.B) {
			request := func() {
				if storeLatency > 0 {
					b.StopTimer()
					time.Sleep(storeLatency)
					b.StartTimer()
				}
			}
			for b.Loop() {
				supervisor, err := supervise.Prepare(supervise.Spec{Args: []string{"true"}})
				if err != nil {
					b.Fatal(err)
				}
				request()
				if result, err := supervisor.Run(os.Environ(), endlessLease{}, nil); err != nil || result.ExitCode != 0 {
					b.Fatal(result, err)
				}
				request()
				supervisor.Close()
			}
		})
	}
}

// BenchmarkIdleHolder watches a holder with the default lease, for one renewal
// period an iteration.
func BenchmarkIdleHolder(b *testing.B) {
	s := sceneWith(b, testenv.NewBucket(b, testenv.Local))
	holder := s.run("-c", "echo $$ >job; exec sleep 99999")
	run := s.awaitJob()
	time.Sleep(time.Second) // past the start-up
	before := cpuTime(run.wrapper) + cpuTime(run.guard)
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	used := cpuTime(run.wrapper) + cpuTime(run.guard) - before
	b.ReportMetric(100*used.Seconds()/b.Elapsed().Seconds(), "%core")
	private, _ := strconv.ParseFloat(strings.TrimSuffix(status(run.guard, "RssAnon"), " kB"), 64)
	b.ReportMetric(private, "guard-private-KiB")
	s.expectCleanTerm(holder)
}

// BenchmarkIdleScript is BenchmarkIdleHolder for a script under --while-pid, among a
// thousand processes of its own PID namespace.
func BenchmarkIdleScript(b *testing.B) {
	s := sceneWith(b, testenv.NewBucket(b, testenv.Local))
	s.write("script.sh", `cloudlock acquire --while-pid $$ >id; sleep 99999`)
	container := s.container(ownProc, `for i in $(seq 1000); do sleep 99999 & done; sh script.sh`)
	s.await("id")
	renewer, guard := s.renewer(), s.find(work.GuardName)
	time.Sleep(time.Second) // past the start-up
	before := cpuTime(renewer) + cpuTime(guard)
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	used := cpuTime(renewer) + cpuTime(guard) - before
	b.ReportMetric(100*used.Seconds()/b.Elapsed().Seconds(), "%core")
	container.signal(syscall.SIGKILL)
	container.wait()
}

// cpuTime sums the scheduler's exact count over a process's threads.
func cpuTime(pid int) (total time.Duration) {
	files, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/schedstat")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		first, _, _ := strings.Cut(string(text), " ")
		ns, _ := strconv.ParseInt(first, 10, 64)
		total += time.Duration(ns)
	}
	return total
}
