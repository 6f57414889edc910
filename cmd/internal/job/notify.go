package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/alert"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// announce logs the outcome, notifies whoever asked for that, and passes on the rest of
// the job's output. It returns the outcome that then stands, since lost output spoils a success.
func (r *run) announce(ctx context.Context, outcome Outcome) Outcome {
	// Under a crontab, every copy but one skips each firing, which is not worth a line.
	if r.spec.Follower == nil || outcome.Kind != Skipped {
		r.spec.report(ctx, r.App, outcome)
	}
	if !r.hasNews(outcome) {
		return outcome
	}
	ctx, stop := r.untilSoonAfterSignal(context.WithoutCancel(ctx))
	defer stop()
	r.notify(ctx, outcome)
	final := r.output.passOnRest(ctx, outcome)
	if final.Kind != outcome.Kind {
		r.spec.report(ctx, r.App, final)
	}
	r.tellEnded(final)
	return final
}

// pingStart does not wait for the monitor, which could use up the lease.
func (r *run) pingStart() {
	if monitor := r.spec.Monitor; monitor != nil {
		r.startPing.Go(func() { r.WarnOf("the ping of the start failed", monitor.Start(context.Background())) })
	}
}

// hasNews reports whether there is anybody to tell, and anything to tell them. A caller
// whose turn never came has news only if it failed, or another job has taken its period.
func (r *run) hasNews(o Outcome) bool {
	spec := r.spec
	hasAudience := spec.Monitor != nil || spec.Capture || spec.Follower != nil || spec.Hooks.OnSuccess != "" || spec.Hooks.OnFailure != ""
	return hasAudience && (!r.began.IsZero() || o.Kind == Failed || isClash(o.Cause))
}

// notify sends the last ping, stores the output and runs the hook.
func (r *run) notify(ctx context.Context, o Outcome) {
	result := alert.Result{Lock: r.lockURL(ctx), ExitCode: o.ExitCode, Took: r.took, Reason: o.reason(), Output: r.output.tail()}
	var ping sync.WaitGroup
	if monitor := r.spec.Monitor; monitor != nil {
		ping.Go(func() {
			r.startPing.Wait() // A start that came after its end would look like a job that hangs.
			r.WarnOf("the ping of the exit code failed", monitor.End(ctx, result))
		})
	}
	if r.spec.Capture && o.Started {
		r.saveOutput(ctx, result.Output) // before the hook, which may call logs
	}
	r.runHook(ctx, result)
	ping.Wait()
}

// saveLimit is how long a failing store may hold up the hook.
const saveLimit = 15 * time.Second

func (r *run) saveOutput(ctx context.Context, text []byte) {
	if r.outputSaved {
		return
	}
	r.outputSaved = true
	if r.plan.borrows(r.plan.requests[0].Lock) {
		r.Log.Warn("the job's output is not stored, because a run around this one holds the lock", "hint", "pass --capture to that run")
	} else if r.released {
		ctx, cancel := context.WithTimeout(ctx, saveLimit)
		defer cancel()
		r.WarnOf("could not store the job's output", r.lease.SaveOutput(ctx, text))
	}
}

func (r *run) runHook(ctx context.Context, result alert.Result) {
	name, script := "on-failure", r.spec.Hooks.OnFailure
	if result.ExitCode == 0 {
		name, script = "on-success", r.spec.Hooks.OnSuccess
	}
	if script != "" {
		r.Stderr.Flush()
		r.WarnOf("the "+name+" hook failed", alert.RunHook(ctx, script, result))
	}
}

// lockURL names the first lock, even for a run that failed before it opened the store.
func (r *run) lockURL(ctx context.Context) string {
	if len(r.plan.requests) > 0 {
		return r.plan.requests[0].Lock.URL()
	}
	first := r.spec.Locks[0].Target
	if locks, err := r.OpenLocks(ctx, first); err == nil {
		return locks[0].URL()
	}
	return first.Name
}

// untilSoonAfterSignal returns a context that outlasts a signal by a moment. A host
// that shuts down signals job and wrapper at once, and that failure is worth telling.
// A signal that came between the job's end and now counts too.
func (r *run) untilSoonAfterSignal(parent context.Context) (ctx context.Context, stop func()) {
	signalled, stop := supervise.Interruptible(parent)
	var earlier <-chan struct{}
	if r.supervisor != nil {
		earlier = r.supervisor.Interrupted()
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		select {
		case <-signalled.Done():
		case <-earlier:
		}
		time.Sleep(releaseAfterSignal)
		cancel(cmp.Or(context.Cause(signalled), errors.New("stopped by a signal")))
	}()
	return ctx, stop
}

// recordMissingCommand enters a scheduled job that cannot start on this host in its lock's
// history. It takes no lock, so a host that has the command is not kept from running it.
func (r *run) recordMissingCommand(err error) {
	i := slices.IndexFunc(r.spec.Locks, func(lock Lock) bool { return lock.Options.Schedule != nil })
	if i < 0 || !isBadCommand(err) {
		return
	}
	ctx, lock := context.Background(), r.spec.Locks[i]
	opened, failure := r.OpenLocks(ctx, lock.Target)
	if failure == nil {
		failure = opened[0].RecordFailedStart(ctx, lock.Options, recorded{exit.Code(err), err.Error()})
	}
	r.WarnOf("could not record that the job has failed to start", failure)
}
