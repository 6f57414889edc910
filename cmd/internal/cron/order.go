package cron

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/crontab"
)

// FiringCommand is the hidden command that calls [Fire].
const FiringCommand = "cron-firing"

// An order is all that a firing's process is told. It goes through that process's stdin,
// since ps would show a hook or a ping's URL in its arguments. The end of that stdin means
// that no job may start any more, and so the copy's death says that too.
type order struct {
	// Crontab is the absolute path of the file that has the job.
	Crontab string
	Name    string
	// Words are flags of run.
	Words            []string
	Command, User    string
	Variables        crontab.Variables
	MailOnlyFailures bool
	// At is the firing.
	At time.Time
}

func (j Job) order() order {
	return order{
		Crontab: j.crontab, Name: j.Name, Words: j.words,
		Command: j.Command, User: j.User, Variables: j.Variables, MailOnlyFailures: j.MailOnlyFailures,
	}
}

func (o order) fingerprint() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", o))
	return string(sum[:])
}

// runProcess returns when the firing's process has ended. The end of ctx ends its wait
// for the lock, and that of jobCtx stops its job. An error means that the process could not
// do its work: it reports the job's result itself, so that the job outlasts this copy.
func (o order) runProcess(ctx, jobCtx context.Context, claimed func()) error {
	image, err := runningImage()
	if _, missing := os.Stat(image); err != nil || missing != nil {
		image = os.Args[0]
	}
	process := exec.CommandContext(jobCtx, image, FiringCommand, o.Name)
	process.Args[0], process.Stdout, process.Stderr, process.SysProcAttr = os.Args[0], os.Stdout, os.Stderr, awayFromTerminal()
	process.Cancel = func() error {
		if process.Process.Signal(syscall.SIGTERM) != nil {
			return process.Process.Kill() // Windows has no TERM, and there the guard ends the job.
		}
		return nil
	}
	stdin, err := process.StdinPipe()
	if err != nil {
		return err
	}
	if err := startHearingOfClaim(process, claimed); err != nil {
		return err
	}
	_ = gob.NewEncoder(stdin).Encode(o) // Wait tells of a process that did not take it.
	defer context.AfterFunc(ctx, func() { _ = stdin.Close() })()
	return process.Wait()
}

// receiveOrder returns the order, and calls withdrawn when no job may start for it any more.
func receiveOrder(withdrawn func()) (o order, err error) {
	pipe, err := takeStdin()
	if err != nil {
		return o, err
	}
	if err := gob.NewDecoder(pipe).Decode(&o); err != nil {
		return o, fmt.Errorf("%s is only for cloudlock cron to call: %w", FiringCommand, err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, pipe)
		withdrawn()
	}()
	return o, nil
}
