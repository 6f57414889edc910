//go:build unix

package recipes

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// patience only bounds a test that has already gone wrong.
const patience = 45 * time.Second

// A process is a command that was started in a scene.
type process struct {
	s    *scene
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// shell starts a script in the way that CI systems do.
func (s *scene) shell(script string, env ...string) *process {
	s.t.Helper()
	// The last line keeps bash from replacing itself with the script's last command.
	return s.start([]string{"bash", "-e", "-o", "pipefail", "-c", script + "\nexit"}, env...)
}

func (s *scene) start(argv []string, env ...string) *process {
	s.t.Helper()
	log, err := os.CreateTemp(s.root, "output")
	check(s.t, err)
	defer func() { _ = log.Close() }()

	program := argv[0]
	if !filepath.IsAbs(program) {
		program = s.path("bin", program)
	}
	cmd := exec.Command(program, argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.path("work"), slices.Concat(s.env, env), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(s.t, cmd.Start())

	p := &process{s: s, cmd: cmd, log: filepath.Base(log.Name()), done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	s.t.Cleanup(func() {
		if !p.ended() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			<-p.done
		}
	})
	return p
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) output() string { return p.s.read(p.log) }

// status waits for the end, and returns the exit status as a shell reports it.
func (p *process) status() int {
	p.s.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.s.t.Fatalf("%q does not end:\n%s", p.cmd.Args, p.output())
	}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// exits requires the exit status, and returns the output.
func (p *process) exits(want int) string {
	p.s.t.Helper()
	if got := p.status(); got != want {
		p.s.t.Fatalf("%q exited %d, want %d:\n%s", p.cmd.Args, got, want, p.output())
	}
	return p.output()
}

// signal reaches this one process, and not its group.
func (p *process) signal(sig syscall.Signal) *process {
	p.s.t.Helper()
	check(p.s.t, p.cmd.Process.Signal(sig))
	return p
}

func (p *process) until(what string, happened func() bool) *process {
	p.s.t.Helper()
	for limit := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if (p.ended() || time.Now().After(limit)) && !happened() {
			p.s.t.Fatalf("%q never came to %s:\n%s", p.cmd.Args, what, p.output())
		}
	}
	return p
}

// untilRan returns once n jobs have started in the scene.
func (p *process) untilRan(n int) *process {
	p.s.t.Helper()
	return p.until("start its job", func() bool { return len(p.s.ran()) >= n })
}

func (p *process) untilWaiting() *process {
	p.s.t.Helper()
	return p.until("wait for the lock", func() bool { return strings.Contains(p.output(), "waiting") })
}
