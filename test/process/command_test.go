//go:build linux

package process

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// A command is a process of a scene. It starts in a session of its own, away
// from the terminal that the tests may have.
type command struct {
	*exec.Cmd
	s              *scene
	stdout, stderr *os.File
	done           chan struct{}
}

func (s *scene) command(name string, args ...string) *command {
	c := &command{Cmd: exec.Command(name, args...), s: s, stdout: s.tempFile(), stderr: s.tempFile(), done: make(chan struct{})}
	c.Dir, c.Env, c.Stdout, c.Stderr = s.dir, slices.Clone(s.env), c.stdout, c.stderr
	c.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return c
}

func (s *scene) tempFile() *os.File {
	f, err := os.CreateTemp(s.dir, "output")
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = f.Close() })
	return f
}

// wrapper prepares "cloudlock run".
func (s *scene) wrapper(args ...string) *command {
	return s.command(testenv.RaceBinary(s.t), append([]string{"run"}, args...)...)
}

// run starts "cloudlock run".
func (s *scene) run(args ...string) *command { return s.wrapper(args...).start() }

// shell starts a script, which finds cloudlock in its PATH.
func (s *scene) shell(script string) *command { return s.command("sh", "-c", script).start() }

func (c *command) start() *command {
	c.s.t.Helper()
	if err := c.tryStart(); err != nil {
		c.s.t.Fatal(err)
	}
	return c
}

func (c *command) tryStart() error {
	if err := c.Start(); err != nil {
		return err
	}
	go func() {
		defer close(c.done)
		_ = c.Wait()
	}()
	c.s.t.Cleanup(func() {
		if c.s.t.Failed() {
			c.s.t.Logf("%q wrote:\n%.2000s%.2000s", c.Args[1:], c.output(), c.messages())
		}
	})
	return nil
}

func (c *command) pid() int { return c.Process.Pid }

func (c *command) signal(sig syscall.Signal) {
	c.s.t.Helper()
	if err := c.Process.Signal(sig); err != nil {
		c.s.t.Fatalf("sending %v: %v", sig, err)
	}
}

func (c *command) wait() syscall.WaitStatus {
	c.s.t.Helper()
	select {
	case <-c.done:
	case <-time.After(patience):
		c.s.t.Fatalf("%q did not end", c.Args[1:])
	}
	return c.ProcessState.Sys().(syscall.WaitStatus)
}

// expect waits for the status that a shell would show, and for words on stderr.
func (c *command) expect(want int, words ...string) *command {
	c.s.t.Helper()
	status := c.wait()
	got := status.ExitStatus()
	if status.Signaled() {
		got = 128 + int(status.Signal())
	}
	if got != want {
		c.s.t.Fatalf("%q ended with %d, want %d", c.Args[1:], got, want)
	}
	for _, word := range words {
		if !strings.Contains(c.messages(), word) {
			c.s.t.Errorf("stderr does not say %q", word)
		}
	}
	return c
}

func (c *command) expectSilence() {
	c.s.t.Helper()
	if c.messages() != "" {
		c.s.t.Error("stderr is not empty")
	}
}

// awaitWaiting returns once the wrapper has said that it waits for the lock.
func (c *command) awaitWaiting() *command {
	c.s.t.Helper()
	c.s.eventually("the wait to begin", func() bool { return strings.Contains(c.messages(), "waiting") })
	return c
}

func (c *command) output() string   { return contentOf(c.stdout) }
func (c *command) messages() string { return contentOf(c.stderr) }

func contentOf(f *os.File) string {
	content, _ := os.ReadFile(f.Name())
	return string(content)
}
