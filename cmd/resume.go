package cmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func newResumeCommand(a *cli) *cobra.Command {
	var all bool
	c := &cobra.Command{
		Use:   "resume [NAME | --all [PREFIX]]",
		Short: "End a pause",
		Long: `End the lock's pause now. This starts no job: one that skipped its period
meanwhile runs when it is next called. A lock that is not paused is left alone.`,
		Example: `  cloudlock resume gs://acme-locks/backup
  cloudlock resume --all gs://acme-locks/nightly/`,
		Args: a.parser.NameOrPrefix(&all),
		RunE: func(c *cobra.Command, args []string) error {
			if !all {
				return a.withLock(c, a.resume)
			}
			return a.withAll(c, cmp.Or(args...), func(ctx context.Context, found app.Listing) error {
				found.Locks = slices.DeleteFunc(found.Locks, func(s lockfile.Status) bool { return s.Paused == nil })
				if len(found.Locks) == 0 && found.Err == nil {
					a.Log.Warn("no lock at " + found.Prefix + " was paused")
				}
				return a.ChangeAll(ctx, found, "resumed", a.resume)
			})
		},
	}
	c.Flags().BoolVar(&all, "all", false, "resume every lock that list shows")
	return c
}

func (a *cli) resume(ctx context.Context, lock *lockfile.Lock) error {
	found, err := lock.Resume(ctx)
	switch {
	case err != nil:
		return err
	case found.Paused == nil:
		a.Log.Warn(lock.URL() + " was not paused")
	default:
		a.Log.Info(fmt.Sprintf("resumed %s; it was paused %s", lock.URL(), words.Pause(found)))
	}
	return nil
}
