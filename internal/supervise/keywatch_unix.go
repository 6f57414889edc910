//go:build unix

package supervise

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// keyWatchName is the argv[0] of a key watch, which is the importing program executed again.
// Its argument is the group.
const keyWatchName = "ctrl-c-watch"

func init() {
	if len(os.Args) != 2 || os.Args[0] != keyWatchName {
		return
	}
	// What else the job's group gets, as from "kill 0" or Ctrl-Z, must not end the watch.
	signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	// With no handler, the kernel settles this process's fate before the job can react.
	restoreDefault(syscall.SIGINT)
	// It joins only now, since a stop of that group before the exec would stall the wrapper.
	if group, err := strconv.Atoi(os.Args[1]); err == nil && syscall.Setpgid(0, group) == nil {
		_ = os.WriteFile("/proc/self/comm", []byte(keyWatchName), 0) // ps would show "exe".
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
	syscall.Exit(0)
}

// A keyWatch is a process in the job's group that dies of Ctrl-C. While the job has the
// terminal, nothing outside that group can tell that the key was pressed.
type keyWatch struct {
	process *os.Process
	// input is kept open, as its end tells the process that the wrapper has gone.
	input io.Closer
	// interrupted receives whether INT ended the process.
	interrupted chan bool
}

// watchKeys returns nil if it cannot, as at the limit on processes.
func watchKeys(group int) *keyWatch {
	program, err := guard.RunningImage()
	if err != nil {
		return nil
	}
	cmd := &exec.Cmd{Path: program, Args: []string{keyWatchName, strconv.Itoa(group)}, Env: guard.Environment(), SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	w := &keyWatch{cmd.Process, input, make(chan bool, 1)}
	// The wait begins now, or a dead watch would be reaped as a stray.
	go func() {
		state, err := cmd.Process.Wait()
		w.interrupted <- err == nil && state.Sys().(syscall.WaitStatus).Signal() == syscall.SIGINT
	}()
	return w
}

// end reports whether the job's group has had an INT.
func (w *keyWatch) end() bool {
	if w == nil {
		return false
	}
	_ = w.process.Kill() // It may have ended by itself.
	_ = w.input.Close()
	return <-w.interrupted
}
