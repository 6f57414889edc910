// Package supervise runs a job so that none of its processes outlives a
// deadline, and otherwise as if the shell had started it. It knows nothing of
// locks.
//
// This is the wrapper's half of wrapper → guard → job. It passes deadlines and
// signals to the guard, shares the terminal with the job, and kills the job's
// tree itself if the guard fails. See docs/supervision.md.
package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

var (
	// ErrNotFound is what a shell reports with exit status 127.
	ErrNotFound = errors.New("command not found")
	// ErrNotExecutable is what a shell reports with exit status 126.
	ErrNotExecutable = errors.New("cannot execute")
	// ErrTooLate means that the lease was over, or nearly, before the job began.
	ErrTooLate = errors.New("the lease ran out before the job could start")
)

// blockingCalls is how many system calls the wrapper may be waiting in at once:
// for the guard, for a key watch, for a credential helper, to write to stdout and to stderr, for the
// host name of a ping, and two for a store's files or host names.
const blockingCalls = 8

// A Spec says what to run and how to stop it.
type Spec struct {
	Args []string
	// User and Dir are those of the job and its stop command, on Unix. Their zero values
	// mean this process's own.
	User User
	Dir  string
	// StopSignal asks the job to end, and is what a TERM is forwarded as. Zero
	// means TERM.
	StopSignal syscall.Signal
	// Grace is the time from the stop signal to KILL after the timeout, after a
	// forwarded INT or TERM, and for leftovers.
	Grace time.Duration
	// Timeout stops the job after this long, unless it is 0.
	Timeout time.Duration
	// LeaveChildren spares the job's descendants after a normal exit.
	LeaveChildren bool
	// AwaitBackground makes the job last until its background commands have ended,
	// unless LeaveChildren spares them. A process that has left the session is none.
	AwaitBackground bool
	// NoticeEveryStop makes [Supervisor.StopRequest] also know of a Ctrl-C that goes straight
	// to the job, of a signal to every process that reaches this one last, and of one such as
	// HUP soon after which the job ends. That takes one more process on a terminal, and a
	// short wait after an exit status of 0.
	NoticeEveryStop bool
	// StopCommand, unless empty, is a script that runs when the job is asked to stop or
	// is killed. It has the job's environment, and shares the job's grace.
	StopCommand string
	// Stdout and Stderr are the job's, and nil means this process's own. A
	// supervisor takes them over and closes them once the job has started, or
	// when it is closed itself. A pipe's reader thus sees the end when the job's
	// processes have closed theirs.
	Stdout, Stderr *os.File
}

func (s Spec) closeOutput() {
	_ = s.Stdout.Close() // A nil or closed file only returns an error.
	_ = s.Stderr.Close()
}

// A command is a program's file, and the arguments to start it with.
type command struct {
	path string
	args []string
}

// A Lease is the time that a job has.
type Lease interface {
	// Remaining is the time until the job's whole tree must be dead.
	Remaining() time.Duration
	// Grace is the time from the stop signal to KILL when the lease is lost or
	// running out. That signal is sent this long before the deadline.
	Grace() time.Duration
	// Renewed receives after each renewal.
	Renewed() <-chan struct{}
}

// A User is who a job runs as.
type User = guard.User

// A Result says how a job ended.
type Result = guard.Result

// A Reason says why a job was stopped.
type Reason = guard.Reason

// The reasons to stop a job.
const (
	NotStopped = guard.NotStopped
	TimedOut   = guard.TimedOut
	LeaseEnded = guard.LeaseEnded
	GuardDied  = guard.GuardDied
)

// A Supervisor runs one job. It owns the process's signals, so only one may be
// open at a time. Run and Close must not be called concurrently.
type Supervisor struct {
	spec        Spec
	path        string
	signals     *router
	guard       *guardProcess
	stopReaping func()
	// readying is what only the job needs, and so can overlap the store's answer.
	readying  sync.WaitGroup
	closeOnce sync.Once
	// holding is what the guard keeps open, and held has the guard's descriptors for it.
	holding []*os.File
	held    []int

	pid         int // the job's, once it is known
	startedAt   time.Duration
	stopRequest syscall.Signal
}

// Prepare does what can be done before the lock is taken: it resolves the
// command, and installs the handlers of the ending signals. It reserves the
// threads that this process will need, and starts the guard without waiting for it.
func Prepare(spec Spec) (*Supervisor, error) {
	if len(spec.Args) == 0 || spec.Args[0] == "" {
		return nil, fmt.Errorf("%w: the name is empty", ErrNotFound)
	}
	found, err := findCommand(spec.Args)
	if i := strings.IndexAny(spec.Args[0], "= \t\n"); i >= 0 && errors.Is(err, ErrNotFound) {
		// This is an assignment or a whole command line, and the rest may be a secret.
		return nil, fmt.Errorf("%s…: %w", spec.Args[0][:i+1], ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	spec.Args = found.args
	spec.StopSignal = cmp.Or(spec.StopSignal, syscall.SIGTERM)
	s := &Supervisor{spec: spec, path: found.path, signals: newRouter(context.Background())}
	// Under too low a limit on processes this crashes, which must not cost a lease or a period.
	// It precedes the guard, whose threads could leave ours one short later on.
	guard.ReserveThreads(blockingCalls)
	if s.guard, err = startGuard(spec); err != nil {
		s.signals.close()
		return nil, err
	}
	s.stopReaping = ReapStrays()
	s.readying.Go(func() {
		s.signals.catch(forwardOnlySignals) // Until now the runtime has dropped them.
	})
	return s, nil
}

// Context is cancelled, with a *SignalError as its cause, by an ending signal,
// such as TERM, that arrives before the job starts. Later ones go to the job.
func (s *Supervisor) Context() context.Context { return s.signals.ctx }

// StopRequest returns, once Run has returned, the first signal by which this process was
// asked to stop while the job ran, or 0.
func (s *Supervisor) StopRequest() syscall.Signal { return s.stopRequest }

// HoldOpen has the guard keep the files open until the job's tree is dead, so that a
// flock on them lasts as long even if this process is killed. It comes before Run.
func (s *Supervisor) HoldOpen(files []*os.File) error {
	s.holding = files
	return s.replaceGuard()
}

// Interrupted is closed by an ending signal that comes too late for the job, or after
// the one that cancelled the context. That holds after Close too.
func (s *Supervisor) Interrupted() <-chan struct{} { return s.signals.interrupted }

// Close ends and reaps the guard. It may be called more than once. Signals stay
// caught, so that a late one cannot replace the exit status.
func (s *Supervisor) Close() {
	s.closeOnce.Do(func() {
		s.guard.close()
		s.spec.closeOutput()
		s.stopReaping()
		s.signals.cancel(nil)
		s.signals.endJob()
	})
}
