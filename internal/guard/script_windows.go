package guard

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// A script is a cmd.exe that the guard has started.
type script struct {
	pid      int
	process  *os.Process
	ended    chan struct{}
	exitCode int
}

// startScript writes the command line itself, as cmd.exe does not undo the usual
// escaping of the last argument.
func (j *job) startScript(args []string, spec Spec, stdin, output *os.File) (*script, error) {
	last := len(args) - 1
	process, err := os.StartProcess(args[0], args, &os.ProcAttr{
		Env: spec.Env, Files: []*os.File{stdin, output, output},
		Sys: &syscall.SysProcAttr{CmdLine: windows.ComposeCommandLine(args[:last]) + ` "` + args[last] + `"`},
	})
	if err != nil {
		return nil, err
	}
	s := &script{pid: process.Pid, process: process, ended: make(chan struct{})}
	go func() {
		state, _ := process.Wait()
		s.exitCode = state.ExitCode()
		close(s.ended)
		j.changed <- struct{}{}
	}()
	return s, nil
}

func (s *script) status() (exitCode int, ended bool) {
	select {
	case <-s.ended:
		return s.exitCode, true
	default:
		return 0, false
	}
}

func (s *script) kill() { _ = s.process.Kill() }
