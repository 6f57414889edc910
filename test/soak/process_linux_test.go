package soak

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// A process is a caller that has been started.
type process struct {
	*exec.Cmd
	words     string
	guardFile string
	stderr    bytes.Buffer
	ended     chan struct{}
}

// A result is how a caller ended.
type result struct {
	command  string
	code     int
	ran      bool
	messages string
}

func (r result) outdated() bool { return !r.ran && strings.Contains(r.messages, "is outdated") }

func (r result) toldToUpgrade() bool { return !r.ran && strings.Contains(r.messages, "upgrade") }

func (r result) String() string {
	return fmt.Sprintf("%s\nended with %d; its job ran: %v\n%s", r.command, r.code, r.ran, r.messages)
}

func (n *round) start(c caller, work string, flags ...string) *process {
	program := n.current
	if c.released {
		program = n.released
	}
	p := &process{guardFile: fmt.Sprintf("%s/guard-%d", n.dir, n.files.Add(1)), ended: make(chan struct{})}
	p.Cmd = exec.Command(program, slices.Concat([]string{"run"}, c.lockFlags(n.keep), flags, []string{"--", "sh", "-c", c.job(work), "job", p.guardFile})...)
	p.words = strings.Join(p.Args[:slices.Index(p.Args, "--")], " ")
	if c.script {
		p.Cmd = exec.Command("sh", slices.Concat([]string{"-c", c.selfLocking(work), "script", p.guardFile, program}, c.lockFlags(n.keep), flags)...)
		p.words = "a script with the flags of " + p.words
	}
	p.Dir, p.Env, p.Stderr, p.WaitDelay = n.dir, n.env, &p.stderr, time.Second
	if err := p.Start(); err != nil {
		n.Error(err)
	}
	go func() { _ = p.Wait(); close(p.ended) }() // The result has the status.
	return p
}

func (p *process) wait() result {
	<-p.ended
	_, err := os.Stat(p.guardFile)
	return result{command: p.words, code: p.ProcessState.ExitCode(), ran: err == nil, messages: p.stderr.String()}
}
