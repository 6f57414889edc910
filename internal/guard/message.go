package guard

import (
	"errors"
	"syscall"
	"time"
)

// A Spec says what to run and how to stop it.
type Spec struct {
	Path          string
	User          User
	Dir           string // empty for the guard's own
	Args, Env     []string
	StopSignal    syscall.Signal // asks the job to end
	Grace         time.Duration
	LeaseGrace    time.Duration
	Timeout       time.Duration
	LeaveChildren bool
	Foreground    bool // give the job the terminal, if the wrapper has it
	// The guard closes these files of its own once the job has inherited them.
	CloseStdout, CloseStderr bool
	// StopCommand holds the arguments of a script to run when the job is asked to end.
	StopCommand []string
	// AwaitBackground makes the job last while any of its processes is in its session.
	AwaitBackground bool
	// Held lists descriptors that the guard has inherited, and keeps from the job.
	Held []int
	// Input is the stdin of a script under RunScript.
	Input string
}

// A User is who a job and its stop command run as, on Unix. The zero User is the guard's own.
type User struct {
	UID int
	// Groups has the primary group first.
	Groups []int
}

// A Reason says why a job was stopped.
type Reason int

const (
	NotStopped Reason = iota // it ended by itself, or of a signal from elsewhere
	TimedOut                 // it ran for longer than its timeout
	LeaseEnded               // the deadline came, or the lease was lost
	GuardDied                // the guard was killed or stopped
)

// A Result says how a job ended.
type Result struct {
	ExitCode    int            // the job's, or 128+N after signal N
	Signal      syscall.Signal // the one that killed the job, or 0
	Stopped     Reason
	Leftovers   []string     // "name (pid)" of descendants stopped after the job ended
	Survivors   []string     // the same for those that could not be killed
	AskedToStop bool         // StopJob or an INT came before the job's end
	Script      ScriptResult // that of the stop command, or of the order RunScript
}

// Killed is the result of a job that was killed without being seen to end.
func Killed(why Reason) Result {
	return Result{ExitCode: 128 + int(syscall.SIGKILL), Signal: syscall.SIGKILL, Stopped: why}
}

// An OrderKind says what the wrapper wants.
type OrderKind int

const (
	Start       OrderKind = iota // run Spec until Deadline
	Extend                       // move the deadline to Deadline
	Revoke                       // the lease is lost
	StopJob                      // send the stop signal to the job's process group, and start the grace
	SignalJob                    // send Signal to the job's first process
	SignalGroup                  // send Signal to the job's process group
	RunScript                    // instead of a job, run Spec as a script for at most its Timeout
)

// An Order is a message from the wrapper to the guard.
type Order struct {
	Kind     OrderKind
	Deadline time.Duration // on the boottime clock
	Signal   syscall.Signal
	Spec     Spec
}

// A ReportKind says what happened in the guard.
type ReportKind int

const (
	Ready       ReportKind = iota // the guard waits for Start
	SetupFailed                   // it cannot guard anything, because of Errno
	TooLate                       // the deadline was too near to start
	ExecFailed                    // the job did not start, because of Errno
	Started                       // the job runs as PID
	Suspended                     // Signal has stopped the job
	Exited                        // the job ended with Result; descendants remain
	Done                          // the tree is dealt with, and Result is complete
	Surviving                     // after Done, the Survivors of Result are now these, and at last none
)

// A Report is a message from the guard to the wrapper.
type Report struct {
	Kind   ReportKind
	PID    int
	Signal syscall.Signal
	Errno  syscall.Errno
	Result Result
}

func (o *Order) fields(c *codec) {
	number(c, &o.Kind)
	number(c, &o.Deadline)
	number(c, &o.Signal)
	c.text(&o.Spec.Path)
	c.list(&o.Spec.Args)
	c.list(&o.Spec.Env)
	number(c, &o.Spec.StopSignal)
	number(c, &o.Spec.Grace)
	number(c, &o.Spec.LeaseGrace)
	number(c, &o.Spec.Timeout)
	c.flag(&o.Spec.LeaveChildren)
	c.flag(&o.Spec.Foreground)
	c.flag(&o.Spec.CloseStdout)
	c.flag(&o.Spec.CloseStderr)
	c.list(&o.Spec.StopCommand)
	c.flag(&o.Spec.AwaitBackground)
	list(c, &o.Spec.Held, number)
	c.text(&o.Spec.Input)
	number(c, &o.Spec.User.UID)
	list(c, &o.Spec.User.Groups, number)
	c.text(&o.Spec.Dir)
}

func (r *Report) fields(c *codec) {
	number(c, &r.Kind)
	number(c, &r.PID)
	number(c, &r.Signal)
	number(c, &r.Errno)
	number(c, &r.Result.ExitCode)
	number(c, &r.Result.Signal)
	number(c, &r.Result.Stopped)
	c.list(&r.Result.Leftovers)
	c.list(&r.Result.Survivors)
	c.flag(&r.Result.AskedToStop)
	number(c, &r.Result.Script.End)
	number(c, &r.Result.Script.ExitCode)
	number(c, &r.Result.Script.Errno)
	c.text(&r.Result.Script.Output)
}

func errnoOf(err error) syscall.Errno {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return syscall.EINVAL
}
