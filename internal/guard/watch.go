package guard

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
)

const (
	// killLead is how long before the deadline KILL is sent, so that the tree
	// is dead by then.
	killLead = 50 * time.Millisecond

	// settleTime lets descendants that end with the job, such as a tee that it
	// logs through, finish before they count as leftovers.
	settleTime = 200 * time.Millisecond

	// pollInterval is how often leftovers are checked on. Only Linux tells the
	// guard when the last one ends.
	pollInterval = 25 * time.Millisecond

	// A check for a descendant that waits for the terminal reads all of /proc, so
	// the time between checks grows with the job's age, within these bounds.
	minTerminalCheckGap, maxTerminalCheckGap = 500 * time.Millisecond, 10 * time.Second
)

// A watch follows one job from its start until its tree is empty. Its instants
// are on the boottime clock, and are Never while they do not apply.
type watch struct {
	job   *job
	out   *outbox
	alarm *boottime.Alarm
	spec  Spec

	startedAt       time.Duration
	deadline        time.Duration
	timeoutAt       time.Duration
	stopLeftoversAt time.Duration // when leftovers get the stop signal
	terminalCheckAt time.Duration // when to look for a descendant that wants the terminal
	killAt          time.Duration // when the grace ends; only ever moves earlier

	result     Result
	ended      bool // the job's first process is gone, and its status final
	leaseOver  bool
	groupAsked bool // the job's process group has had the stop signal
	treeAsked  bool // so has every other descendant

	stopCommand stopCommand
	background  background
}

func newWatch(job *job, out *outbox) *watch {
	return &watch{
		job: job, out: out, alarm: boottime.NewAlarm(),
		timeoutAt: boottime.Never, stopLeftoversAt: boottime.Never, terminalCheckAt: boottime.Never, killAt: boottime.Never,
	}
}

func (w *watch) run(start Order, orders <-chan Order) {
	w.spec, w.deadline = start.Spec, start.Deadline
	now := boottime.Now()
	if now >= w.leaseStopAt() {
		w.out.send(Report{Kind: TooLate})
		return
	}
	if w.spec.Timeout > 0 {
		w.timeoutAt = boottime.After(now, w.spec.Timeout)
	}
	pid, err := w.job.start(w.spec)
	if err != nil {
		w.out.send(Report{Kind: ExecFailed, Errno: errnoOf(err)})
		return
	}
	if w.spec.CloseStdout {
		_ = os.Stdout.Close()
	}
	if w.spec.CloseStderr {
		_ = os.Stderr.Close()
	}
	w.out.send(Report{Kind: Started, PID: pid})
	w.startedAt = now
	if w.job.hasTerminal() {
		w.terminalCheckAt = now + minTerminalCheckGap
	}

	for w.advance() {
		w.alarm.Set(w.nextEvent())
		select {
		case <-w.alarm.C:
		case <-w.job.changed:
		case order, ok := <-orders:
			if !ok {
				w.job.returnTerminal()
				orders, order = nil, Order{Kind: Revoke}
			}
			w.obey(order)
		}
	}
	w.finishStopCommand()
	w.out.send(Report{Kind: Done, Result: w.result})
	w.outlastSurvivors()
}

// outlastSurvivors tells the wrapper when the processes that KILL did not end have ended.
func (w *watch) outlastSurvivors() {
	for known := w.result.Survivors; len(known) > 0; {
		w.alarm.Set(boottime.Now() + SurvivorCheckGap)
		select {
		case <-w.alarm.C:
		case <-w.job.changed:
		}
		left := w.job.kill(func() bool { return w.job.poll().empty })
		if !slices.Equal(left, known) {
			w.out.send(Report{Kind: Surviving, Result: Result{Survivors: left}})
		}
		known = left
	}
}

// advance does whatever is due, and reports whether there is more to watch.
func (w *watch) advance() bool {
	if w.collect() {
		return false
	}
	now := boottime.Now()
	if now >= w.leaseStopAt() {
		w.endLease()
	}
	if now >= w.timeoutAt {
		w.timeoutAt = boottime.Never
		w.stop(TimedOut, boottime.After(now, w.spec.Grace))
	}
	if now >= w.stopLeftoversAt {
		w.stopLeftoversAt = boottime.Never
		w.stop(NotStopped, boottime.After(now, w.spec.Grace))
	}
	if now >= w.terminalCheckAt {
		w.terminalCheckAt = now + min(max((now-w.startedAt)/4, minTerminalCheckGap), maxTerminalCheckGap)
		if sig := w.job.descendantWantsTerminal(); sig != 0 && !w.leaseOver {
			w.out.offer(Report{Kind: Suspended, Signal: sig})
		}
	}
	if now < w.killAt {
		return true
	}
	w.settleStopCommand()
	w.result.Survivors = w.job.kill(w.collect)
	if !w.ended {
		killed := Killed(w.result.Stopped)
		w.result.ExitCode, w.result.Signal = killed.ExitCode, killed.Signal
	}
	return false
}

// collect takes note of what the job has done, and reports whether nothing is
// left to stop.
func (w *watch) collect() bool {
	state := w.job.poll()
	if state.suspendedBy != 0 && !w.leaseOver {
		w.out.offer(Report{Kind: Suspended, Signal: state.suspendedBy})
	}
	if state.ended && !w.ended {
		undisturbed := w.result.Stopped == NotStopped && state.signal == 0 && w.killAt == boottime.Never
		if undisturbed && !state.empty && w.backgroundGoesOn() {
			return false
		}
		w.ended, w.timeoutAt = true, boottime.Never
		w.result.ExitCode, w.result.Signal = state.exitCode, state.signal
		if w.result.Stopped == NotStopped && boottime.Now() >= w.deadline {
			// The guard was frozen, and cannot tell that the job ended in time.
			w.result.Stopped = LeaseEnded
		}
		if w.spec.LeaveChildren && undisturbed && w.result.Stopped == NotStopped {
			return true
		}
		if state.signal != 0 { // It had no chance to stop what it had handed on.
			w.wantStopCommand()
		}
		if state.empty && !w.stopCommand.running() {
			return true
		}
		w.out.send(Report{Kind: Exited, Result: w.result})
		w.stopLeftoversAt = boottime.Now() + settleTime
	}
	return w.ended && state.empty && !w.stopCommand.running()
}

func (w *watch) obey(order Order) {
	switch order.Kind {
	case Extend:
		w.deadline = order.Deadline
	case Revoke:
		w.endLease()
	case StopJob:
		w.passOn(w.spec.StopSignal, true)
		w.passOn(sigContinue, true) // A suspended job could not act on it.
		w.askedToStop()
	case SignalJob, SignalGroup:
		w.passOn(order.Signal, order.Kind == SignalGroup)
		if order.Signal == syscall.SIGINT {
			w.askedToStop()
		}
	case Start, RunScript: // A guard runs one job.
	}
}

// passOn sends a signal to the job, or to its process group.
func (w *watch) passOn(sig syscall.Signal, toGroup bool) {
	if w.outOfTime() {
		return
	}
	w.job.signal(sig, toGroup)
	if toGroup && sig == w.spec.StopSignal {
		w.groupAsked = true
	}
}

func (w *watch) askedToStop() {
	w.startGrace()
	if !w.ended {
		w.result.AskedToStop = true
		w.wantStopCommand()
	}
}

func (w *watch) startGrace() {
	w.killAt = min(w.killAt, boottime.After(boottime.Now(), w.spec.Grace))
}

// outOfTime reports whether KILL is the only signal left to send. Above all, no
// CONT may wake a process past the deadline.
func (w *watch) outOfTime() bool { return boottime.Now() >= w.deadline-killLead }

// endLease stops the job with the short grace. No later renewal undoes that.
func (w *watch) endLease() {
	if !w.leaseOver {
		w.leaseOver = true
		w.stop(LeaseEnded, boottime.After(boottime.Now(), w.spec.LeaseGrace))
	}
	w.killAt = min(w.killAt, w.deadline-killLead)
}

// stop sends the stop signal to each process that has not had it, since many
// programs take a second one as the order to skip their clean-up.
func (w *watch) stop(why Reason, killAt time.Duration) {
	w.killAt = min(w.killAt, killAt)
	if !w.ended && w.result.Stopped == NotStopped {
		w.result.Stopped = why
	}
	if !w.treeAsked && !w.outOfTime() {
		names := w.job.askToEnd(w.spec.StopSignal, w.groupAsked)
		w.groupAsked, w.treeAsked = true, true
		if w.ended {
			w.result.Leftovers = names
		}
	}
	if !w.ended {
		w.wantStopCommand()
	}
}

// leaseStopAt is when the job gets the stop signal unless the lease is renewed.
func (w *watch) leaseStopAt() time.Duration {
	return w.deadline - max(w.spec.LeaseGrace, killLead)
}

func (w *watch) nextEvent() time.Duration {
	next := min(w.timeoutAt, w.stopLeftoversAt, w.terminalCheckAt, w.killAt)
	if !w.leaseOver {
		next = min(next, w.leaseStopAt())
	}
	if w.ended {
		next = min(next, boottime.Now()+pollInterval)
	} else if w.background.awaited {
		next = min(next, max(w.background.checkAt, boottime.Now()+pollInterval))
	}
	return next
}

// A jobState is what the system says of a job.
type jobState struct {
	suspendedBy syscall.Signal // since the last poll
	ended       bool
	exitCode    int
	signal      syscall.Signal
	empty       bool // no descendant is left
}
