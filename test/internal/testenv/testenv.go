// Package testenv runs storage servers on loopback for tests, and puts faults
// between them and their clients. Nothing that it sets up leaves the machine.
//
// A package that uses it calls [Main] from TestMain.
package testenv

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// process is what the tests of one process share.
var process struct {
	dir     string
	sandbox *sandbox

	mu      sync.Mutex
	stops   []func()
	skipped map[string]int
}

// Main runs the tests, stops the servers that they started, and says which were
// missing.
func Main(m *testing.M) int {
	dir, err := os.MkdirTemp("", "cloudlock-test")
	if err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		return 1
	}
	defer func() { _ = os.RemoveAll(dir) }()
	process.dir, process.skipped, process.sandbox = dir, map[string]int{}, startSandbox()

	code := m.Run()

	process.mu.Lock()
	defer process.mu.Unlock()
	for _, stop := range process.stops {
		stop()
	}
	reportSkipped()
	return code
}

// reportSkipped writes past the go command where it can, to that command's own pipe
// or to the terminal, because `go test ./...` shows nothing that a passing package
// prints.
func reportSkipped() {
	if len(process.skipped) == 0 {
		return
	}
	out := os.Stdout
	if !testing.Verbose() {
		path := fmt.Sprintf("/proc/%d/fd/2", os.Getppid())
		if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
			path = "/dev/tty"
		}
		if past, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			defer func() { _ = past.Close() }()
			out = past
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(process.skipped)) {
		_, _ = fmt.Fprintf(out, "SKIPPED %d tests: %s\n", process.skipped[reason], reason)
	}
}

func requireMain(t testing.TB) {
	t.Helper()
	if process.sandbox == nil {
		t.Fatal("testenv: call testenv.Main from TestMain")
	}
}

// missing skips the test, or fails it where every server is expected.
func missing(t testing.TB, reason error) {
	t.Helper()
	if os.Getenv("CLOUDLOCK_TEST_REQUIRE_SERVERS") == "1" || os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	skip(t, reason)
}

// skip skips the test, and has [Main] say so.
func skip(t testing.TB, reason error) {
	t.Helper()
	process.mu.Lock()
	process.skipped[reason.Error()]++
	process.mu.Unlock()
	t.Skip(reason)
}

// RaceBinary returns $CLOUDLOCK_TEST_RACE_BINARY, which has the race detector, or else
// [Binary]. It takes several times as long to start, so it is for tests in which
// one process does several things at once.
func RaceBinary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("CLOUDLOCK_TEST_RACE_BINARY"); path != "" {
		return path
	}
	return Binary(t)
}

// Binary returns the path of the cloudlock program: $CLOUDLOCK_TEST_BINARY, or one
// that is built once for this process.
func Binary(t testing.TB) string {
	t.Helper()
	requireMain(t)
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var buildBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("CLOUDLOCK_TEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(process.dir, "bin", "cloudlock")
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/cloudlock-cli/cloudlock")
	cmd.Dir, cmd.Env = startDir, startEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

// Tests may change the directory and the environment before the build.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// BaseEnv returns an environment with no settings and no credentials, in which
// metadata services are off and any host but loopback is refused. To override a
// variable, append it: in [exec.Cmd] the last value wins.
func BaseEnv(t testing.TB) []string {
	t.Helper()
	requireMain(t)
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + t.TempDir(),
		"TMPDIR=" + tempDir(t),
		"GORACE=atexit_sleep_ms=0",
		"HTTP_PROXY=" + process.sandbox.url,
		"HTTPS_PROXY=" + process.sandbox.url,
		"GCE_METADATA_HOST=" + process.sandbox.addr,
		"AWS_EC2_METADATA_DISABLED=true",
		"AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
		"ALIBABA_CLOUD_ECS_METADATA_DISABLED=true",
	}
}
