package cmd

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func newExtendCommand(a *cli) *cobra.Command {
	var asJSON bool
	c := &cobra.Command{
		Use:   "extend [NAME] --id ID",
		Short: "Renew a lock that acquire took",
		Long: `Renew the lease of a lock that ID holds, even if it has expired, as long as
nobody has taken it. A lease is never shortened. If the lock is gone, revoked or
somebody else's, the exit status is 76. Repeat --lock for each lock that
acquire took.`,
		Example: `  cloudlock extend --lock deploy --id "$id" --ttl 30m`,
		Args:    a.parser.LockName,
		RunE:    func(*cobra.Command, []string) error { return extend(a, asJSON) },
	}
	a.parser.Add(c.Flags(), flags.ID, flags.IDFile)
	a.parser.Add(c.Flags(), flags.TTL.WithHelp("last this `DURATION` from now, or forever (default: the lease's own length)").In(""))
	c.Flags().BoolVar(&asJSON, "json", false, "print the lock's status as JSON, or an array for several locks")
	return c
}

func extend(a *cli, asJSON bool) error {
	cfg, targets, err := flags.Targets(a.App, a.line)
	if err != nil {
		return err
	}
	var ttl time.Duration
	if a.line.Has(flags.TTL) { // A ttl in the file or the environment is for taking a lock.
		ttl = cfg.TTL
	}
	ctx := untilSignal()
	locks, err := a.OpenLocks(ctx, targets...)
	if err != nil {
		return err
	}
	id, _, err := a.line.RequiredID()
	if err != nil {
		return err
	}
	statuses := make([]lockfile.Status, len(locks))
	err = a.OnEach(locks, func(i int, lock *lockfile.Lock) (err error) {
		statuses[i], err = lock.Extend(ctx, id, ttl)
		return err
	})
	if err != nil || !asJSON {
		return err
	}
	var out []render.StatusJSON
	for _, status := range statuses {
		out = append(out, render.NewStatusJSON(status))
	}
	if len(out) == 1 {
		return render.JSON(os.Stdout, out[0])
	}
	return render.JSON(os.Stdout, out)
}
