//go:build linux

package process

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

const (
	lockTheRest = `cloudlock acquire --while-pid $$ ` + shortLease + ` --id-file id >/dev/null || exit; `
	// keepAlive is holdAlive for a script whose messages matter.
	keepAlive = `exec 9>alive; flock 9; `
	// hiddenChild has no parent, session or variable that would show whose it is, and ignores TERM.
	hiddenChild = `(env -i setsid sh -c 'trap "" TERM; echo >hidden; while :; do sleep 0.1; done' &); `
)

// isolate runs a script in a PID namespace, beside a stranger that has to outlive it. The
// script's status goes to the file "status".
func (s *scene) isolate(script string) *command {
	s.t.Helper()
	s.write("script.sh", "#!/bin/sh\n"+script)
	return s.container(ownProc, `(sleep 0.5; exec sleep 600) & stranger=$!
		./script.sh; echo $? >status; `+untilFinish+`; kill $stranger; wait $stranger; echo $? >stranger`)
}

// leave ends what isolate began.
func (s *scene) leave(container *command, words ...string) {
	s.t.Helper()
	s.write("finish", "")
	container.expect(0, words...)
	s.expectFile("stranger", "143")
}

// awaitSuccessor takes the lock as soon as it can, and fails if any of the script is alive then.
func (s *scene) awaitSuccessor() {
	s.t.Helper()
	s.successor().expect(0)
}

func TestAScriptIsStoppedBeforeAnybodyElseHasItsLock(t *testing.T) {
	t.Parallel()
	strike := func(name string, sig syscall.Signal) func(*scene, *testenv.Proxy) {
		return func(s *scene, _ *testenv.Proxy) {
			if name == work.GuardName {
				s.kill(s.find(name), sig)
			} else {
				s.kill(s.renewer(), sig)
			}
		}
	}
	for why, fault := range map[string]func(*scene, *testenv.Proxy){
		"could not be renewed in time": func(_ *scene, proxy *testenv.Proxy) {
			proxy.SetRule(testenv.Always(testenv.Action{Status: http.StatusServiceUnavailable}))
		},
		"revoked":                        func(s *scene, _ *testenv.Proxy) { s.shell("cloudlock unlock --force").expect(0) },
		"renews the lease was killed":    strike("renewer", syscall.SIGKILL),
		"renews the lease was suspended": strike("renewer", syscall.SIGSTOP),
		"guard process was killed":       strike(work.GuardName, syscall.SIGKILL),
		"guard process was suspended":    strike(work.GuardName, syscall.SIGSTOP),
	} {
		t.Run(why, func(t *testing.T) {
			s, proxy := newProxiedScene(t)
			container := s.isolate(lockTheRest + keepAlive + hiddenChild +
				`sh -c 'exec 2>/dev/null; trap "echo >>terms" TERM; echo >ready; while :; do sleep 0.1; done'; echo >went-on`)
			s.await("hidden")
			s.await("ready")
			fault(s, proxy)

			s.env = append(s.env, s.bucket.Env()...) // The successor is not cut off.
			s.awaitSuccessor()
			s.expectFile("status", "143")
			if terms := s.read("terms"); terms != "\n" || s.exists("went-on") {
				t.Errorf("the command got TERM %d times, and the script went on: %v", len(terms), s.exists("went-on"))
			}
			s.leave(container, why)
		})
	}
}

func TestTheLockOutlastsAKilledScriptUntilItsChildrenEnd(t *testing.T) {
	s := newScene(t)
	container := s.isolate(lockTheRest + keepAlive + `(env -i setsid sh -c 'until [ -e done ]; do sleep 0.1; done' &); kill -9 $$`)
	s.expectFile("status", "137")
	s.run("--wait=8s", "true").expect(75)
	s.write("done", "")
	s.awaitSuccessor()
	s.leave(container)
}

func TestAScriptCanRunTenTimesInARowWithoutWaiting(t *testing.T) {
	s := newScene(t)
	s.write("inner.sh", `cloudlock acquire --while-pid $$ >/dev/null`+"\nexit")
	container := s.isolate(`for i in $(seq 10); do sh inner.sh || exit; done; cloudlock run true`)
	s.expectFile("status", "0")
	s.leave(container)
}

func TestAScriptInsideAScriptIsARunInsideARun(t *testing.T) {
	s := newScene(t)
	s.write("inner.sh", `id=$(cloudlock acquire --while-pid $$ --wait forever "$@") || exit
		cloudlock run --id "$id" true && cloudlock release --strict --id "$id"`)
	container := s.isolate(lockTheRest + `
		sh inner.sh; a=$?
		cloudlock run --wait forever true; b=$?
		sh inner.sh --reentrant; c=$?
		cloudlock run --reentrant true; d=$?
		CLOUDLOCK_UNGUARDED=true cloudlock run --reentrant true; e=$?
		cloudlock release --strict --id-file id; echo $a $b $c $d $e $? >results`)
	s.expectFile("results", "64 64 0 0 75 0")
	s.leave(container, "would wait for itself")
}

func TestScriptsThatBorrowOneLockTakeTurns(t *testing.T) {
	s := newScene(t)
	s.write("inner.sh", `id=$(cloudlock acquire --while-pid $$ --reentrant) || exit; eval "$1"`)
	// The first script's turn outlasts it, in a child that calls others in its turn.
	s.write("child.sh", `sh inner.sh 'cloudlock run --reentrant sh inner.sh true'; echo $? >within; until [ -e done ]; do sleep 0.05; done`)
	container := s.isolate(lockTheRest + `
		sh inner.sh 'sh child.sh &'; until [ -s within ]; do sleep 0.05; done
		sh inner.sh true; a=$?
		cloudlock run --reentrant true; b=$?
		echo >done; cloudlock run --reentrant --wait forever sh inner.sh true; c=$?
		sh inner.sh 'cloudlock release --strict --id $id; echo >released; exec sleep 600' &
		until [ -e released ]; do sleep 0.05; done
		cloudlock run --reentrant true; echo $(cat within) $a $b $c $? >results; kill $!`)
	s.expectFile("results", "0 75 75 0 0")
	s.leave(container, "has its turn")
}

func TestScriptsThatBorrowWithoutNamingAProcessTakeTurnsToo(t *testing.T) {
	s := newScene(t)
	s.write("inner.sh", `id=$(cloudlock acquire --reentrant --wait forever) || exit
		mkdir inside && cloudlock run --id $id sleep 0.3 && rmdir inside || exit
		sleep 600 & cloudlock release --id $id
		echo >$1; until [ -e $2 ]; do sleep 0.05; done; kill $!`)
	container := s.isolate(lockTheRest + `sh inner.sh a b & sh inner.sh b a && wait $! || exit
		sh -c 'cloudlock acquire --reentrant; sleep 600 & echo $! >daemon'
		cloudlock run --reentrant true && kill $(cat daemon)`)
	s.expectFile("status", "0")
	s.leave(container)
}

func TestScriptsThatBorrowAPoolGetASlotEach(t *testing.T) {
	s := newScene(t)
	s.write("inner.sh", `cloudlock acquire --while-pid $$ --reentrant --pool red,blue --json >$1 || exit; exec sleep 600`)
	container := s.isolate(lockTheRest + `
		sh inner.sh a & a=$!; sh inner.sh b & b=$!; until [ -s a ] && [ -s b ]; do sleep 0.05; done
		cloudlock run --reentrant --pool red,blue true; full=$?
		kill $a $b; cloudlock run --reentrant --wait forever true
		echo $(cat a b | grep -ow 'red\|blue' | sort) $full $? >results`)
	s.expectFile("results", "blue red 75 0")
	s.leave(container)
}

func TestAnInnerScriptsChildrenAreTheOutersToo(t *testing.T) {
	s := newScene(t)
	s.write("inner.sh", `cloudlock acquire --while-pid $$ --lock inner >/dev/null || exit; `+hiddenChild)
	// The script's second lock must not wait for the keepers of its first, nor they for it.
	container := s.isolate(lockTheRest + `cloudlock acquire --while-pid $$ --lock second >/dev/null; ` + keepAlive + `sh inner.sh; exit`)
	s.await("hidden")
	s.await("status")
	s.shell("cloudlock unlock --force").expect(0)
	s.awaitSuccessor()
	s.run("--lock=second", "--lock=inner", "--wait=forever", "true").expect(0)
	s.leave(container)
}

func TestAReleaseStopsWhatTheScriptLeftAndNoMore(t *testing.T) {
	s := newScene(t)
	container := s.isolate(`sleep 600 & earlier=$!
		` + lockTheRest + `
		CLOUDLOCK_UNGUARDED=true sleep 600 & daemon=$!
		(` + keepAlive + `(sleep 600 &); sleep 600) & until [ -e alive ]; do sleep 0.05; done
		cloudlock release --strict --id-file id 2>&1 | cat >said
		flock --nonblock alive true && kill $earlier $daemon && cloudlock run true`)
	s.expectFile("status", "0")
	if said := s.read("said"); !strings.Contains(said, "stopped what was still running") {
		t.Errorf("release said %q", said)
	}
	s.leave(container)
}

func TestAReleaseInOneSubshellLeavesAnothersWork(t *testing.T) {
	s := newScene(t)
	container := s.isolate(`
		(until [ -e id ]; do sleep 0.05; done; sh -c 'echo >began; until [ -e released ]; do sleep 0.05; done' && echo >finished) &
		(` + lockTheRest + `until [ -e sibling ] && [ -e began ]; do sleep 0.05; done; cloudlock release --id-file id; echo >released) &
		until [ -e id ]; do sleep 0.05; done
		sh -c 'echo >sibling; until [ -e released ]; do sleep 0.05; done' || exit; wait`)
	s.expectFile("status", "0")
	s.await("finished")
	s.leave(container)
}

func TestWhatAReleaseWouldSpareCannotBorrowTheLock(t *testing.T) {
	s := newScene(t)
	container := s.isolate(`
		(until [ -e held ]; do sleep 0.05; done; cloudlock run --reentrant true; echo $? >earlier) &
		(` + lockTheRest + `cloudlock run --reentrant true; echo $? >held; until [ -e done ]; do sleep 0.05; done; cloudlock release --id-file id) &
		until [ -s held ] && [ -s earlier ]; do sleep 0.05; done
		cloudlock run --reentrant true; beside=$?
		echo >done; cloudlock run --wait forever true; echo $(cat held earlier) $beside $? >results; wait`)
	s.expectFile("results", "0 75 75 0")
	s.leave(container)
}

func TestAWaiterThatItsScriptsLockComesToCoverDoesNotWaitForItself(t *testing.T) {
	s := newScene(t)
	container := s.isolate(`(` + lockTheRest + `echo >held; until [ -s waiting ]; do sleep 0.05; done) &
		until [ -e held ]; do sleep 0.05; done
		cloudlock run --wait forever true 2>waiting`)
	s.expectFile("status", "64")
	s.leave(container)
}

// GitLab's Kubernetes executor signals the shell's children alone, and then runs after_script.
func TestAReleaseFromOutsideStopsTheScriptFirst(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]string{
		"through the renewer":    "",
		"with a stalled renewer": "kill -STOP $(grep -l 'renewer-o[f]' /proc/[0-9]*/cmdline | cut -d/ -f3);",
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newProxiedScene(t) // In a directory, a paused write would block the others.
			s.write("job.sh", `cloudlock acquire --while-pid $$ --grace 0.3s --id-file id >/dev/null; `+keepAlive+hiddenChild+`sleep 600`)
			container := s.isolate(`sh job.sh & until [ -e hidden ]; do sleep 0.05; done; ` + before + `
				cloudlock release --strict --id-file id && cloudlock run flock --nonblock alive true`)
			s.expectFile("status", "0")
			s.leave(container, "stopped what was still running")
		})
	}
}

// These know of the script only through the store. The step renews more often than the script.
func TestNeitherAnotherHostNorAStepFreesTheLockUnderAScript(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]string{
		"a release elsewhere":    "cloudlock release --strict --id $(cat id)",
		"a step that is revoked": "cloudlock run --id $(cat id) --ttl 3s -c 'echo >step; sleep 600' & until [ -e step ]; do sleep 0.05; done; cloudlock unlock --force; wait",
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			container := s.isolate(`mkdir tmp; TMPDIR=tmp cloudlock acquire --while-pid $$ --ttl 15s >id; ` + keepAlive + hiddenChild + `sleep 600`)
			s.await("hidden")
			said := s.shell(end + " && cloudlock run flock --nonblock alive true").expect(0).messages()
			if strings.Contains(said, "nothing will stop") {
				t.Error("unlock does not know that the script is guarded")
			}
			s.leave(container, "revoked")
		})
	}
}

func TestAStoppedScriptsTrapLearnsOfTheLossAndFinishes(t *testing.T) {
	s := newScene(t)
	container := s.isolate(`trap 'cloudlock release --id-file id; echo $? >released; exit' TERM
		cloudlock acquire --while-pid $$ --id-file id --timeout 1s --ttl 1h --grace 1h >/dev/null; sleep 600`)
	s.expectFile("released", "76")
	s.run("--wait=forever", "true").expect(0)
	s.leave(container)
}

func TestAReleaseWaitsForAChildThatCannotBeKilled(t *testing.T) {
	s := newScene(t)
	s.need("setpriv")
	if os.Getuid() != 0 {
		t.Skip("needs root, to have a child of another user")
	}
	// Without the capability, root may not signal another user's process.
	container := s.isolate(`unable="setpriv --bounding-set=-kill cloudlock"
		$unable acquire --while-pid $$ --id-file id --grace 0 ` + shortLease + ` >/dev/null
		setpriv --reuid=65534 sleep 600 & child=$!
		$unable release --id-file id
		cloudlock run --reentrant --wait 8s true; echo $? >meanwhile
		kill $child; cloudlock run --wait forever true`)
	s.expectFile("meanwhile", "75")
	s.expectFile("status", "0")
	s.leave(container, "could not be killed: sleep")
	if strings.Contains(container.messages(), "stopped what") {
		t.Error("release claims a stop that failed")
	}
}

func TestARevokedLockIsKeptForAChildThatCannotBeKilled(t *testing.T) {
	s := newScene(t)
	s.need("setpriv")
	if os.Getuid() != 0 {
		t.Skip("needs root, to have a child of another user")
	}
	s.write("job.sh", `setpriv --bounding-set=-kill cloudlock acquire --while-pid $$ --grace 0 `+shortLease+` >/dev/null
		setpriv --reuid=65534 sh -c 'echo; exec sleep 600' >ready & echo $! >child; wait`)
	container := s.isolate(`sh job.sh & until [ -s ready ] && [ -s child ]; do sleep 0.05; done
		cloudlock unlock --force; unlock=$?
		cloudlock run --wait 7s true; echo $unlock $? >meanwhile
		cloudlock status >&2; kill $(cat child); cloudlock run --wait forever true`)
	s.expectFile("meanwhile", "75 75")
	s.expectFile("status", "0")
	s.leave(container, "sleep (")
}

func TestAQuietReleaseSparesTheScriptsLogger(t *testing.T) {
	s := newScene(t)
	s.need("bash")
	s.write("job.sh", lockTheRest+`exec > >(tee log) 2>&1
		cloudlock release --id-file id >/dev/null 2>&1; echo after`)
	container := s.isolate(`bash job.sh`)
	s.expectFile("status", "0")
	s.expectFile("log", "after")
	s.leave(container)
}

// The Action's main step is a child of GitHub's worker, which starts the post step too.
func TestTheDeathOfAJobsRunnerEndsItsHold(t *testing.T) {
	s := newScene(t)
	s.write("Runner.Worker", `#!/bin/sh
		sh -c 'cloudlock acquire --steps-with=MARK=gate >/dev/null; exit'
		MARK=gate sh -c '`+keepAlive+`echo >ready; sleep 600' &
		until [ -e ready ]; do sleep 0.05; done; kill -9 $$`)
	container := s.isolate(`./Runner.Worker; cloudlock run --wait 20s flock --nonblock alive true`)
	s.expectFile("status", "0")
	s.leave(container)
}

func TestATimeoutStopsTheScript(t *testing.T) {
	s := newScene(t)
	container := s.isolate(`cloudlock acquire --while-pid $$ --timeout 1s --stop-signal HUP --keep >/dev/null; ` + keepAlive + `sleep 600`)
	s.expectFile("status", strconv.Itoa(128+int(syscall.SIGHUP)))
	s.awaitSuccessor()
	if history := s.shell("cloudlock history --json").expect(0).output(); !strings.Contains(history, `"failed"`) {
		t.Error("the history has no failure:", history)
	}
	s.leave(container, "--timeout was reached")
}

func TestAnInteractiveShellAndItsEarlierJobsAreSpared(t *testing.T) {
	s := newScene(t)
	s.need("bash")
	// The namespace's first process stays a script, so that the shell is an ordinary one.
	term := s.onTerminal(s.containerCommand(ownProc, `PS1='`+prompt+`' TERM=dumb bash --norc --noprofile --noediting +o history -i; exit`))
	term.see(prompt)
	term.enter(`sleep 600 & id=$(cloudlock acquire --while-pid $$ ` + shortLease + `)`)
	term.expectStatus("0")
	term.enter(`sh -c '` + keepAlive + `echo >ready; sleep 600'`)
	s.await("ready")
	s.shell("cloudlock unlock --force").expect(0)
	s.awaitSuccessor()
	term.expectStatus("143")
	term.enter(`cloudlock release --id $id`)
	term.expectStatus("76")
	term.enter(`kill -0 %1`)
	term.expectStatus("0")
}

func TestAScriptThatIsAContainersCommandGetsNoFurther(t *testing.T) {
	t.Parallel()
	for name, rest := range map[string]string{
		"to another command":          `echo >ready; sleep 600; touch went-on`,
		"when it catches the signal":  `trap : TERM; echo >ready; while :; do sleep 1; done`,
		"with the shell's own powers": `echo >ready; while :; do read -r line </proc/uptime; done`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			container := s.container(ownProc, lockTheRest+keepAlive+rest)
			s.await("ready")
			s.shell("cloudlock unlock --force").expect(0)
			s.awaitSuccessor()
			if container.wait(); container.ProcessState.Success() || s.exists("went-on") {
				t.Error("the script went on, and ended with", container.ProcessState)
			}
		})
	}
}
