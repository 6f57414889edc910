package soak

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

var limitedRuns = flag.Int("soak.limited", 4, "how many jobs to run at each kind of process limit, for each GOMAXPROCS")

const (
	processLimit = "64"
	// patience is how long anything may take on a machine under load.
	patience = time.Minute
)

// forkingJob takes every free place under the limit, at once, for children that
// ignore TERM and share its kernel lock on "alive". Half of them leave the session.
const forkingJob = `use POSIX; use Fcntl ":flock";
$SIG{TERM} = "IGNORE";
open $alive, ">", "alive"; flock $alive, LOCK_EX;
until (-e "finish") {
	$child = fork;
	if (!defined $child) {
		symlink getppid, "full";
		select undef, undef, undef, 0.02;
	} elsif ($child == 0) {
		setsid if $$ % 2;
		sleep 120;
		_exit(0);
	}
}`

var crashed = regexp.MustCompile(`runtime[:/]|fatal error|goroutine \d`)

// A limitedRun is a holder whose job has reached the process limit.
type limitedRun struct {
	dir     string
	wrapper *os.Process
	guard   *os.Process
	proxy   *testenv.Proxy // nil for a local store
}

// endings are the ways to end a limitedRun, with the wrapper's status for each.
var endings = []struct {
	name   string
	end    func(limitedRun) error
	status int
}{
	{"job ends", func(r limitedRun) error { return os.WriteFile(filepath.Join(r.dir, "finish"), nil, 0o644) }, 0},
	{"wrapper killed", func(r limitedRun) error { return r.wrapper.Kill() }, -1},
	{"guard killed", func(r limitedRun) error { return r.guard.Kill() }, 76},
	{"lease lost", func(r limitedRun) error {
		if r.proxy == nil {
			return r.wrapper.Signal(syscall.SIGSTOP)
		}
		r.proxy.Refuse()
		return nil
	}, 76},
}

func TestProcessLimit(t *testing.T) {
	t.Parallel()
	needKernel(t, 5, 14, "a count of processes for each user namespace")
	box := newSandbox(t)
	for _, limit := range []string{"ulimit", "cgroup"} {
		for half, procs := range []string{"2", "64"} {
			for i := range *limitedRuns {
				ending := endings[i%len(endings)]
				kind := []testenv.Kind{testenv.Local, testenv.S3}[(i/len(endings)+half)%2]
				t.Run(fmt.Sprintf("%s/GOMAXPROCS=%s/%s/%s", limit, procs, kind, ending.name), func(t *testing.T) {
					t.Parallel()
					run := limitedRun{dir: box.subdir(t)}
					env := append(testenv.BaseEnv(t), "CLOUDLOCK_VENDOR=local", "CLOUDLOCK_BUCKET="+box.subdir(t))
					holderEnv := env
					if kind != testenv.Local {
						bucket := testenv.NewBucket(t, kind)
						run.proxy = bucket.Proxy(t)
						env, holderEnv = bucket.Env(), byHostName(run.proxy)
					}
					command := func(env []string, name string, args ...string) *exec.Cmd {
						c := box.command(name, args...)
						c.Dir, c.Env = run.dir, slices.Concat(env, []string{"HOME=" + run.dir, "CLOUDLOCK_LOCK=job", "GOMAXPROCS=" + procs})
						return c
					}

					holder := command(holderEnv, "bash", "-c", `read -r setup; $setup && exec "$@"`, "bash",
						box.binary(), "run", "--ttl=4s", "--grace=0.3s", "--wait=1m", "--", "perl", "-e", forkingJob)
					var messages bytes.Buffer
					holder.Stderr, holder.WaitDelay = &messages, time.Second
					ended := startLimited(t, holder, limit)
					run.wrapper = holder.Process
					if run.guard = awaitLimit(t, run.dir, ended); run.guard != nil {
						time.Sleep(1500 * time.Millisecond) // for a renewal at the limit
						_ = ending.end(run)                 // The holder's status tells if it had ended.
					}

					successor := command(env, box.binary(), "run", "--wait=2m", "--", "flock", "--nonblock", "alive", "true")
					if out, err := successor.CombinedOutput(); err != nil {
						t.Errorf("the successor failed, or found the job alive: %v\n%s", err, out)
					}
					_ = run.wrapper.Signal(syscall.SIGCONT) // if it is still there
					<-ended
					// A machine under load can cost a lease as short as this one.
					status := holder.ProcessState.ExitCode()
					ranOut := status == 76 && strings.Contains(messages.String(), "lease ran out")
					if crashed.Match(messages.Bytes()) || status != ending.status && !ranOut {
						t.Errorf("the holder ended with %v:\n%.1000s", holder.ProcessState, &messages)
					}
				})
			}
		}
	}
}

// byHostName returns an environment in which a holder must look up the store's
// name again now and then, since the proxy hangs up on it. Where the binary
// has cgo, each lookup blocks a thread.
func byHostName(proxy *testenv.Proxy) []string {
	requests := 0
	proxy.SetRule(func(testenv.Request) testenv.Action {
		requests++
		return testenv.Action{LoseReply: requests%8 == 0}
	})
	endpoint := strings.Replace(proxy.Location().Endpoint, "127.0.0.1", "localhost", 1)
	return append(proxy.Env(), "CLOUDLOCK_ENDPOINT="+endpoint, "GODEBUG=netdns=cgo")
}

// startLimited starts a shell that reads a command to run first, and puts it under
// the limit. The channel is closed when the process has ended.
func startLimited(t *testing.T, shell *exec.Cmd, limit string) <-chan struct{} {
	setup, cgroup := "ulimit -u "+processLimit, ""
	if limit == "cgroup" {
		setup, cgroup = "true", newCgroup(t)
	}
	input, err := shell.StdinPipe()
	check(t, err)
	check(t, shell.Start())
	t.Cleanup(func() { _ = shell.Process.Kill() })
	ended := make(chan struct{})
	go func() { _ = shell.Wait(); close(ended) }() // The caller checks the status.
	if cgroup != "" {
		check(t, os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte(strconv.Itoa(shell.Process.Pid)), 0))
	}
	_, err = fmt.Fprintln(input, setup)
	check(t, err)
	return ended
}

// newCgroup makes a cgroup with the process limit, below the test's own.
func newCgroup(t *testing.T) string {
	own, err := os.ReadFile("/proc/self/cgroup")
	check(t, err)
	parent := ""
	if v1 := regexp.MustCompile(`(?m):pids:(.*)`).FindSubmatch(own); v1 != nil {
		parent = "/sys/fs/cgroup/pids" + string(v1[1])
	} else if v2 := regexp.MustCompile(`(?m)^0::(.*)`).FindSubmatch(own); v2 != nil {
		parent = "/sys/fs/cgroup" + string(v2[1])
	} else {
		t.Skip("there are no cgroups")
	}
	dir, err := os.MkdirTemp(parent, "cloudlock-soak")
	if err != nil {
		t.Skipf("this user may not make a cgroup: %v", err)
	}
	t.Cleanup(func() {
		for start := time.Now(); os.Remove(dir) != nil; time.Sleep(50 * time.Millisecond) {
			if time.Since(start) > 3*patience {
				t.Errorf("processes are left in %s", dir)
				return
			}
		}
	})
	if err := os.WriteFile(filepath.Join(dir, "pids.max"), []byte(processLimit), 0); err != nil {
		t.Skipf("the new cgroup takes no process limit: %v", err)
	}
	return dir
}

// awaitLimit returns the guard once the job has failed to fork, or nil if the
// holder ends first.
func awaitLimit(t *testing.T, dir string, ended <-chan struct{}) *os.Process {
	for timeout := time.After(2 * patience); ; {
		target, _ := os.Readlink(filepath.Join(dir, "full")) // absent until then
		if pid, err := strconv.Atoi(target); err == nil {
			guard, _ := os.FindProcess(pid) // never fails on Unix
			return guard
		}
		select {
		case <-ended:
			return nil
		case <-timeout:
			t.Fatal("the job did not reach the limit")
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func TestTooLowALimitCostsNeitherALeaseNorAPeriod(t *testing.T) {
	t.Parallel()
	needKernel(t, 5, 14, "a count of processes for each user namespace")
	box := newSandbox(t)
	for limit := 8; limit <= 32; limit += 3 {
		dir := box.subdir(t)
		run := func(limit string) ([]byte, error) {
			c := box.command("bash", "-c", `ulimit -Su $0 && exec "$@"`, limit, box.binary(), "run", "--lock=job", "--every=3650d", "--", "touch", "ran")
			c.Dir, c.Env = dir, append(testenv.BaseEnv(t), "HOME="+dir, "CLOUDLOCK_VENDOR=local", "CLOUDLOCK_BUCKET="+dir)
			return c.CombinedOutput()
		}
		_, _ = run(strconv.Itoa(limit)) // It may crash, fail or succeed.
		out, err := run("hard")
		if _, missing := os.Stat(filepath.Join(dir, "ran")); err != nil || missing != nil {
			t.Errorf("after a run with %d processes, the next ended with %v, and %v:\n%s", limit, err, missing, out)
		}
	}
}
