package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// attempts executes the run and, with --retries, a new one after each that fails. It
// returns the one whose outcome is the caller's. Only that one is made known.
func (r *run) attempts(ctx context.Context) (*run, Outcome) {
	if !slices.ContainsFunc(r.spec.Locks, func(lock Lock) bool { return lock.Options.Retries > 0 }) {
		return r, r.execute(ctx)
	}
	// Each attempt has a supervisor of its own, and no signal may be lost between two.
	signalled, stop := supervise.Interruptible(ctx)
	defer stop()
	outcome := r.execute(ctx)
	for outcome.Started && outcome.ExitCode != 0 && r.released && signalled.Err() == nil {
		r.setAside(signalled, outcome)
		retry := &run{App: r.App, spec: r.spec, output: output{log: r.Log}, plan: r.plan, failed: r.lease, signalled: signalled}
		next := retry.execute(ctx)
		if couldNotPrepare := retry.supervisor == nil; couldNotPrepare || errors.Is(next.Cause, lockfile.ErrLastAttempt) {
			break
		}
		r, outcome = retry, next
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

// standBy takes the locks for a retry, if one falls to this caller.
func (r *run) standBy() (err error) {
	defer r.Stderr.EndLive()
	r.lease, err = r.failed.StandBy(r.signalled)
	return err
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

func isBadCommand(err error) bool {
	return errors.Is(err, supervise.ErrNotFound) || errors.Is(err, supervise.ErrNotExecutable)
}
