//go:build linux

package process

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const ownProc = "mount -t proc proc /proc"

// procs are the states that /proc may be in, with the command that makes each.
var procs = map[string]string{
	"own proc":   ownProc,
	"outer proc": ":",
	"no proc":    "mount -t tmpfs none /proc",
}

// container starts a script as PID 1 of a new PID namespace, after setup.
func (s *scene) container(setup, script string) *command {
	s.t.Helper()
	return s.containerCommand(setup, script).start()
}

func (s *scene) containerCommand(setup, script string) *command {
	s.t.Helper()
	isolated := func(script string) *command {
		c := s.command("sh", "-c", script)
		c.SysProcAttr.Cloneflags, c.SysProcAttr.Unshareflags = syscall.CLONE_NEWPID, syscall.CLONE_NEWNS
		if uid := os.Getuid(); uid != 0 {
			c.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
			c.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: uid, Size: 1}}
			c.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
		}
		return c
	}
	trial := isolated(setup)
	if err := trial.tryStart(); err != nil || trial.wait() != 0 {
		s.t.Skipf("this user may not make a PID namespace: %v %s", err, trial.messages())
	}
	return isolated(setup + "; " + script)
}

// childrenOf lists a process's children, zombies too, by their PIDs out here.
func childrenOf(pid int) (children []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if child, err := strconv.Atoi(entry.Name()); err == nil && parent(child) == pid {
			children = append(children, child)
		}
	}
	return children
}

func (s *scene) find(name string) int {
	s.t.Helper()
	for _, pid := range s.processes() {
		if status(pid, "Name") == name {
			return pid
		}
	}
	s.t.Fatalf("no process is named %s", name)
	return 0
}

func TestAsInitOrphansAreReapedAndTermWorks(t *testing.T) {
	s := newScene(t)
	s.write("job.sh", `for i in $(seq 100); do (true &); done; trap 'exit 42' TERM; echo >orphaned; `+untilFinish)
	// Children that precede the exec fall to the wrapper and not to the guard.
	init := s.container(ownProc, `for i in $(seq 20); do (sleep 0.5 &); done; exec cloudlock run ./job.sh`)
	s.await("orphaned")
	guard := s.find("lock-guard")
	s.eventually("every orphan to be reaped", func() bool {
		return len(childrenOf(init.pid())) == 1 && len(childrenOf(guard)) == 1
	})
	init.signal(syscall.SIGTERM)
	init.expect(42)
	s.expectReleased()
}

func TestAsInitIntEndsWithItsStatus(t *testing.T) {
	s := newScene(t)
	init := s.container(ownProc, `exec cloudlock run -c 'kill -INT $$'`)
	init.expect(130)
	s.expectReleased()
}

func TestAsInitTermEndsAWait(t *testing.T) {
	s := newScene(t)
	holder := s.run("-c", idleJob)
	s.t.Cleanup(func() { s.write("finish", ""); holder.wait() })
	s.awaitJob()
	init := s.container(ownProc, "exec cloudlock run --wait=forever true").awaitWaiting()
	init.signal(syscall.SIGTERM)
	init.expect(143)
}

// A shell stays PID 1, since the end of that process would kill everything.
func TestTreeDiesWhateverProcShows(t *testing.T) {
	t.Parallel()
	for name, setup := range procs {
		for victim, want := range map[string]string{"job": "137", "guard": "76"} {
			t.Run(name+", "+victim+" killed", func(t *testing.T) {
				s := newScene(t)
				s.write("job.sh", holdAlive+escapee+`until [ -s escapee ]; do sleep 0.01; done; job=$$ guard=$PPID; kill -KILL $`+victim+"; sleep 999")
				c := s.container(setup, `cloudlock run --grace=200ms ./job.sh; echo $? >status; flock --nonblock alive true`).expect(0)
				s.expectFile("status", want)
				s.expectReleased()
				if victim == "job" && !strings.Contains(c.messages(), "("+s.await("escapee")+")") {
					t.Error("the warning does not name the leftover by its PID in the namespace")
				}
			})
		}
	}
}

// lastPID is a command that picks the PID after which the next is given out.
// It needs pidControl, which works whatever /proc itself shows.
func lastPID(pid string) string { return "echo " + pid + " >proc/sys/kernel/ns_last_pid" }

const pidControl = "mkdir -p proc && mount -t proc proc proc"

// PIDs wrap around, so they say nothing of age. Here a child that the wrapper
// inherited has the highest, and the job's escapee the lowest.
func TestTreeDiesWithItsGuardAfterPIDsHaveWrapped(t *testing.T) {
	t.Parallel()
	for name, setup := range procs {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.write("wrapper.sh", lastPID("25000")+"; sleep 999 & "+lastPID("20000")+"; exec cloudlock run ./job.sh")
			s.write("job.sh", "#!/bin/sh\n"+lastPID("100")+"; "+holdAlive+escapee+`until [ -s escapee ]; do sleep 0.01; done; kill -KILL $PPID; sleep 999`)
			s.container(pidControl+" && "+lastPID("10000")+" && "+setup,
				`./wrapper.sh; echo $? >status; flock --nonblock alive true`).expect(0)
			s.expectFile("status", "76")
		})
	}
}

// Without /proc, a process whose PID has wrapped takes seconds to find.
func TestSlowSearchMissesNothing(t *testing.T) {
	t.Parallel()
	for name, escapees := range map[string]string{
		"ten generations": `setsid ./chain.sh 10 & until [ -e ready ]; do sleep 0.01; done`,
		// The search passes the child while its parent lives, and reaches the
		// parent only after that has been dead for a second.
		"a parent that exits meanwhile": `mkfifo exit; setsid sh -c '` + lastPID("21000") +
			`; sleep 999 & read now <exit; exec sleep 0.07' & echo >exit`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.write("chain.sh", "#!/bin/sh\n"+`if [ $1 = 0 ]; then echo >ready; sleep 999; else ./chain.sh $(($1 - 1)); fi; exit`)
			s.write("job.sh", "#!/bin/sh\n"+holdAlive+lastPID("100")+"; "+escapees+"; kill -KILL $PPID; sleep 999")
			s.container(pidControl+" && "+lastPID("20000")+" && "+procs["no proc"],
				`cloudlock run ./job.sh; echo $? >status; flock --nonblock alive true`).expect(0)
			s.expectFile("status", "76")
			s.expectReleased()
		})
	}
}

// The search for a process that keeps forking looks just above the job's PIDs.
func TestInheritedChildIsSparedAfterPIDsHaveWrapped(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"own proc", "outer proc"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.write("wrapper.sh", "mkfifo finish; "+lastPID("5200")+`; setsid sh -c 'echo >ready; read now <finish; echo alive >spared' &
				until [ -e ready ]; do sleep 0.01; done; `+lastPID("5000")+"; exec cloudlock run ./job.sh")
			s.write("job.sh", "#!/bin/sh\nkill -KILL $PPID; sleep 999")
			s.container(pidControl+" && "+procs[name], `./wrapper.sh; echo $? >status
				timeout 20 sh -c 'echo >finish; until [ -s spared ]; do sleep 0.01; done'`).expect(0)
			s.expectFile("status", "76")
		})
	}
}
