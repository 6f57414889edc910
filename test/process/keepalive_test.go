//go:build linux

package process

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// tmp returns the scene's TMPDIR, where renewers listen.
func (s *scene) tmp() string {
	i := slices.IndexFunc(s.env, func(entry string) bool { return strings.HasPrefix(entry, "TMPDIR=") })
	return strings.TrimPrefix(s.env[i], "TMPDIR=")
}

// newProxiedScene keeps its lock behind a proxy that can fail.
func newProxiedScene(t *testing.T) (*scene, *testenv.Proxy) {
	t.Parallel()
	bucket := testenv.NewBucket(t, testenv.GCS)
	proxy := bucket.Proxy(t)
	s := sceneWith(t, bucket)
	s.env = append(proxy.Env(), s.ownEnv()...)
	return s, proxy
}

// acquire takes the lock as the holder that later commands act for, and returns
// its renewer. The ID comes through a pipe, as it does in a script.
func (s *scene) acquire(flags string) (renewer int) {
	s.t.Helper()
	id := s.shell(`id=$(cloudlock acquire ` + flags + `) && echo "$id"`).expect(0).output()
	s.env = append(s.env, "CLOUDLOCK_ID="+strings.TrimSpace(id))
	return s.renewer()
}

func (s *scene) renewers() (pids []int) {
	for _, pid := range s.processes() {
		if strings.Contains(arguments(pid), "--renewer-of") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s *scene) renewer() int {
	s.t.Helper()
	pids := s.renewers()
	if len(pids) != 1 {
		s.t.Fatalf("the renewers are %v, want one", pids)
	}
	return pids[0]
}

func arguments(pid int) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return string(text)
}

func (s *scene) awaitNoRenewer() {
	s.t.Helper()
	s.eventually("the renewer to end", func() bool { return len(s.renewers()) == 0 })
}

func (s *scene) awaitState(state string) {
	s.t.Helper()
	s.shell(`until cloudlock status --json | grep -q '"state": *"` + state + `"'; do sleep 0.5; done`).expect(0)
}

func (s *scene) expectNothingLeft() {
	s.t.Helper()
	renewers := s.renewers()
	if state := s.shell("cloudlock status --json").expect(0).output(); !strings.Contains(state, `"free"`) {
		s.t.Error("the lock is not free:", state)
	}
	if files, _ := filepath.Glob(s.tmp() + "/cloudlock-hold-*"); len(files) > 0 || len(renewers) > 0 {
		s.t.Errorf("left behind: the files %v and the renewers %v", files, renewers)
	}
}

func TestKeepAliveHoldsBesideAStepUntilRelease(t *testing.T) {
	s := newScene(t)
	s.env = append(s.env, "CLOUDLOCK_TIMEOUT=1s") // which is for jobs
	s.acquire("--keep-alive " + shortLease)
	s.shell(`cloudlock run --timeout 0 --id "$CLOUDLOCK_ID" -- sleep 3`).expect(0)
	s.run("--wait=12s", "true").expect(75)
	s.shell("cloudlock release --strict").expect(0).expectSilence()
	s.expectNothingLeft()
}

func TestARenewerHasNothingOfItsCallers(t *testing.T) {
	t.Parallel()
	bucket := testenv.NewBucket(t, testenv.S3)
	s := sceneWith(t, bucket)
	// The key comes through a pipe, which the renewer cannot read again.
	key := bucket.Location().AccessKey
	s.write("secret", "accessKey="+key+"\n")
	s.shell(`cat secret | CLOUDLOCK_ACCESS_KEY= cloudlock acquire --keep-alive --config /dev/stdin --id-file id 2>&1 7>&1 9>held | cat`).expect(0)

	renewer := s.renewer()
	if strings.Contains(arguments(renewer), key) || strings.Contains(arguments(renewer), s.await("id")) {
		t.Errorf("ps shows %q", arguments(renewer))
	}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", renewer))
	for _, descriptor := range descriptors {
		if file, _ := os.Readlink(descriptor); strings.HasPrefix(file, s.dir) {
			t.Errorf("the renewer has %s open", file)
		}
	}
	if status(renewer, "NSsid") != status(renewer, "NSpid") {
		t.Error("the renewer is in its caller's session")
	}
	s.shell("cloudlock release --strict --id-file id").expect(0)
	s.expectNothingLeft()
}

func TestTheLockOfAKilledRenewerComesFree(t *testing.T) {
	s := newScene(t)
	s.kill(s.acquire("--keep-alive "+shortLease), syscall.SIGKILL)
	s.run("--wait=9s", "true").expect(0)
	s.shell("cloudlock release").expect(exitLost)
	s.expectNothingLeft()
}

func TestARenewerThatIsToldToStopLeavesTheLeaseToRunOut(t *testing.T) {
	t.Parallel()
	for reason, flags := range map[string]string{"--timeout was reached": "--timeout=8s", "terminated": ""} {
		t.Run(reason, func(t *testing.T) {
			s := newScene(t)
			if renewer := s.acquire("--keep-alive " + shortLease + " " + flags); flags == "" {
				s.kill(renewer, syscall.SIGTERM)
			}
			s.awaitNoRenewer()
			s.awaitState("expired")
			// Nobody else had the lock.
			s.shell("cloudlock release --strict").expect(0, "was not renewed after", reason)
			s.expectNothingLeft()
		})
	}
}

func TestARenewerEndsWithItsLock(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"released on another host": "TMPDIR=$PWD cloudlock release --strict",
		"taken away":               "cloudlock unlock --force",
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.acquire("--keep-alive " + shortLease)
			s.shell(script).expect(0)
			s.awaitNoRenewer()
			s.shell("cloudlock release").expect(exitLost)
			s.expectNothingLeft()
			s.shell("cloudlock release").expect(0, "not holding")
		})
	}
}

func TestAcquireHoldsNothingIfItCannotKeepAlive(t *testing.T) {
	t.Parallel()
	t.Run("no socket", func(t *testing.T) {
		s := newScene(t)
		c := s.shell("TMPDIR=$PWD/missing cloudlock acquire --keep-alive --id-file id").expect(64, "the lock is given back", "TMPDIR")
		if c.output() != "" || s.exists("id") {
			t.Error("an ID was handed over")
		}
		s.expectNothingLeft()
	})
	t.Run("no renewal", func(t *testing.T) {
		s, proxy := newProxiedScene(t)
		proxy.SetRule(testenv.On(testenv.Replace, testenv.Action{Status: http.StatusForbidden}))
		s.shell("cloudlock acquire --keep-alive "+shortLease).expect(69, "the lock is given back")
		s.expectNothingLeft()
	})
	t.Run("nowhere for the ID", func(t *testing.T) {
		s := newScene(t)
		s.shell("cloudlock acquire --keep-alive --id-file missing/id").expect(64, "the lock is given back")
		s.expectNothingLeft()
	})
}

func TestARenewerReleasesIfAcquireIsKilledBeforeTheHandOver(t *testing.T) {
	s := newScene(t)
	// Nobody reads the pipe, so acquire gets no further than writing the ID.
	s.shell("mkfifo id").expect(0)
	c := s.command(testenv.Binary(t), "acquire", "--keep-alive", "--id-file=id").start()
	s.eventually("the renewer's socket", func() bool {
		sockets, _ := filepath.Glob(s.tmp() + "/*/ask")
		return len(sockets) > 0
	})
	c.signal(syscall.SIGKILL)
	s.awaitNoRenewer()
	s.expectNothingLeft()
}

func TestARenewerOutlastsAnOutage(t *testing.T) {
	s, proxy := newProxiedScene(t)
	s.acquire("--keep-alive " + shortLease)
	proxy.SetRule(testenv.On(testenv.Replace, testenv.Action{Status: http.StatusServiceUnavailable}))
	s.awaitState("expired")
	proxy.SetRule(testenv.Always(testenv.Action{}))
	s.awaitState("held")
	s.shell("cloudlock release --strict").expect(0, "out of reach")
	s.expectNothingLeft()
}

func TestAReleaseThatFailsStillEndsTheRenewer(t *testing.T) {
	s, proxy := newProxiedScene(t)
	s.acquire("--keep-alive")
	proxy.SetRule(testenv.Always(testenv.Action{Status: http.StatusForbidden}))
	s.shell("cloudlock release --strict").expect(69)
	if left := s.renewers(); len(left) > 0 {
		t.Error("still renewing:", left)
	}
}

func TestWhilePIDHoldsForTheRestOfAScript(t *testing.T) {
	s := newScene(t)
	script := s.shell(`cloudlock acquire --while-pid $$ --ttl 1h >id || exit; exec sleep 600`)
	s.await("id")
	// As when a whole service is asked to stop, and its script takes a while.
	s.kill(s.renewer(), syscall.SIGTERM)
	s.run("--wait=1s", "true").expect(75)
	script.signal(syscall.SIGKILL)
	s.awaitNoRenewer()
	s.expectNothingLeft()
}

func TestWhilePIDStopsWaitingForAProcessThatHasEnded(t *testing.T) {
	s := newScene(t)
	s.shell("cloudlock acquire --ttl 1h").expect(0)
	work := s.command("sleep", "600").start()
	waiter := s.shell(fmt.Sprint("cloudlock acquire --wait forever --while-pid ", work.pid())).awaitWaiting()
	work.signal(syscall.SIGKILL)
	waiter.expect(71, "ended before the lock was taken")
}

func TestKeepAliveRefusesBadFlags(t *testing.T) {
	s := newScene(t)
	for flags, want := range map[string]string{
		"--keep-alive --ttl forever":        "finite --ttl",
		"--timeout 5 --ttl 1h":              "--wait",
		"--grace 5":                         "--while-pid",
		"--while-pid ''":                    "not a process ID",
		"--while-pid -1":                    "not a process ID",
		"--while-pid 2147483647":            "no such process",
		"--while-pid $$":                    "cloudlock itself",
		"--while-pid 1 --keep-alive=false ": "contradicts",
	} {
		s.shell("exec cloudlock acquire "+flags).expect(64, want)
	}
	s.expectNothingLeft()
}

func TestReleasingOneOfTwoLocksLeavesTheOthersSlotAlive(t *testing.T) {
	s := newScene(t)
	s.shell("cloudlock acquire --keep-alive --id-file id -l other -l job --slots 1 " + shortLease).expect(0)
	s.shell("cloudlock release --strict --id-file id -l other").expect(0)
	s.renewer()
	s.run("--slots=1", "--wait=10s", "true").expect(75)
	s.shell("cloudlock release --strict --id-file id").expect(0).expectSilence()
	s.expectNothingLeft()
}

// A script's trap runs in whichever directory the script has reached, and with whatever
// credentials a later sign-in has left.
func TestAReleaseNeedsNeitherTheSettingsNorTheCredentials(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"CLOUDLOCK_VENDOR=", "CLOUDLOCK_BUCKET=missing", "CLOUDLOCK_ACCESS_KEY=wrong"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			s := sceneWith(t, testenv.NewBucket(t, testenv.S3))
			s.acquire("--namespace team/")
			s.env = append(s.env, "CLOUDLOCK_LOCK=team/job")
			s.shell(setting + " cloudlock release --strict").expect(0)
			s.expectNothingLeft()
		})
	}
}

func TestOnlyALeaseThatWasNotGivenIsRenewed(t *testing.T) {
	s := newScene(t)
	s.shell("cloudlock acquire -l flag --ttl 15m && CLOUDLOCK_TTL=15m cloudlock acquire -l setting && cloudlock acquire -l off --keep-alive=false").expect(0)
	s.shell("TMPDIR=$PWD/missing cloudlock acquire -l no-socket").expect(0, "it ends in 15m")
	s.container(ownProc, "exec cloudlock acquire -l container").expect(0, "nothing can renew")
	if renewers := s.renewers(); len(renewers) > 0 {
		t.Fatal("a fixed lease has the renewers", renewers)
	}
	s.acquire("")
	if record, _ := s.bucket.Read(t, lockName); !strings.Contains(string(record), `"ttl":"15m0s"`) {
		t.Errorf("the lease is not one of 15m: %s", record)
	}
	s.shell("cloudlock release --strict").expect(0).expectSilence()
	s.expectNothingLeft()
}

func TestOnlyAStrictReleaseFailsForAnUnsetID(t *testing.T) {
	s := newScene(t)
	s.shell("cloudlock release --id $unset --strict").expect(64, "--id has no value")
	s.shell("cloudlock release --id $unset --quiet").expect(0)
}

// The end of PID 1 kills the renewer, as in "docker run cloudlock acquire --keep-alive".
func TestKeepAliveRefusesToBeAContainersCommand(t *testing.T) {
	s := newScene(t)
	s.container(ownProc, "exec cloudlock acquire --keep-alive").expect(64, "container", "--ttl")
	s.expectNothingLeft()
}

// With hidepid, a process vanishes from /proc when it executes sudo or changes its user.
func TestWhilePIDHoldsForAProcessThatProcHides(t *testing.T) {
	s := newScene(t)
	s.container(ownProc, `sleep 600 & cloudlock acquire --while-pid $! --ttl 1h && mount -t tmpfs none /proc/$! || exit
		cloudlock run --wait 2s true; echo $? >status
		kill $!; wait; cloudlock run --wait 50s true`).expect(0)
	s.expectFile("status", "75")
}

func TestKeepAliveHasAShortLeaseThatUnlockWaitsFor(t *testing.T) {
	s := newScene(t)
	s.acquire("--keep-alive")
	if record, _ := s.bucket.Read(t, lockName); !strings.Contains(string(record), `"ttl":"1m0s"`) {
		t.Errorf("the lease is not one of 60s: %s", record)
	}
	unlock := s.shell("cloudlock unlock --force")
	s.awaitState("revoked")
	s.run("true").expect(75)
	s.shell("cloudlock release --strict").expect(exitLost)
	unlock.expect(0)
	s.expectNothingLeft()
}

func TestARenewerThatWasPausedLearnsOfAHolderOfAnotherKind(t *testing.T) {
	t.Parallel()
	for own, other := range map[string]string{"--pool=a": "--sequence=2", "--sequence=1": "--shared"} {
		t.Run(own, func(t *testing.T) {
			s, _ := newProxiedScene(t) // In a directory, a paused write would block the others.
			renewer := s.acquire("--keep-alive " + shortLease + " " + own)
			s.kill(renewer, syscall.SIGSTOP)
			s.run(other, "--wait=forever", "true").expect(0)
			s.kill(renewer, syscall.SIGCONT)
			s.awaitNoRenewer()
			s.shell("cloudlock release").expect(exitLost, "was not renewed after")
			s.expectNothingLeft()
		})
	}
}
