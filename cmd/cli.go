package cmd

import (
	"context"
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A cli is what the commands share: the command line, and the way from it to a lock.
type cli struct {
	*app.App
	parser *flags.Parser
	// line is set once cobra has parsed the command line, before the command runs.
	line flags.Line
}

// A place is the store that the settings name, and the name or the prefix in it.
type place struct {
	config.Target
	store lockfile.Store
}

// untilSignal returns the context of a command that runs no job. An ending signal cancels
// it, and nothing else does. Until it is called, such a signal ends the process at once,
// which is the only way out of reading a --config that is a silent pipe.
func untilSignal() context.Context {
	ctx, _ := supervise.Interruptible(context.Background())
	return ctx
}

// open loads the settings and opens their store. A signal cancels the context.
func (a *cli) open(scope config.Scope) (context.Context, place, error) {
	target, err := flags.Target(a.App, a.line, scope)
	if err != nil {
		return nil, place{}, err
	}
	ctx := untilSignal()
	store, err := a.OpenStore(ctx, target.Location)
	return ctx, place{target, store}, err
}

// openLock is open for a command that acts on the one lock that is named.
func (a *cli) openLock(scope config.Scope) (context.Context, *lockfile.Lock, error) {
	ctx, at, err := a.open(scope)
	if err != nil {
		return nil, nil, err
	}
	lock, err := a.Lock(at.store, at.Target)
	return ctx, lock, err
}

// openAll is open for --all. It reads the locks under the prefix, and leaves out objects
// that are not locks.
func (a *cli) openAll(scope config.Scope) (context.Context, app.Listing, error) {
	if a.line.Has(flags.Lock) {
		return nil, app.Listing{}, config.Usage("--all contradicts --lock", "choose the locks with a prefix, as in --all gs://BUCKET/nightly/")
	}
	ctx, at, err := a.open(scope)
	if err != nil {
		return nil, app.Listing{}, err
	}
	found := a.List(ctx, at.store, at.Target)
	found.Locks = slices.DeleteFunc(found.Locks, func(s lockfile.Status) bool { return s.State == lockfile.Foreign && !s.Unreadable })
	return ctx, found, nil
}
