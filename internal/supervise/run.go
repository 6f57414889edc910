package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

const (
	// guardAttempts is how many guards may die before they have started the job.
	guardAttempts = 3
	// allowedGuardDelay is how late the guard may be after a lost lease before the
	// wrapper takes over. It has none at the deadline.
	allowedGuardDelay = time.Second
	// signalSpread is how long a signal to every process may take from the job to the wrapper.
	signalSpread = 100 * time.Millisecond
)

var errGuardGone = errors.New("the guard process died before it could start the job")

// Run starts the job with env as its whole environment, and returns when the
// job's tree is dead. Closing lost stops the job with the lease's grace.
//
// An error means that the job never started. It is a *SignalError, wraps
// ErrTooLate, ErrNotFound or ErrNotExecutable, or says why there is no guard or no
// process for the job.
func (s *Supervisor) Run(env []string, lease Lease, lost <-chan struct{}) (Result, error) {
	r := &run{Supervisor: s, lease: lease, env: env, lost: lost, alarm: boottime.NewAlarm(), forwarded: map[syscall.Signal]bool{}}
	r.control = newJobControl(r.signalGroup)
	defer r.alarm.Close()
	defer r.endJob()
	defer r.control.close()

	err := r.start()
	for attempt := 1; errors.Is(err, errGuardGone) && attempt < guardAttempts; attempt++ {
		if err = s.replaceGuard(); err == nil {
			err = r.start()
		}
	}
	if err != nil {
		return Result{}, err
	}
	r.follow()
	r.noteEnd()
	if r.err != nil {
		return Result{}, r.err
	}
	r.awaitLateSignal()
	if r.result.Stopped == NotStopped && !r.forwarded[r.result.Signal] {
		r.control.shareKeyboardSignal(r.result.Signal, s.signals.forJob)
	}
	return r.result, nil
}

func (s *Supervisor) replaceGuard() error {
	fresh, held, err := startGuardHolding(s.spec, s.holding)
	if err != nil {
		return err
	}
	s.guard.close()
	s.guard, s.held = fresh, held
	return nil
}

// A run is the wrapper's view of a job. Its instants are on the boottime clock.
type run struct {
	*Supervisor
	env     []string
	lease   Lease
	lost    <-chan struct{}
	control *jobControl
	// forwarded holds the signals that the job got from the wrapper.
	forwarded map[syscall.Signal]bool

	alarm      *boottime.Alarm
	takeOverAt time.Duration // when the guard should have killed the tree
	guardStuck bool          // it has stopped taking orders

	// ctrlC is set if the job has had one straight from the terminal.
	ctrlC bool
	// doubtUntil, unless zero, is when a signal to the wrapper stops explaining the job's end.
	doubtUntil time.Duration
	// ambiguous is the last signal that stops some programs and reloads others, such as HUP.
	// It was a request to stop if the job has ended within the grace.
	ambiguous   syscall.Signal
	ambiguousAt time.Duration

	exited bool // result holds the job's status
	done   bool
	result Result
	err    error
}

// deadline reads the clock first, so that a pause between the two readings
// makes the deadline earlier and never later.
func (r *run) deadline() time.Duration {
	now := boottime.Now()
	return boottime.After(now, r.lease.Remaining())
}

func (r *run) setTakeOver(at time.Duration) {
	r.takeOverAt = at
	r.alarm.Set(at)
}

// start orders the guard to start the job. After an error it has not.
func (r *run) start() error {
	r.readying.Wait()
	if err := r.awaitGuard(); err != nil {
		return err
	}
	if err := r.guard.adoptOrphans(); err != nil {
		return setupError(err)
	}
	select {
	case <-r.lost:
		return ErrTooLate
	default:
	}
	if err := r.signals.beginJob(); err != nil {
		return err
	}
	r.startedAt = boottime.Now()
	r.setTakeOver(r.deadline())
	order := guard.Order{Kind: guard.Start, Deadline: r.takeOverAt, Spec: guard.Spec{
		Path: r.path, Args: r.spec.Args, Env: r.env, StopSignal: r.spec.StopSignal,
		Grace: r.spec.Grace, LeaseGrace: r.lease.Grace(), Timeout: r.spec.Timeout,
		LeaveChildren: r.spec.LeaveChildren, Foreground: r.control.startsInForeground(),
		CloseStdout: r.spec.Stdout != nil, CloseStderr: r.spec.Stderr != nil,
		AwaitBackground: r.spec.AwaitBackground, Held: r.held, User: r.spec.User, Dir: r.spec.Dir,
	}}
	if r.spec.StopCommand != "" {
		order.Spec.StopCommand = systemShell(r.spec.StopCommand)
	}
	if r.guard.order(order) != nil {
		return errGuardGone
	}
	return nil
}

func (r *run) awaitGuard() error {
	select {
	case report, ok := <-r.guard.reports:
		if !ok {
			return errGuardGone
		}
		if report.Kind == guard.SetupFailed {
			return setupError(report.Errno)
		}
		return nil
	case <-r.Context().Done():
		return context.Cause(r.Context())
	case <-r.lost:
		return ErrTooLate
	case <-time.After(r.lease.Remaining()):
		return ErrTooLate
	}
}

// follow relays between the lease, the signals and the guard until the job's
// tree is dead.
func (r *run) follow() {
	renewed, lost := r.lease.Renewed(), r.lost
	for !r.done {
		if r.guardStuck {
			r.takeOver(GuardDied)
			return
		}
		select {
		case report, ok := <-r.guard.reports:
			switch {
			case !ok:
				r.takeOver(GuardDied)
			case report.Kind == guard.Suspended:
				r.control.jobSuspended(report.Signal)
			default:
				r.note(report)
			}
		case <-renewed:
			r.extend()
		case <-lost:
			renewed, lost = nil, nil
			r.setTakeOver(min(r.takeOverAt, boottime.After(boottime.Now(), r.lease.Grace())+allowedGuardDelay))
			r.order(guard.Order{Kind: guard.Revoke})
		case <-r.alarm.C:
			if boottime.Now() >= r.takeOverAt {
				r.takeOver(LeaseEnded)
			}
		case sig := <-r.signals.forJob:
			r.forward(sig)
		case sig := <-r.control.signals:
			r.control.wrapperSignalled(sig.(syscall.Signal))
		}
	}
}

// order passes an order on while the job runs. Any error but a timeout means that the
// guard has gone, which the end of its reports shows.
func (r *run) order(o guard.Order) {
	if err := r.guard.order(o); errors.Is(err, os.ErrDeadlineExceeded) {
		r.guardStuck = true
	}
}

func (r *run) forward(sig syscall.Signal) {
	r.noteSignal(sig)
	kind := guard.SignalJob
	switch {
	case sig == syscall.SIGTERM:
		kind, sig = guard.StopJob, r.spec.StopSignal
	case r.control.isForGroup(sig):
		kind = guard.SignalGroup
	}
	r.forwarded[sig] = true
	r.order(guard.Order{Kind: kind, Signal: sig})
}

// noteSignal remembers a request to stop. Any other signal may ask a job to reload or to
// report, and then go on.
func (r *run) noteSignal(sig syscall.Signal) {
	hangUp := sig == syscall.SIGHUP && r.control.isForGroup(sig)
	switch asksToStop := sig == syscall.SIGTERM || sig == syscall.SIGINT || sig == r.spec.StopSignal || hangUp; {
	case asksToStop && r.exited && boottime.Now() >= r.doubtUntil:
		r.signals.interrupt()
	case asksToStop:
		r.stopRequest = cmp.Or(r.stopRequest, sig)
	case slices.Contains(guard.EndingSignals, sig) && (!r.exited || boottime.Now() < r.doubtUntil):
		r.ambiguous, r.ambiguousAt = sig, boottime.Now()
	}
}

// noteEnd acts on the first news of the job's end, before its leftovers get a signal of ours.
func (r *run) noteEnd() {
	if !r.spec.NoticeEveryStop || r.doubtUntil != 0 {
		return
	}
	r.ctrlC = r.control.sawCtrlC()
	// The shortest jobs are the least likely to meet a signal, and would feel a wait the most.
	now := boottime.Now()
	r.doubtUntil = now + min(signalSpread, now-r.startedAt)
}

// awaitLateSignal gives a signal that the job has answered with exit status 0 time to get here.
func (r *run) awaitLateSignal() {
	for r.result.ExitCode == 0 && r.stopRequest == 0 && boottime.Now() < r.doubtUntil {
		select {
		case sig := <-r.signals.forJob:
			r.noteSignal(sig)
		case <-time.After(r.doubtUntil - boottime.Now()):
		}
	}
}

// endJob deals with signals that came too late to be passed on. They still count as
// requests to stop, since a service manager signals the job's processes itself.
func (r *run) endJob() {
	for _, sig := range r.signals.endJob() {
		r.noteSignal(sig)
	}
	if sig := r.stopRequest; (sig == syscall.SIGTERM || sig == syscall.SIGINT) && !r.result.AskedToStop {
		r.signals.interrupt()
	}
	if r.ctrlC {
		r.stopRequest = cmp.Or(r.stopRequest, syscall.SIGINT)
	}
	if r.spec.NoticeEveryStop && r.doubtUntil-r.ambiguousAt <= max(r.spec.Grace, time.Second) {
		r.stopRequest = cmp.Or(r.stopRequest, r.ambiguous)
	}
}

func (r *run) extend() {
	r.setTakeOver(r.deadline())
	r.order(guard.Order{Kind: guard.Extend, Deadline: r.takeOverAt})
}

func (r *run) signalGroup(sig syscall.Signal) {
	r.order(guard.Order{Kind: guard.SignalGroup, Signal: sig})
}

func (r *run) note(report guard.Report) {
	switch report.Kind {
	case guard.TooLate:
		r.done, r.err = true, ErrTooLate
	case guard.ExecFailed:
		r.done, r.err = true, execError(r.path, report.Errno)
	case guard.Started:
		r.pid = report.PID
		r.spec.closeOutput()
		r.control.jobStarted(report.PID, r.spec.NoticeEveryStop)
	case guard.Exited:
		r.exited, r.result = true, report.Result
		r.noteEnd()
	case guard.Done:
		r.done, r.result = true, report.Result
		if len(r.result.Survivors) == 0 {
			r.guard.spareOrphans()
		}
	case guard.Ready, guard.SetupFailed, guard.Suspended, guard.Surviving:
	}
}

// takeOver does the work of a guard that is dead or overdue. What it reported
// before that stands: a wrapper that was stopped may simply not have read it.
func (r *run) takeOver(why Reason) {
	// The job goes first. A guard that is only late must still be there if this
	// process is killed or stopped in the middle of taking over.
	killedJob := r.guard.killJob(r.pid)
	r.guard.kill()
	for report := range r.guard.reports {
		r.note(report)
	}
	// The guard does not know who sent that KILL, nor that it hit the children that it left.
	if killedJob && (r.result.Signal == syscall.SIGKILL || r.spec.LeaveChildren) {
		r.result.Stopped = cmp.Or(r.result.Stopped, why)
	}
	if r.done {
		return
	}
	<-r.guard.reaped // Only now are all its children ours.
	if !r.exited {
		r.result = guard.Killed(why)
	}
	r.stopReaping()
	r.done, r.result.Survivors = true, r.guard.killOrphans(r.pid, r.startedAt)
	if endedByItself := r.result.Stopped == NotStopped && r.result.Signal == 0 && r.stopRequest == 0; r.spec.StopCommand != "" && !endedByItself {
		r.result.Script = r.runStopCommand()
	}
}

// setupError explains why a process cannot become the parent of the job's orphans.
func setupError(cause error) error {
	if runtime.GOOS == "linux" && errors.Is(cause, syscall.EINVAL) {
		return errors.New("this system refuses a subreaper (PR_SET_CHILD_SUBREAPER), without which a job's processes could outlive the lock; " +
			"an emulator such as qemu-user 7.2 does that, so use the build for the machine's own processor, or a newer emulator")
	}
	return fmt.Errorf("cannot keep hold of the job's processes: %w", cause)
}

func execError(path string, errno syscall.Errno) error {
	if errors.Is(errno, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w: the file or its interpreter is missing", path, ErrNotFound)
	}
	if errno == syscall.EAGAIN {
		return fmt.Errorf("%s: no process can be started, because the limit on their number is reached: %w", path, errno)
	}
	return fmt.Errorf("%s: %w: %w", path, ErrNotExecutable, errno)
}
