package action

import (
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// deploy is a step all of whose processes share a flock on the file "alive". One of them has
// left its parent and its session, and ignores TERM.
const deploy = `
    exec 9>"$OUT/alive"; flock 9
    (setsid sh -c 'trap "" TERM HUP; echo >"$OUT/ready"; while :; do sleep 0.1; done' >/dev/null 2>&1 </dev/null &)
    echo $$ >"$OUT/step"`

// nextJob waits for the lock on the same runner, where it has processes of its own under another
// lock. It notes if any of those has been hit, or if any of deploy's is alive when it gets in.
func nextJob(endpoint string) string {
	return `
- run: echo CLOUDLOCK_ENDPOINT=` + endpoint + ` >>"$GITHUB_ENV"
- uses: ./
  with: {lock: other}
- run: |
    (trap '' HUP; setsid sleep 600 >/dev/null 2>&1 </dev/null & echo $! >bystander)
    until [ -e "$OUT/ready" ]; do sleep 0.1; done; echo >"$OUT/waiting"
- uses: ./
  with: {lock: prod, wait: 2m}
- run: |
    flock --nonblock "$OUT/alive" true || found=overlap
    grep -q sleeping /proc/$(cat bystander)/status || found=bystander
    echo "${found-nothing}" >"$OUT/found"`
}

func (r *runner) wantNextJobAlone() {
	r.t.Helper()
	r.await("out/found", "\n")
	if found := r.read("out/found"); found != "nothing\n" {
		r.t.Error("the next job found:", found)
	}
}

// withPostStep adds an action named "tidy", whose post step starts a shell.
func (r *runner) withPostStep() {
	check(r.t, os.MkdirAll(r.path("repository/tidy"), 0o755))
	for name, text := range map[string]string{
		"action.yml": "runs: {using: node24, main: main.cjs, post: post.cjs}",
		"main.cjs":   `require("fs").appendFileSync(process.env.OUT + "/marks", "uses\n")`,
		"post.cjs":   `require("child_process").execFileSync("bash", ["-c", 'echo post >>"$OUT/marks"'])`,
	} {
		check(r.t, os.WriteFile(r.path("repository/tidy", name), []byte(text), 0o644))
	}
}

func newProxiedRunner(t *testing.T) (r *runner, proxy *testenv.Proxy, endpoint string) {
	r = newRunner(t)
	bucket := testenv.NewBucket(t, testenv.GCS)
	proxy = bucket.Proxy(t)
	r.env = append(r.env, "CLOUDLOCK_VENDOR=gcp", "CLOUDLOCK_BUCKET="+bucket.Name, "CLOUDLOCK_ENDPOINT="+proxy.Location().Endpoint)
	return r, proxy, bucket.Location().Endpoint
}

func TestNoStepRunsWhenAnotherJobHasTheLock(t *testing.T) {
	t.Parallel()
	strike := func(process string, sig syscall.Signal) func(*runner, *testenv.Proxy) {
		return func(r *runner, _ *testenv.Proxy) { r.signal(process, sig) }
	}
	for why, fault := range map[string]func(*runner, *testenv.Proxy){
		"could not be renewed in time": func(_ *runner, proxy *testenv.Proxy) {
			proxy.SetRule(testenv.Always(testenv.Action{Status: http.StatusServiceUnavailable}))
		},
		"revoked":                        func(r *runner, _ *testenv.Proxy) { r.cloudlock("unlock", "--lock=prod", "--force") },
		"renews the lease was killed":    strike("--renewer-of", syscall.SIGKILL),
		"renews the lease was suspended": strike("--renewer-of", syscall.SIGSTOP),
		"guard process was killed":       strike(work.GuardName, syscall.SIGKILL),
		"guard process was suspended":    strike(work.GuardName, syscall.SIGSTOP),
	} {
		t.Run(why, func(t *testing.T) {
			r, proxy, endpoint := newProxiedRunner(t)
			r.withPostStep()
			// The step exits 0 on TERM, which must not let the job go on.
			r.start(`
- uses: ./
  with: {lock: prod, ttl: 9s}
- uses: ./tidy
- run: |`+deploy+`
    trap 'exit 0' TERM; sleep 600 & wait
- run: echo next >>"$OUT/marks"
- if: always()
  run: echo bash >>"$OUT/marks"
- if: always()
  shell: sh
  run: echo sh >>"$OUT/marks"
- if: always()
  shell: /bin/bash {0}
  run: echo path >>"$OUT/marks"
- if: always()
  env: {CLOUDLOCK_UNGUARDED: true}
  run: echo notified >>"$OUT/marks"`, nextJob(endpoint))
			r.await("out/waiting", "\n")
			fault(r, proxy)
			r.wantNextJobAlone()
			proxy.SetRule(nil)
			r.fails(why, "cloudlock stopped this step", "this step may not start", "the lock was lost during the job")
			r.wantMarks("uses notified post")
			r.wantReleased()
		})
	}
}

// GitHub's runner sends INT and then TERM to a step's first process, and to no other.
func TestACancelledStepsProcessesEndBeforeTheRelease(t *testing.T) {
	r, _, endpoint := newProxiedRunner(t)
	r.env = append(r.env, "CLOUDLOCK_GRACE=1s")
	r.start(`
- uses: ./
  with: {lock: prod}
- run: |`+deploy+`
    nohup sleep 600 >/dev/null 2>&1 </dev/null
    echo went-on >>"$OUT/marks"`, nextJob(endpoint))
	r.await("out/waiting", "\n")
	r.await("out/step", "\n")
	step, err := strconv.Atoi(strings.TrimSpace(r.read("out/step")))
	check(t, err)
	check(t, syscall.Kill(step, syscall.SIGINT))
	check(t, syscall.Kill(step, syscall.SIGTERM))
	r.wantNextJobAlone()
	r.fails("stopped what was still running")
	r.wantMarks("")
	r.wantReleased()
}

func TestAServiceThatTheRunnerWouldSpareOutlivesTheRelease(t *testing.T) {
	r := newRunner(t)
	// GitHub's runner sets the variable, and act empties it.
	check(t, os.Remove(r.path("bin/cloudlock")))
	check(t, os.WriteFile(r.path("bin/cloudlock"), []byte("#!/bin/sh\nRUNNER_TRACKING_ID=github_1 exec "+testenv.Binary(t)+` "$@"`), 0o755))
	r.start(`
- uses: ./
  with: {lock: prod}
- run: |
    RUNNER_TRACKING_ID= setsid sh -c 'until [ -e "$OUT/finish" ]; do sleep 0.1; done; echo >"$OUT/spared"' >/dev/null 2>&1 </dev/null &
    sleep 0.2`)
	r.succeeds()
	r.wantReleased()
	if strings.Contains(r.read("log"), "stopped what") {
		t.Fatal("the service was stopped")
	}
	check(t, os.WriteFile(r.path("out/finish"), nil, 0o644))
	r.await("out/spared", "\n")
}

// In a container, a cancellation does not reach the step. This runs the two steps as a runner would.
func TestThePostStepEndsAWaitThatIsStillGoingOn(t *testing.T) {
	r := newRunner(t)
	other := r.cloudlock("acquire", "--ttl=1h", "--lock=prod")
	step := func(script string, env ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "node", r.path("repository/action", script))
		cmd.Env = append(append(env, r.env...), "INPUT_LOCK=prod", "INPUT_WAIT=forever", "RUNNER_TEMP="+r.path("out"),
			"GITHUB_STATE="+r.path("state"), "GITHUB_OUTPUT="+r.path("outputs"))
		return cmd
	}
	main := step("main.js")
	log, err := os.Create(r.path("log"))
	check(t, err)
	main.Stdout, main.Stderr = log, log
	check(t, main.Start())
	r.await("log", "waiting")

	check(t, step("post.js", "STATE_holding="+strings.Split(r.read("state"), "\n")[1]).Run())
	r.cloudlock("release", "--strict", "--lock=prod", "--id="+other)
	if err := main.Wait(); err == nil {
		t.Error("the main step took the lock after the post step")
	}
	check(t, log.Close())
	r.wantReleased()
}
