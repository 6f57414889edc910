package action

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv/servers"
)

// patience only bounds a test that has already gone wrong.
const patience = 2 * time.Minute

// A runner is act with a checkout of the action, a bucket, and cloudlock on its PATH.
// Steps leave their marks in the directory $OUT.
type runner struct {
	t   *testing.T
	dir string
	env []string
	act *exec.Cmd
}

func newRunner(t *testing.T) *runner {
	t.Parallel()
	if notOffline != nil {
		testenv.Missing(t, notOffline)
	}
	r := &runner{t: t, dir: t.TempDir()}
	for _, dir := range []string{"bin", "bucket", "out", "repository/action/bin"} {
		check(t, os.MkdirAll(r.path(dir), 0o755))
	}
	check(t, os.Symlink(testenv.Binary(t), r.path("bin/cloudlock")))
	for _, pattern := range []string{"action.yml", "action/*.js", "action/package.json", "action/bin/*"} {
		files, err := filepath.Glob("../../" + pattern)
		check(t, err)
		cp := exec.Command("cp", append(files, r.path("repository", filepath.Dir(pattern)))...)
		check(t, cp.Run())
	}
	r.env = append(testenv.BaseEnv(t),
		"PATH="+r.path("bin")+":"+pathWithoutCloudlock(), "OUT="+r.path("out"),
		"CLOUDLOCK_VENDOR=local", "CLOUDLOCK_BUCKET="+r.path("bucket"),
		"CLOUDLOCK_RELEASES_URL=http://127.0.0.1:1",
		"TERM=dumb", // act gives steps a terminal, on which a wait would not be logged
		"ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=unix://"+r.path("no-engine"))
	t.Cleanup(r.sweep)
	return r
}

func pathWithoutCloudlock() string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(dir, "cloudlock")); err != nil {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

func (r *runner) path(parts ...string) string { return filepath.Join(r.dir, filepath.Join(parts...)) }

// start begins a job for each list of steps, side by side. They are named job0, job1 and so
// on, and first check the action out.
func (r *runner) start(jobs ...string) *runner {
	r.t.Helper()
	workflow := "on: push\njobs:"
	for i, steps := range jobs {
		workflow += fmt.Sprintf("\n job%d:\n  runs-on: ubuntu-latest\n  steps:\n  - uses: actions/checkout@v5%s", i, strings.ReplaceAll(steps, "\n", "\n  "))
	}
	check(r.t, os.WriteFile(r.path("workflow.yml"), []byte(workflow), 0o644))
	log, err := os.Create(r.path("log"))
	check(r.t, err)
	defer func() { _ = log.Close() }()

	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	r.t.Cleanup(cancel)
	act, err := servers.Act.Command()
	if err != nil {
		testenv.Missing(r.t, err)
	}
	r.act = exec.CommandContext(ctx, act[0], "push", "--workflows", r.path("workflow.yml"),
		"--platform", "ubuntu-latest=-self-hosted", "--concurrent-jobs", "2", "--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-")
	r.act.Dir, r.act.Env, r.act.Stdout, r.act.Stderr = r.path("repository"), r.env, log, log
	r.act.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(r.t, r.act.Start())
	return r
}

func (r *runner) cancel() { check(r.t, r.act.Process.Signal(syscall.SIGINT)) }

// succeeds and fails wait for the job's end. A failure must have these words in its log.
func (r *runner) succeeds()             { r.t.Helper(); r.ends(0, nil) }
func (r *runner) fails(words ...string) { r.t.Helper(); r.ends(1, words) }

func (r *runner) ends(want int, words []string) {
	r.t.Helper()
	if err := r.act.Wait(); r.act.ProcessState.ExitCode() != want {
		r.t.Fatalf("act ended with %v, want status %d", err, want)
	}
	r.logs(words...)
}

func (r *runner) logs(words ...string) {
	r.t.Helper()
	for _, word := range words {
		if !strings.Contains(r.read("log"), word) {
			r.t.Errorf("the log does not say %q", word)
		}
	}
}

func (r *runner) read(name string) string {
	text, _ := os.ReadFile(r.path(name))
	return string(text)
}

func (r *runner) await(file, text string) {
	r.t.Helper()
	r.eventually(file+" to have "+text, func() bool { return strings.Contains(r.read(file), text) })
}

func (r *runner) eventually(what string, holds func() bool) {
	r.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > patience {
			r.t.Fatal("timed out waiting for", what)
		}
	}
}

func (r *runner) wantMarks(want string) {
	r.t.Helper()
	if got := strings.Join(strings.Fields(r.read("out/marks")), " "); got != want {
		r.t.Errorf("the steps wrote %q, want %q", got, want)
	}
}

// cloudlock runs a command that must succeed, as somebody outside the job.
func (r *runner) cloudlock(args ...string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(testenv.Binary(r.t), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.dir, r.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("cloudlock %q: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (r *runner) wantReleased() {
	r.t.Helper()
	var locks []struct{ Lock, State string }
	check(r.t, json.Unmarshal([]byte(r.cloudlock("list", "--json")), &locks))
	for _, lock := range locks {
		if lock.State != "free" {
			r.t.Errorf("%s is %s", lock.Lock, lock.State)
		}
	}
}

// processes returns those that this test started, which it knows by their $OUT.
func (r *runner) processes() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte("OUT="+r.path("out")+"\x00")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// signal sends a signal to the one process of the first job whose command line has the text.
func (r *runner) signal(text string, sig syscall.Signal) {
	r.t.Helper()
	for _, pid := range r.processes() {
		words, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if bytes.Contains(words, []byte(text)) && bytes.Contains(env, []byte("GITHUB_JOB=job0\x00")) {
			check(r.t, syscall.Kill(pid, sig))
			return
		}
	}
	r.t.Fatal("no process has", text)
}

// noGit matches act's many remarks that the checkout is not a repository.
var noGit = regexp.MustCompile(`.*(git repository|repository does not exist).*\n`)

// sweep fails a test that leaves a process behind, and kills it.
func (r *runner) sweep() {
	for start := time.Now(); len(r.processes()) > 0 && !r.t.Failed() && time.Since(start) < patience/8; {
		time.Sleep(50 * time.Millisecond)
	}
	for _, pid := range r.processes() {
		words, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
		r.t.Errorf("left behind: %q", words)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	if r.t.Failed() {
		r.t.Log("act wrote:\n" + noGit.ReplaceAllString(r.read("log"), ""))
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
