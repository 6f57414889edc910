package job

import (
	"context"
	"log/slog"
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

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

// take takes the locks, for run or acquire, with the library's HoldAll or AcquireAll.
// Meanwhile it shows the wait, and refuses to wait for a run around this one.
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
