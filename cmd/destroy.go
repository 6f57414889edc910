package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type destroyOptions struct{ force, all bool }

func newDestroyCommand(a *cli) *cobra.Command {
	var o destroyOptions
	c := &cobra.Command{
		Use:   "destroy [NAME | --all]",
		Short: "Remove the lock's object and its history",
		Long: `Remove the lock's object, with its slots, its queue and any captured output.
This resets the fence, and forgets the history, periods, keys and the sequence.
A held lock or a foreign object is refused without --force.`,
		Example: `  cloudlock destroy gs://acme-locks/backup
  cloudlock destroy --vendor gcp --bucket acme-locks --namespace staging --all`,
		Args: func(c *cobra.Command, args []string) error {
			if o.all && len(args) > 0 {
				return config.Usage("--all takes no name or prefix here", "choose the locks with --namespace, as in `cloudlock destroy --all --namespace nightly`")
			}
			return a.parser.LockName(c, args)
		},
		RunE: func(*cobra.Command, []string) error { return o.run(a) },
	}
	c.Flags().BoolVar(&o.force, "force", false, "remove a held lock too and, without --all, a foreign object")
	c.Flags().BoolVar(&o.all, "all", false, "remove every lock in the namespace, or in the bucket if there is none")
	return c
}

func (o *destroyOptions) run(a *cli) error {
	if o.all {
		return o.destroyAll(a)
	}
	ctx, lock, err := a.openLock(config.Scope{})
	if err != nil {
		return err
	}
	return o.destroy(ctx, a, lock)
}

func (o *destroyOptions) destroy(ctx context.Context, a *cli, lock *lockfile.Lock) error {
	found, err := lock.Destroy(ctx, lockfile.DestroyOptions{Held: o.force, Foreign: o.force && !o.all})
	switch {
	case cause.Is[*lockfile.BusyError](err):
		a.Log.Error(err.Error(), "hint", "`cloudlock unlock --force` stops its holder safely; `destroy --force` does not wait for that",
			"exit_code", exit.Busy)
		return exit.Status(exit.Busy)
	case err != nil:
		return err
	case found.State == "":
		a.Log.Info("there is no object at " + lock.URL() + ", so nothing to destroy")
	case state.HasLease(found) && o.force:
		a.Log.Warn(fmt.Sprintf("destroyed %s, which resets the fence; a job that is still running under it may overlap the next one; it was %s", lock.URL(), words.FormerState(found)))
	default:
		a.Log.Info(fmt.Sprintf("destroyed %s, which resets the fence and forgets any history", lock.URL()))
	}
	return nil
}

// destroyAll goes on past a lock that is held, and reports that at the end.
func (o *destroyOptions) destroyAll(a *cli) error {
	if a.line.Has(flags.Lock) {
		return config.Usage("--all contradicts --lock", "choose the locks with --vendor, --bucket and --namespace")
	}
	ctx, at, err := a.open(config.Scope{Many: true})
	if err != nil {
		return err
	}
	if at.BucketFromURL && at.Namespace == "" {
		return config.Usage("the bucket is known only from one lock's URL, and --all would take every lock in it",
			"set --namespace, or pass --vendor and --bucket if you mean that")
	}
	found := a.List(ctx, at.store, at.Target)
	if found.Err != nil {
		return found.Err
	}
	var refused error
	for _, status := range found.Locks {
		lock, err := a.Lock(at.store, config.Target{Name: status.Key()})
		if err == nil && status.State != lockfile.Foreign {
			err = o.destroy(ctx, a, lock)
		}
		switch {
		case status.State == lockfile.Foreign || cause.Is[*lockfile.ForeignError](err):
			a.Log.Info(fmt.Sprintf("left %s alone: %s", status.Lock, status.Detail))
		case cause.Is[exit.Status](err):
			refused = cmp.Or(refused, err)
		case err != nil:
			return err
		}
	}
	return refused
}
