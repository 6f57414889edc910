//go:build linux

package process

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func TestMain(m *testing.M) {
	// The tests mostly sleep, so the number of cores is no guide. The command
	// line still has the last word.
	_ = flag.Set("test.parallel", "16")
	// A signal that is ignored here would be ignored in every job.
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	os.Exit(testenv.Main(m))
}

const (
	// patience is how long anything may take on a machine under load.
	patience = 60 * time.Second
	// lockName is the lock that every command of a scene takes by default.
	lockName = "job"
	// shortLease is for tests that wait for a lease to run out. It leaves a
	// renewal about 3 s to get through before then.
	shortLease = "--ttl=6s"
	exitLost   = 76
)

// A scene is a bucket, a working directory, and the processes started in it.
type scene struct {
	t      testing.TB
	dir    string
	bucket *testenv.Bucket
	env    []string
}

// newScene makes the test parallel and gives it a local bucket.
func newScene(t *testing.T) *scene {
	t.Parallel()
	return sceneWith(t, testenv.NewBucket(t, testenv.Local))
}

func sceneWith(t testing.TB, bucket *testenv.Bucket) *scene {
	s := &scene{t: t, dir: t.TempDir(), bucket: bucket}
	s.env = slices.Concat(bucket.Env(), s.ownEnv())
	if err := os.Symlink(testenv.RaceBinary(t), s.path("cloudlock")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.sweep)
	return s
}

func (s *scene) ownEnv() []string {
	return []string{
		"PATH=" + s.dir + ":" + os.Getenv("PATH"),
		"SHELL=/bin/sh", "CLOUDLOCK_LOCK=" + lockName, s.marker(),
	}
}

// marker is the variable by which the scene knows its processes.
func (s *scene) marker() string { return "SCENE=" + s.dir }

func (s *scene) processes() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte(s.marker()+"\x00")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// sweep fails a test that leaves a process behind, and kills it.
func (s *scene) sweep() {
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		left := s.processes()
		if len(left) == 0 {
			return
		}
		if !s.t.Failed() && time.Since(start) < patience/4 {
			continue
		}
		for _, pid := range left {
			s.t.Errorf("left behind: %d %s", pid, status(pid, "Name"))
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// status returns a field of /proc/PID/status, or "" if the process is gone.
func status(pid int, field string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func stopped(pid int) bool { return strings.HasPrefix(status(pid, "State"), "T") }

func parent(pid int) int {
	ppid, _ := strconv.Atoi(status(pid, "PPid"))
	return ppid
}

func (s *scene) kill(pid int, sig syscall.Signal) {
	s.t.Helper()
	if pid >= -1 && pid <= 1 {
		s.t.Fatalf("%d is not a process of this test", pid)
	}
	if err := syscall.Kill(pid, sig); err != nil {
		s.t.Fatalf("sending %v to %d: %v", sig, pid, err)
	}
}

// betweenWrites is for stopping a wrapper that uses a local store. Stopped in the middle
// of a write, it would keep every other writer out.
func (s *scene) betweenWrites(stop func()) {
	s.t.Helper()
	writers := flock.New(filepath.Join(s.bucket.Name, ".cloudlock", lockName+".lock"))
	if err := writers.Lock(); err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = writers.Close() }()
	stop()
}

func (s *scene) suspend(pid int) {
	s.t.Helper()
	s.betweenWrites(func() {
		s.kill(pid, syscall.SIGSTOP)
		s.eventually("it to stop", func() bool { return stopped(pid) })
	})
}

func (s *scene) need(programs ...string) {
	s.t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			s.t.Skipf("needs %s", program)
		}
	}
}

func (s *scene) eventually(what string, holds func() bool) {
	s.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			s.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (s *scene) path(name string) string { return filepath.Join(s.dir, name) }

func (s *scene) write(name, content string) {
	s.t.Helper()
	// A child forked while the file is open for writing would make it busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(s.path(name), []byte(content), 0o755); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return string(content)
}

func (s *scene) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

// await waits until a file holds a whole line, and returns its content.
func (s *scene) await(name string) string {
	s.t.Helper()
	var content string
	s.eventually("the file "+name, func() bool {
		content = s.read(name)
		return strings.HasSuffix(content, "\n")
	})
	return strings.TrimSpace(content)
}

func (s *scene) awaitPID(name string) int {
	s.t.Helper()
	pid, err := strconv.Atoi(s.await(name))
	if err != nil {
		s.t.Fatal(err)
	}
	return pid
}

func (s *scene) expectFile(name, want string) {
	s.t.Helper()
	if got := s.await(name); got != want {
		s.t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

func (s *scene) locked() bool {
	_, found := s.bucket.Read(s.t, lockName)
	return found
}

func (s *scene) expectReleased() {
	s.t.Helper()
	if s.locked() {
		s.t.Error("the lock was not released")
	}
}
