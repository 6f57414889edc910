package cmd

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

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
	// line is set once cobra has parsed the command line, and cfg once a command has
	// loaded its settings.
	line flags.Line
	cfg  config.Config
	// strict is set by a command to which a slip in the settings is an error.
	strict bool
}

// withStore loads the settings and calls act, whose context a signal cancels.
func (a *cli) withStore(c *cobra.Command, scope config.Scope, act func(context.Context, lockfile.Store) error) (err error) {
	scope.Strict = scope.Strict || a.strict
	if a.cfg, err = flags.Settings(a.App, a.line, scope); err != nil {
		return err
	}
	ctx, stop := supervise.Interruptible(c.Context())
	defer stop()
	store, err := a.OpenStore(ctx, a.cfg.Location)
	if err != nil {
		return err
	}
	return act(ctx, store)
}

// withLock is withStore for a command that acts on the one lock that is named.
func (a *cli) withLock(c *cobra.Command, act func(context.Context, *lockfile.Lock) error) error {
	return a.withStore(c, config.Scope{}, a.onLock(act))
}

// onLock turns an action on the lock that is named into one on its store.
func (a *cli) onLock(act func(context.Context, *lockfile.Lock) error) func(context.Context, lockfile.Store) error {
	return func(ctx context.Context, store lockfile.Store) error {
		lock, err := a.Lock(store, a.cfg.Target)
		if err != nil {
			return err
		}
		return act(ctx, lock)
	}
}

// withMonitoredStore is withStore for a monitor's plug-in, which has to answer in time
// even if the store does not. A zero limit is as for [app.WithDeadline].
func (a *cli) withMonitoredStore(c *cobra.Command, scope config.Scope, limit time.Duration, act func(context.Context, lockfile.Store) error) error {
	return a.withStore(c, scope, func(ctx context.Context, store lockfile.Store) error {
		ctx, store, stop := app.WithDeadline(ctx, store, limit)
		defer stop()
		return act(ctx, store)
	})
}

// withMonitoredLock is withMonitoredStore for the one lock that is named.
func (a *cli) withMonitoredLock(c *cobra.Command, limit time.Duration, act func(context.Context, *lockfile.Lock) error) error {
	return a.withMonitoredStore(c, config.Scope{}, limit, a.onLock(act))
}

// withLocks is withLock for a command on which --lock may be repeated.
func (a *cli) withLocks(c *cobra.Command, targets []config.Target, act func(context.Context, []*lockfile.Lock) error) error {
	ctx, stop := supervise.Interruptible(c.Context())
	defer stop()
	locks, err := a.OpenLocks(ctx, targets...)
	if err != nil {
		return err
	}
	return act(ctx, locks)
}

// withListing is withStore for a command that acts on every lock under a prefix.
func (a *cli) withListing(c *cobra.Command, prefix string, act func(context.Context, app.Listing) error) error {
	return a.withStore(c, config.Scope{Many: true, Prefix: prefix}, func(ctx context.Context, store lockfile.Store) error {
		return act(ctx, a.List(ctx, store, a.cfg.Target))
	})
}

// withAll is withListing for --all. It leaves out objects that are not locks.
func (a *cli) withAll(c *cobra.Command, prefix string, act func(context.Context, app.Listing) error) error {
	if a.line.Has(flags.Lock) {
		return config.Usage("--all contradicts --lock", "choose the locks with a prefix, as in --all gs://BUCKET/nightly/")
	}
	return a.withListing(c, prefix, func(ctx context.Context, found app.Listing) error {
		found.Locks = slices.DeleteFunc(found.Locks, func(s lockfile.Status) bool { return s.State == lockfile.Foreign && !s.Unreadable })
		return act(ctx, found)
	})
}
