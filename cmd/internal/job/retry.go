package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A retry is what an attempt inherits from the one that failed before it.
type retry struct {
	failed *lockfile.Lease
	// signalled ends with the first ending signal to any of the caller's attempts.
	signalled context.Context
}

// executeWithRetries executes r, and a new run after each that fails for as long as the
// lock allows one. It returns the last that counts, since only that one is announced.
func (r *run) executeWithRetries(ctx context.Context) (*run, Outcome) {
	// Each attempt has a supervisor of its own, and no signal may be lost between two.
	signalled, stop := supervise.Interruptible(ctx)
	defer stop()
	outcome := r.execute(ctx)
	for outcome.Started && outcome.ExitCode != 0 && r.released && signalled.Err() == nil {
		r.setAside(signalled, outcome)
		next := &run{App: r.App, spec: r.spec, output: output{log: r.Log}, plan: r.plan, retry: &retry{r.lease, signalled}}
		nextOutcome := next.execute(ctx)
		if couldNotPrepare := next.supervisor == nil; couldNotPrepare || errors.Is(nextOutcome.Cause, lockfile.ErrLastAttempt) {
			break
		}
		r, outcome = next, nextOutcome
	}
	return r, outcome
}

// setAside does at once what cannot wait until it is known whether a failed attempt was the last.
func (r *run) setAside(ctx context.Context, o Outcome) {
	if r.spec.Capture {
		r.saveOutput(ctx, r.output.tail())
	}
	r.output.passOnRest(ctx, o)
	r.tellEnded(o)
	r.startPing.Wait()

	// Under cron the history says this, and a mail is for the attempt that is the last.
	level := slog.LevelDebug
	if r.Stderr.IsTerminal() && r.spec.Follower == nil {
		level = slog.LevelInfo
	}
	r.Log.Log(ctx, level, fmt.Sprintf("attempt %d has failed with exit status %d", r.lease.Attempt(), o.ExitCode))
}

// holdForRetry takes the locks again, if a retry falls to this caller and not to another host.
func (r *run) holdForRetry(ctx context.Context) (err error) {
	if err := r.borrow(ctx); err != nil {
		return err
	}
	defer r.Stderr.EndLive()
	r.lease, err = r.retry.failed.StandBy(r.retry.signalled)
	return err
}
