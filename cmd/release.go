package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type releaseOptions struct {
	strict bool
}

func newReleaseCommand(a *cli) *cobra.Command {
	var o releaseOptions
	c := &cobra.Command{
		Use:   "release [NAME] --id ID",
		Short: "Give up a lock that acquire took",
		Long: `Release a lock that ID holds. If a "run --id" step is still alive, it is stopped
first, and release waits for that. The process that "acquire --keep-alive" left
ends too.

Repeat --lock for each lock that acquire took.

This is meant for clean-up steps, and must not mask the failure that led to one:
with no ID, on another holder's lock or on a store error it warns and exits 0.`,
		Example: `  cloudlock release --lock deploy --id "$id"`,
		Args:    a.parser.LockName,
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(a, c) },
	}
	a.parser.Add(c.Flags(), flags.ID, flags.IDFile)
	c.Flags().BoolVar(&o.strict, "strict", false, "exit 64 with no ID, 76 if ID is not the holder, and 69 on a store error")
	return c
}

func (o *releaseOptions) run(a *cli, c *cobra.Command) error {
	_, targets, err := flags.Targets(a.App, a.line)
	id, idErr := a.line.RequiredID()
	if idErr != nil {
		// The acquire step may have failed for a bad setting, so that is no news.
		return o.excuse(a, idErr)
	}
	// The renewers go first, and also after a bad setting, so that the leases run out
	// whatever keeps us from the store.
	renewer.Stop(a.App, targets, id)
	if err != nil {
		return err
	}
	err = a.withLocks(c, targets, func(ctx context.Context, locks []*lockfile.Lock) error {
		return a.OnEach(locks, func(_ int, lock *lockfile.Lock) error { return o.excuseLostOrFailed(a, lock.Release(ctx, id)) })
	})
	return o.excuseLostOrFailed(a, err)
}

// excuseLostOrFailed is excuse for what is no mistake in the command line.
func (o *releaseOptions) excuseLostOrFailed(a *cli, err error) error {
	if code := exit.Code(err); code == exit.Lost || code == exit.Store {
		return o.excuse(a, err)
	}
	return err
}

// excuse turns err into a warning, unless --strict was given.
func (o *releaseOptions) excuse(a *cli, err error) error {
	if o.strict {
		return err
	}
	a.Log.Warn("release", "error", err)
	return nil
}
