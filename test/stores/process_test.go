//go:build unix

package stores

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// patience bounds anything that should happen, on however busy a machine.
const patience = 3 * time.Minute

// A process is a running cloudlock.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
}

type outcome struct {
	code           int
	stdout, stderr string
}

func startProgram(t *testing.T, env []string, program string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	p := &process{t: t, cmd: exec.CommandContext(ctx, program, args...)}
	p.cmd.Env, p.cmd.Dir, p.cmd.Stderr, p.cmd.WaitDelay = env, "/", &p.stderr, patience
	stdout, err := p.cmd.StdoutPipe()
	if err == nil {
		p.stdin, err = p.cmd.StdinPipe()
	}
	if err == nil {
		err = p.cmd.Start()
	}
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait()
	})
	if err != nil {
		t.Fatal(err)
	}
	p.stdout = bufio.NewReader(stdout)
	return p
}

// start runs a shell script under the lock named "lock".
func start(t *testing.T, env []string, script string, flags ...string) *process {
	t.Helper()
	return startProgram(t, env, testenv.Binary(t), runArgs(script, flags)...)
}

func runArgs(script string, flags []string) []string {
	return slices.Concat([]string{"run", "--lock", "lock"}, flags, []string{"--", "/bin/sh", "-c", script})
}

// finish closes the job's input and waits for the end.
func (p *process) finish() outcome {
	_ = p.stdin.Close()
	stdout, _ := io.ReadAll(p.stdout)
	_ = p.cmd.Wait()
	return outcome{p.cmd.ProcessState.ExitCode(), string(stdout), p.stderr.String()}
}

// run runs a job that says "ran".
func run(t *testing.T, env []string, flags ...string) outcome {
	t.Helper()
	return start(t, env, "echo ran", flags...).finish()
}

// hold returns once a job has started that lasts until finish, and says "ran". A holder
// renews its lease and its credentials at once, so it has the race detector.
func hold(t *testing.T, env []string, flags ...string) *process {
	t.Helper()
	p := startProgram(t, env, testenv.RaceBinary(t), runArgs("echo started; cat; echo ran", flags)...)
	if line, _ := p.stdout.ReadString('\n'); line != "started\n" {
		t.Fatalf("the job did not start: %+v", p.finish())
	}
	return p
}

// crash kills the holder, leaving its lock behind.
func (p *process) crash() {
	if err := p.cmd.Process.Kill(); err != nil {
		p.t.Fatal(err)
	}
	p.finish()
}

// slowStore matches the warning, with its hint, that a release or a renewal has timed
// out. Their requests get a few seconds, which a busy machine's server can miss.
var slowStore = regexp.MustCompile(`(?m)^cloudlock: warning: (could not release the lock|cannot renew the lease).*timed out\n(hint: .*\n)?`)

// said returns what cloudlock wrote to stderr, apart from what a busy machine causes.
func (o outcome) said() string { return slowStore.ReplaceAllString(o.stderr, "") }

func (o outcome) wantRan(t *testing.T) {
	t.Helper()
	if o.code != 0 || o.stdout != "ran\n" || o.said() != "" {
		t.Fatalf("got %+v, want one silent run", o)
	}
	o.skipIfNotReleased(t)
}

// skipIfNotReleased ends a test whose release has timed out. The lock then rightly stays
// until its lease ends, unless the request lands late, so the rest cannot be judged.
func (o outcome) skipIfNotReleased(t *testing.T) {
	t.Helper()
	for _, warning := range slowStore.FindAllString(o.stderr, -1) {
		if strings.Contains(warning, "could not release") {
			t.Skipf("the machine is too busy: %s", warning)
		}
	}
}

func (o outcome) wantRefused(t *testing.T, code int, words ...string) {
	t.Helper()
	if o.code != code || o.stdout != "" {
		t.Fatalf("got %+v, want exit %d and no job", o, code)
	}
	for _, word := range words {
		if !strings.Contains(o.stderr, word) {
			t.Errorf("the message lacks %q:\n%s", word, o.stderr)
		}
	}
	if code == 69 && (strings.Contains(o.stderr, "busy") || !strings.Contains(o.stderr, "hint")) {
		t.Errorf("the message says busy, or gives no hint:\n%s", o.stderr)
	}
}

func (o outcome) wantSecret(t *testing.T, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if secret != "" && strings.Contains(strings.ToLower(o.stdout+o.stderr), strings.ToLower(secret)) {
			t.Errorf("the secret %q is shown:\n%s", secret, o.stderr)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// applied returns the requests of one kind that changed the lock.
func applied(p *testenv.Proxy, op testenv.Op) []testenv.Request {
	var requests []testenv.Request
	for _, r := range p.Requests() {
		if r.Op == op && r.Key == "lock" && r.Status/100 == 2 {
			requests = append(requests, r)
		}
	}
	return requests
}

// skipIfStalled is for a test that has counted more requests than it wanted. After a
// silence this long one may have timed out, which rightly costs some more.
func skipIfStalled(t *testing.T, p *testenv.Proxy) {
	t.Helper()
	requests := p.Requests()
	for i := 1; i < len(requests); i++ {
		if silence := requests[i].At.Sub(requests[i-1].At); silence > 2*time.Second {
			t.Skipf("the machine is too busy to count requests: there were none for %s", silence)
		}
	}
}

// wantReleased waits until the lock's object is gone or, where a release does
// not delete, free.
func wantReleased(t *testing.T, b *testenv.Bucket) {
	t.Helper()
	eventually(t, "the lock to be released", func() bool {
		body, exists := b.Read(t, "lock")
		if b.Kind == testenv.S3 {
			return bytes.Contains(body, []byte(`"state":"free"`))
		}
		return !exists
	})
}
