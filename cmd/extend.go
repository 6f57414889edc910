package cmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type extendOptions struct {
	ttl  time.Duration
	json bool
}

func newExtendCommand(a *cli) *cobra.Command {
	var o extendOptions
	c := &cobra.Command{
		Use:   "extend [NAME] --id ID",
		Short: "Renew a lock that acquire took",
		Long: `Renew the lease of a lock that ID holds, even if it has expired, as long as
nobody has taken it. A lease is never shortened. If the lock is gone, revoked or
somebody else's, the exit status is 76. Repeat --lock for each lock that
acquire took.`,
		Example: `  cloudlock extend --lock deploy --id "$id" --ttl 30m`,
		Args:    a.parser.LockName,
		RunE: func(c *cobra.Command, _ []string) error {
			cfg, targets, err := flags.Targets(a.App, a.line)
			if err != nil {
				return err
			}
			if a.line.Has(flags.TTL) { // the lasting setting is for taking a lock
				o.ttl = cfg.TTL
			}
			return a.withLocks(c, targets, func(ctx context.Context, locks []*lockfile.Lock) error { return o.run(ctx, a, c, locks) })
		},
	}
	a.parser.Add(c.Flags(), flags.ID, flags.IDFile)
	a.parser.Add(c.Flags(), flags.TTL.Described("", "last this `DURATION` from now, or forever (default: the lease's own length)").In(""))
	c.Flags().BoolVar(&o.json, "json", false, "print the lock's status as JSON, or an array for several locks")
	return c
}

func (o *extendOptions) run(ctx context.Context, a *cli, c *cobra.Command, locks []*lockfile.Lock) error {
	id, _, err := a.line.RequiredID()
	if err != nil {
		return err
	}
	statuses := make([]lockfile.Status, len(locks))
	err = a.OnEach(locks, func(i int, lock *lockfile.Lock) (err error) {
		statuses[i], err = lock.Extend(ctx, id, o.ttl)
		return err
	})
	if err != nil || !o.json {
		return err
	}
	var out []render.StatusJSON
	for _, status := range statuses {
		out = append(out, render.NewStatusJSON(status))
	}
	if len(out) == 1 {
		return render.JSON(c.OutOrStdout(), out[0])
	}
	return render.JSON(c.OutOrStdout(), out)
}
