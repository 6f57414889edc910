package platforms

import (
	"bytes"
	"context"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// patience bounds anything that should happen, on however busy a machine.
const patience = 3 * time.Minute

// A platform is a way to run one release build.
type platform struct {
	cloudlock, env []string
	// job is the path of the program in ./job, as that build writes it.
	job string
	// stop asks the wrapper to end.
	stop syscall.Signal
}

// A scene is one test's bucket and working directory, on one platform.
type scene struct {
	*testing.T
	platform
	bucket *testenv.Bucket
	dir    string
}

func newScene(t *testing.T, start func() (platform, error)) *scene {
	t.Helper()
	t.Parallel()
	p, err := start()
	if err != nil {
		t.Fatal(err)
	}
	return &scene{T: t, platform: p, bucket: testenv.NewBucket(t, testenv.S3), dir: t.TempDir()}
}

func onEachPlatform(t *testing.T, test func(*scene)) {
	t.Parallel()
	t.Run("windows", func(t *testing.T) { test(newScene(t, windows)) })
	t.Run("arm64", func(t *testing.T) { test(newScene(t, arm64)) })
}

// A process is a running cloudlock.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// start runs cloudlock on the lock "job" of the store that env leads to.
func (s *scene) start(env []string, args ...string) *process {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	words := slices.Concat(s.cloudlock, args)
	p := &process{Cmd: exec.CommandContext(ctx, words[0], words[1:]...)}
	p.Dir, p.Env = s.dir, slices.Concat(env, s.env, []string{"CLOUDLOCK_LOCK=job"})
	p.Stdout, p.Stderr, p.WaitDelay = &p.stdout, &p.stderr, 5*time.Second
	err := p.Start()
	s.Cleanup(func() {
		cancel()
		_ = p.Wait()
	})
	if err != nil {
		s.Fatal(err)
	}
	return p
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (p *process) finish() outcome {
	_ = p.Wait()
	return outcome{p.ProcessState.ExitCode(), strings.ReplaceAll(p.stdout.String(), "\r\n", "\n"), p.stderr.String()}
}

func (s *scene) call(args ...string) outcome { return s.start(s.bucket.Env(), args...).finish() }

// want checks the status, the whole of stdout, and words in stderr.
func (s *scene) want(got outcome, code int, stdout string, words ...string) {
	s.Helper()
	lacksAWord := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(got.stderr, word) })
	if got.code != code || got.stdout != stdout || lacksAWord {
		s.Errorf("got %+v; want exit %d, %q and a message with %q", got, code, stdout, words)
	}
}
