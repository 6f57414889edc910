package soak

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

var (
	jobs     = flag.Int("soak.acquisitions", 120, "how many jobs to run under faults, over all stores")
	duration = flag.Duration("soak.time", 0, "go on for at least this long")
	seed     = flag.Uint64("soak.seed", 1, "the seed of the callers, faults and signals")
	lanes    = flag.Int("soak.locks", 2, "how many sets of locks each store has in use at once")
)

// isolatedVar marks the run of this program in a PID namespace of its own. Only there do
// scripts take part, since their guards look for processes that they did not start.
const isolatedVar = "SOAK_ISOLATED"

var isolated = os.Getenv(isolatedVar) != ""

// isolate runs this program again in such a namespace, if it may make one.
func isolate() (status int, ran bool) {
	unshare := []string{"--pid", "--kill-child", "--mount-proc"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-current-user")
	}
	if isolated || exec.Command("unshare", append(unshare, "true")...).Run() != nil {
		return 0, false
	}
	// The shell stays, to reap orphans.
	again := exec.Command("unshare", slices.Concat(unshare, []string{"sh", "-c", `"$0" "$@"; exit`}, os.Args)...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), isolatedVar+"=1"), os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // That signal follows this thread's end.
	_ = again.Run()        // Its status is passed on.
	return again.ProcessState.ExitCode(), true
}

func TestMain(m *testing.M) {
	if status, ran := isolate(); ran {
		os.Exit(status)
	}
	_ = flag.Set("test.parallel", "16") // The tests mostly sleep.
	os.Exit(testenv.Main(m))
}

// A store is one server's part of the soak.
type store struct {
	*testing.T
	kind testenv.Kind
	// It is done when it has run share jobs and the time until has come. At limit
	// it gives up.
	share        int
	until, limit time.Time

	mu     sync.Mutex
	events map[string]int
}

const jobUnderFaults = "jobs under faults"

func (s *store) count(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events[event]++
}

func (s *store) hasRunItsShare() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events[jobUnderFaults] >= s.share
}

func (s *store) done() bool {
	if s.Failed() || time.Now().After(s.limit) {
		return true
	}
	return s.hasRunItsShare() && time.Now().After(s.until)
}

func TestSoak(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("flock"); err != nil {
		t.Skip("flock is not installed")
	}
	kinds := []testenv.Kind{testenv.GCS, testenv.Azure, testenv.S3, testenv.OSS}
	root, current, released := t.TempDir(), testenv.Binary(t), testenv.Released(t)
	var stores []*store
	var running sync.WaitGroup
	defer running.Wait()
	for i, kind := range kinds {
		bucket := testenv.NewBucket(t, kind)
		s := &store{T: t, kind: kind, share: *jobs / len(kinds), until: time.Now().Add(*duration), events: map[string]int{}}
		s.limit = s.until.Add(4*time.Minute + time.Duration(s.share)*time.Second)
		stores = append(stores, s)
		for number := range *lanes {
			proxy := bucket.Proxy(t)
			l := &lane{
				store: s, number: number, proxy: proxy, env: append(proxy.Env(), "SOAK="+root),
				root: root, current: current, released: released,
			}
			running.Go(func() { l.play(rand.New(rand.NewPCG(*seed, uint64(i<<16|number)))) })
		}
	}
	running.Wait()

	for _, s := range stores {
		t.Logf("%s: %v", s.kind, s.events)
		if !s.hasRunItsShare() && !t.Failed() {
			t.Errorf("%s ran fewer than %d jobs in its time", s.kind, s.share)
		}
	}
	// The guard of a wrapper that was killed last still has its grace to give.
	for deadline := time.Now().Add(20 * time.Second); len(processesOf(root)) > 0; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("processes left: %v", processesOf(root))
		}
	}
}

// processesOf finds what this test started by a variable that all of it inherits.
func processesOf(root string) (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte("SOAK="+root+"\x00")) {
			found = append(found, filepath.Dir(file))
		}
	}
	return found
}
