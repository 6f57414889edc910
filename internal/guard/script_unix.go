//go:build unix

package guard

import (
	"os"
	"syscall"
)

// A script is a child of the guard that leads a session, and so has no terminal.
type script struct {
	pid      int
	ended    bool
	exitCode int
}

func (j *job) startScript(args []string, spec Spec, stdin, output *os.File) (*script, error) {
	pid, err := syscall.ForkExec(args[0], args, &syscall.ProcAttr{
		Dir: spec.Dir, Env: spec.Env, Files: []uintptr{stdin.Fd(), output.Fd(), output.Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true, Credential: spec.User.credential()},
	})
	if err != nil {
		return nil, err
	}
	j.script = &script{pid: pid}
	return j.script, nil
}

func (s *script) note(status syscall.WaitStatus) {
	switch {
	case status.Exited():
		s.ended, s.exitCode = true, status.ExitStatus()
	case status.Signaled():
		s.ended, s.exitCode = true, 128+int(status.Signal())
	}
}

// status is as fresh as the job's last poll.
func (s *script) status() (exitCode int, ended bool) { return s.exitCode, s.ended }

// kill is for a script that has not been reaped, and so keeps its group's number taken.
func (s *script) kill() { _ = syscall.Kill(-s.pid, syscall.SIGKILL) }
