//go:build unix

package supervise

import (
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// stopTime is how long the wrapper waits to be stopped by its own signal. The
// kernel drops that signal where no shell could undo it.
const stopTime = 250 * time.Millisecond

// orphanedAfter is how many dropped stops show that there is no such shell.
const orphanedAfter = 4

// A jobControl makes the wrapper's process group and the job's look like one to
// the shell and the terminal. Only one of them can have the terminal, so it
// goes to whichever last tried to use it; and they stop and continue together.
type jobControl struct {
	terminal *guard.Terminal // nil without one, and then there is little to do
	// signalJob has the guard signal the job's group, since only the job's parent
	// knows that the group's number is still the job's.
	signalJob func(syscall.Signal)
	signals   chan os.Signal
	caught    []syscall.Signal
	keys      *keyWatch // nil unless a Ctrl-C that the job catches has to be known

	group, job int  // the two process groups
	jobsTurn   bool // the job gets the terminal whenever we are in the foreground
	suspending bool // the wrapper was told to stop, and waits for the job to
	// droppedStops counts the times in a row that the wrapper failed to stop.
	droppedStops int
}

func newJobControl(signalJob func(syscall.Signal)) *jobControl {
	c := &jobControl{terminal: guard.OpenTerminal(), signalJob: signalJob, group: syscall.Getpgrp()}
	if c.terminal != nil {
		c.signals = make(chan os.Signal, signalBacklog)
		c.caught = slices.DeleteFunc([]syscall.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT}, isIgnored)
		c.listen()
	}
	return c
}

func (c *jobControl) listen() {
	for _, sig := range c.caught {
		signal.Notify(c.signals, sig)
	}
}

// startsInForeground reports whether the job gets the terminal before it asks.
// It does when the wrapper is alone in its group. A calling script would miss
// Ctrl-C, and a pager would be stopped. It also does where it could not ask:
// inside $(...) a shell ignores TTIN, and the job's read would simply fail.
func (c *jobControl) startsInForeground() bool {
	alone := c.group == os.Getpid() && !isPipe(os.Stdout) && !isPipe(os.Stderr)
	c.jobsTurn = c.terminal != nil && (alone || !slices.Contains(c.caught, syscall.SIGTTIN))
	return c.jobsTurn
}

func isPipe(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

func (c *jobControl) jobStarted(pid int, watchCtrlC bool) {
	c.job = pid
	if watchCtrlC && c.terminal != nil && !isIgnored(syscall.SIGINT) {
		c.keys = watchKeys(pid)
	}
}

// sawCtrlC ends the watch for it.
func (c *jobControl) sawCtrlC() bool {
	defer func() { c.keys = nil }()
	return c.keys.end()
}

// isForGroup reports whether a signal is forwarded to the job's whole group, as
// those that a terminal sends are. Any other may be a request to reload or report,
// which would kill the job's children, so it goes to the job alone.
func (c *jobControl) isForGroup(sig syscall.Signal) bool {
	if sig == syscall.SIGHUP {
		return c.terminal != nil
	}
	return sig == syscall.SIGINT || sig == syscall.SIGQUIT || sig == syscall.SIGWINCH
}

func (c *jobControl) jobSuspended(by syscall.Signal) {
	switch {
	case c.terminal == nil:
	case c.suspending: // The rest of our group has had its own signal.
		c.suspend(os.Getpid(), syscall.SIGTSTP)
	case by == syscall.SIGTTIN || by == syscall.SIGTTOU:
		c.jobWantsTerminal(by)
	case c.jobHasTerminal(): // Ctrl-Z, which our group did not see
		c.suspend(ownGroup, syscall.SIGTSTP)
	default: // Whoever stopped the job will continue it.
	}
}

func (c *jobControl) jobWantsTerminal(stoppedBy syscall.Signal) {
	c.jobsTurn = true
	if c.inForeground() || c.jobHasTerminal() {
		c.resume()
		return
	}
	// If no shell will ever give it the terminal, the kernel would hang up on the
	// job. TERM is for one that ignores that.
	if c.droppedStops == orphanedAfter {
		c.signalJob(syscall.SIGHUP)
	} else if c.droppedStops > orphanedAfter {
		c.signalJob(syscall.SIGTERM)
	}
	c.suspend(ownGroup, stoppedBy)
}

func (c *jobControl) wrapperSignalled(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGCONT:
		c.droppedStops = 0
		c.resume()
	case sig != syscall.SIGTSTP && (c.inForeground() || c.jobHasTerminal()):
		// A pager in our group was stopped for using the terminal.
		c.reclaim()
		c.jobsTurn = false
		_ = syscall.Kill(ownGroup, syscall.SIGCONT)
	default:
		c.suspending = true
		c.signalJob(syscall.SIGTSTP)
	}
}

// ownGroup stands for the caller's process group in kill.
const ownGroup = 0

// suspend stops the wrapper, so that the shell sees its job stop, and resumes the
// job when it is continued. Nothing renews the lease meanwhile.
func (c *jobControl) suspend(target int, sig syscall.Signal) {
	defer c.resume()
	if !slices.Contains(c.caught, sig) {
		return
	}
	c.reclaim()
	restoreDefault(sig)
	defer c.listen()
	_ = syscall.Kill(target, sig)
	timeout := time.After(stopTime)
	for {
		select {
		case got := <-c.signals:
			if got == syscall.SIGCONT {
				c.droppedStops = 0
				return
			}
		case <-timeout:
			c.droppedStops++
			return
		}
	}
}

func (c *jobControl) resume() {
	c.suspending = false
	if c.jobsTurn && c.job != 0 && c.inForeground() {
		c.give(c.job)
	}
	c.signalJob(syscall.SIGCONT)
}

func (c *jobControl) inForeground() bool { return c.terminal.Foreground() == c.group }

// jobHasTerminal also holds when a group that the job made has died with it.
func (c *jobControl) jobHasTerminal() bool {
	holder := c.terminal.Foreground()
	return holder > 0 && (holder == c.job || c.jobsTurn && errors.Is(syscall.Kill(-holder, 0), syscall.ESRCH))
}

func (c *jobControl) reclaim() {
	if c.jobHasTerminal() {
		c.give(c.group)
	}
}

func (c *jobControl) give(group int) {
	c.terminal.Give(group)
	c.listen()
}

// shareKeyboardSignal passes on a Ctrl-C or Ctrl-\ that killed the job while it
// had the terminal, and that a calling script has therefore missed. The wrapper's
// own copy arrives on echo and is dropped.
func (c *jobControl) shareKeyboardSignal(killedBy syscall.Signal, echo <-chan syscall.Signal) {
	fromKeyboard := killedBy == syscall.SIGINT || killedBy == syscall.SIGQUIT
	if c.terminal == nil || !fromKeyboard || !c.jobHasTerminal() || isIgnored(killedBy) {
		return
	}
	c.reclaim()
	if syscall.Kill(ownGroup, killedBy) == nil {
		select {
		case <-echo:
		case <-time.After(time.Second):
		}
	}
}

func (c *jobControl) close() {
	if c.terminal == nil {
		return
	}
	c.reclaim()
	for _, sig := range c.caught {
		restoreDefault(sig)
	}
	c.terminal.Close()
}
