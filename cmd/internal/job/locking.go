package job

import (
	"context"
	"log/slog"
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A Locking says which locks a caller takes, and how. run and acquire share it.
type Locking struct {
	// Locks are in one store, in the order given.
	Locks []Lock
	// BusyExitCode and SkipExitCode are those of a caller that does not get to run.
	BusyExitCode, SkipExitCode int
	// BusyHint, if set, is shown with a busy lock.
	BusyHint string
	// OutdatedLevel is that of the message about an outdated sequence.
	OutdatedLevel slog.Level
}

// A Lock is one lock of the command line.
type Lock struct {
	Target  config.Target
	Options lockfile.RunOptions
}

func (l Locking) targets() []config.Target {
	var targets []config.Target
	for _, lock := range l.Locks {
		targets = append(targets, lock.Target)
	}
	return targets
}

// open opens the store, and returns a request for each lock. It lets a script that has just
// ended on this host release them first.
func (l Locking) open(ctx context.Context, a *app.App) ([]lockfile.Request, error) {
	locks, err := a.OpenLocks(ctx, l.targets()...)
	var requests []lockfile.Request
	for i, lock := range locks {
		requests = append(requests, lockfile.Request{Lock: lock, Options: l.Locks[i].Options})
	}
	renewer.AwaitFinished(ctx, requests)
	return requests, err
}

// take takes the locks with the library's HoldAll or AcquireAll. Meanwhile it shows
// the wait, and refuses to wait for a run around this one.
func take[Held any](ctx context.Context, a *app.App, l Locking, requests []lockfile.Request, takeAll func(context.Context, ...lockfile.Request) (Held, error)) (held Held, err error) {
	nesting, err := watchNesting(ctx, requests)
	if err != nil {
		return held, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	show := a.WaitLine(ctx, requests[0].Options.Wait, l.busyLevel(slog.LevelInfo), len(l.Locks) > 1)
	defer a.Stderr.EndLive()

	requests = slices.Clone(requests)
	requests[0].Options.OnWait = func(status lockfile.Status) {
		if err := nesting.recheck(ctx); err != nil {
			cancel(err)
			return
		}
		show(status)
	}
	return takeAll(ctx, requests...)
}

// HasPeriodOrKey reports whether a run with these options is for a period or a key.
func HasPeriodOrKey(o lockfile.RunOptions) bool { return o.Schedule != nil || o.Once != "" }

// IsTracked reports whether the lock remembers what has run with such options, so
// that there may be nothing to do.
func IsTracked(o lockfile.RunOptions) bool { return HasPeriodOrKey(o) || o.Sequence != nil }
