// Package job takes a caller's locks and runs its work. Start at [Run], which leads
// from a [Spec] to an [Outcome]: prepare, hold, supervise, release, announce. [Acquire]
// shares the first half. Nothing here knows cobra.
package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// releaseAfterSignal is how much longer a release is given when a signal
// arrives during it. It could otherwise last as long as the lease.
const releaseAfterSignal = 5 * time.Second

// A run is one attempt at a job, on its way from a Spec to an Outcome. Each retry is a new one.
type run struct {
	*app.App
	spec   Spec
	output output
	// retry is nil for a caller's first attempt.
	retry *retry

	// These are set in this order, as the run proceeds.
	supervisor *supervise.Supervisor
	plan       plan
	loan       loan
	// lease stays nil if every lock is borrowed.
	lease     *lockfile.Lease
	began     time.Time
	startPing sync.WaitGroup
	took      time.Duration
	// released says that the library is done with the lease.
	released bool
	// outputSaved is set once the output has been stored.
	outputSaved bool
	// endTold is set once the follower knows of the end.
	endTold bool
}

// Run runs a job under its locks, and makes the outcome known: in the log, to the
// monitor and to the hook. The end of ctx ends a wait for the locks, and nothing else.
func Run(ctx context.Context, a *app.App, spec Spec) Outcome {
	r := &run{App: a, spec: spec, output: output{log: a.Log}}
	if spec.hasRetries() {
		last, outcome := r.executeWithRetries(ctx)
		return last.announce(ctx, outcome)
	}
	return r.announce(ctx, r.execute(ctx))
}

// execute is one attempt, from start to end. It leaves neither a lock nor a guard behind.
func (r *run) execute(ctx context.Context) Outcome {
	if err := r.prepare(); err != nil {
		r.recordMissingCommand(err)
		return r.spec.notStarted(err)
	}
	defer r.supervisor.Close()
	defer r.loan.end()
	if err := r.hold(ctx); err != nil {
		return r.spec.notStarted(err)
	}
	return r.release(r.superviseJob())
}

// prepare finds the command and starts the guard, which is the process that will be the
// job's parent. That comes first so that it is ready by the time that the store answers.
func (r *run) prepare() (err error) {
	process := r.spec.Process
	process.AwaitBackground, process.NoticeEveryStop = r.spec.hasPeriodOrKey(), r.spec.hasPeriodOrKey()
	if r.spec.Capture || r.spec.Follower != nil {
		if process.Stdout, process.Stderr, err = r.output.capture(r.spec.Follower); err != nil {
			return err
		}
	}
	r.supervisor, err = supervise.Prepare(process)
	if errors.Is(err, supervise.ErrNotFound) && r.spec.NotFoundHint != "" {
		return exit.WithHint(err, r.spec.NotFoundHint)
	}
	return err
}

// hold takes the job's locks, apart from those that --reentrant lets it borrow from a run
// around this one. A signal ends the wait, and so does the end of the caller's context.
func (r *run) hold(caller context.Context) error {
	// The lease keeps this context, so it must not be cancelled on return.
	ctx, cancel := context.WithCancelCause(r.supervisor.Context())
	defer context.AfterFunc(caller, func() { cancel(context.Cause(caller)) })()
	if r.retry != nil {
		return r.holdForRetry(ctx)
	}
	requests, err := r.spec.open(ctx, r.App)
	if err != nil {
		return err
	}
	if r.plan, err = planLocks(ctx, r.Log, requests, r.spec.Reentrant); err != nil {
		return err
	}
	if err := r.borrow(ctx); err != nil {
		return err
	}
	if own := r.plan.toTake(); len(own) > 0 {
		r.lease, err = take(ctx, r.App, r.spec.Locking, own, lockfile.HoldAll)
	}
	return err
}

// superviseJob runs the job, and returns when all of its processes have ended.
func (r *run) superviseJob() Outcome {
	lockURL := r.plan.requests[0].Lock.URL()
	r.began = time.Now()
	r.pingStart()
	r.tellBegan()
	allowed, lost := r.allowedTime()
	result, err := r.supervisor.Run(r.loan.withTurns(environment(r.spec.Env, r.plan, r.lease)), allowed, lost)
	if errors.Is(err, supervise.ErrTooLate) {
		err = lostError(lockURL, err.Error())
	}
	if err != nil {
		return r.spec.notStarted(err)
	}
	r.took = time.Since(r.began)
	request := r.supervisor.StopRequest()
	wasStopped := result.Stopped != supervise.NotStopped || result.Signal != 0 || request != 0
	outputErr := r.output.settle(wasStopped)

	o := judge(result, lockURL, r.spec.Process.Timeout, outputErr)
	o.StillRunning = r.finishStopping(result)
	if r.spec.hasPeriodOrKey() {
		return o.unlessCutShort(request)
	}
	return o
}

// release records the outcome and gives up the locks. It returns the outcome with what
// the lease knows of a loss.
func (r *run) release(o Outcome) Outcome {
	if r.lease == nil {
		return o
	}
	lost, wasLost := errors.AsType[*lockfile.LostError](r.releaseUnlessInterrupted(o))
	switch {
	case !wasLost:
	case !o.Started:
		return r.spec.notStarted(lost)
	case o.Kind == Lost:
		o.Cause = lost // The guard knows only that the time ran out, and the lease knows why.
	case o.StopFailed: // Some of the job may have run on without the lock.
		o.Kind, o.ExitCode, o.Cause = Lost, exit.Lost, lost
	default:
		// The guard saw the job end within the lease, so its status stands.
		r.Log.Warn(fmt.Sprintf("the job was not stopped for it, but the lock %s was lost: %s", lost.Status.Lock, lost.Reason))
	}
	return o
}

// releaseUnlessInterrupted returns the library's answer, or nil if a signal has cut
// the release short.
func (r *run) releaseUnlessInterrupted(o Outcome) error {
	done := make(chan error, 1)
	go func() { done <- r.lease.Release(o.forRecord()) }()
	interrupted := r.supervisor.Interrupted()
	var giveUp <-chan time.Time
	for {
		select {
		case err := <-done:
			r.released = true
			return err
		case <-interrupted:
			interrupted, giveUp = nil, time.After(releaseAfterSignal)
		case <-giveUp:
			r.Log.Warn("interrupted before the lock could be released; its lease will run out")
			return nil
		}
	}
}
