//go:build linux

package process

import (
	"errors"
	"os"
	"syscall"
)

// holdAlive begins a job. Every descendant inherits its flock on the file
// "alive", which is therefore free exactly when all of them are dead.
const holdAlive = `exec 9>alive 2>/dev/null; flock 9; `

// escapee starts a grandchild that leaves the session, ignores TERM and keeps
// writing. It writes its PID to "escapee" when it is ready.
const escapee = `(setsid sh -c 'trap "" TERM HUP INT QUIT; echo $$ >escapee; while :; do echo >>beats; sleep 0.1; done' &); `

// jobWithEscapee has an escapee and writes its own PID to "job".
const jobWithEscapee = holdAlive + escapee + `echo $$ >job; sleep 999 & wait`

// idleJob writes its PID to "job" and ends when the file "finish" appears.
const idleJob = `echo $$ >job; ` + untilFinish

const untilFinish = `until [ -e finish ]; do sleep 0.05; done 2>/dev/null`

// A family is the processes of one run.
type family struct{ wrapper, guard, job int }

// awaitJob waits for a job that writes its PID to "job".
func (s *scene) awaitJob() family {
	s.t.Helper()
	job := s.awaitPID("job")
	return family{wrapper: parent(parent(job)), guard: parent(job), job: job}
}

func (s *scene) awaitJobWithEscapee() family {
	s.t.Helper()
	s.await("escapee")
	return s.awaitJob()
}

// successor starts to wait for the lock. It exits 0 only if nothing of a job
// that began with holdAlive is left at the moment when its own job starts.
func (s *scene) successor() *command {
	return s.run("--wait=forever", "--", "flock", "--nonblock", "alive", "true")
}

func (s *scene) treeAlive() bool {
	s.t.Helper()
	// A child forked meanwhile would share the flock that this takes.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	f, err := os.Open(s.path("alive"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func (s *scene) expectTreeDead() {
	s.t.Helper()
	if s.treeAlive() {
		s.t.Error("a process of the job is alive")
	}
}

func (s *scene) awaitTreeDead() {
	s.t.Helper()
	s.eventually("the job's tree to die", func() bool { return !s.treeAlive() })
}

// Root without CAP_KILL is to another user's process as a user is to sudo's.
const powerless, otherUser = "setpriv --bounding-set=-kill ", "setpriv --reuid=65534 "

func (s *scene) needOtherUser() {
	s.t.Helper()
	if os.Getuid() != 0 || s.shell(powerless+otherUser+"true").wait() != 0 {
		s.t.Skip("needs root and setpriv")
	}
}
