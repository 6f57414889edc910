package bench

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

var workDir string

func TestMain(m *testing.M) {
	var err error
	if workDir, err = os.MkdirTemp("", "cloudlock-bench"); err != nil {
		panic(err)
	}
	code := testenv.Main(m)
	_ = os.RemoveAll(workDir)
	os.Exit(code)
}

func check(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// build makes a binary as the README's install does.
func build(name string, flags ...string) (string, error) {
	dir := filepath.Join(workDir, name)
	command := exec.Command("../../scripts/install", flags...)
	command.Env, command.Stderr = append(os.Environ(), "GOBIN="+dir), os.Stderr
	return filepath.Join(dir, "cloudlock"), command.Run()
}

var buildRelease = sync.OnceValues(func() (string, error) { return build("release") })

// release returns a release build, unless another binary has been named for the tests.
func release(b testing.TB) string {
	if path := os.Getenv("CLOUDLOCK_TEST_BINARY"); path != "" {
		return path
	}
	path, err := buildRelease()
	check(b, err)
	return path
}

// A process is one that a benchmark started, and ends.
type process struct {
	*exec.Cmd
	done chan struct{}
}

func start(b testing.TB, dir string, env []string, args ...string) *process {
	p := &process{exec.Command(args[0], args[1:]...), make(chan struct{})}
	p.Dir, p.Env, p.SysProcAttr = dir, env, &syscall.SysProcAttr{Setpgid: true}
	check(b, p.Start())
	go func() { _ = p.Wait(); close(p.done) }() // callers look at ProcessState
	b.Cleanup(func() { _ = p.Process.Kill(); <-p.done })
	return p
}

// status waits for the exit status, and gives -2 if there is none in time.
func (p *process) status(limit time.Duration) int {
	select {
	case <-p.done:
		return p.ProcessState.ExitCode()
	case <-time.After(limit):
		return -2
	}
}

// within reports whether the condition came true in time.
func within(limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func await(b testing.TB, what string, condition func() bool) {
	b.Helper()
	if !within(5*time.Minute, condition) {
		b.Fatal("gave up waiting for ", what)
	}
}

func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// report replaces the time of one iteration, which means nothing here.
func report(b *testing.B, metrics map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}
