package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/health"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type statusOptions struct {
	json   bool
	maxAge string
}

func newStatusCommand(a *cli) *cobra.Command {
	var o statusOptions
	c := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show who holds the lock, and how the last run went",
		Long: `Show the lock's state. This never writes, and exits 0 whenever the state could
be read.

With --max-age it is a Nagios plug-in that notices when nobody ran the job. It
prints one line, and exits 0 if a run succeeded within that time, 2 if none did,
and 3 if it cannot tell. Only a kept lock has a history.`,
		Example: `  cloudlock status gs://acme-locks/backup
  cloudlock status gs://acme-locks/backup --max-age 25h`,
		Args: a.parser.LockName,
		RunE: func(c *cobra.Command, _ []string) error {
			act := func(ctx context.Context, lock *lockfile.Lock) error { return o.run(ctx, a, c, lock) }
			if c.Flags().Changed("max-age") {
				return a.withMonitoredLock(c, 0, act)
			}
			return a.withLock(c, act)
		},
	}
	a.parser.Add(c.Flags(), flags.ID.Described("", "exit 76 unless `ID` holds the lock or one of its slots"), flags.IDFile)
	c.Flags().BoolVar(&o.json, "json", false, "print JSON")
	c.Flags().StringVar(&o.maxAge, "max-age", "", "check that a run succeeded within this `DURATION`")
	return c
}

func (o *statusOptions) run(ctx context.Context, a *cli, c *cobra.Command, lock *lockfile.Lock) error {
	id, err := a.line.HolderID()
	if err != nil {
		return err
	}
	if c.Flags().Changed("max-age") {
		if id != "" {
			return config.Usage("--max-age contradicts --id", "each has exit codes of its own: check one at a time")
		}
		return o.checkAge(ctx, c, lock)
	}

	status, err := lock.Status(ctx)
	if err != nil {
		return err
	}
	if o.json {
		err = render.JSON(c.OutOrStdout(), render.NewStatusJSON(status))
	} else {
		err = render.Status(c.OutOrStdout(), status)
	}
	if id != "" && !state.Holds(status, id) {
		return &lockfile.LostError{Status: status, Reason: "it is " + status.String()}
	}
	return err
}

func (o *statusOptions) checkAge(ctx context.Context, c *cobra.Command, lock *lockfile.Lock) error {
	limit, err := config.ParseDuration(o.maxAge)
	if err != nil || limit == 0 {
		return config.Usage("--max-age is not a positive duration", "write one such as 90m, 25h or 8d")
	}
	status, err := lock.Status(ctx)
	if ctx.Err() != nil && !cause.Is[*lockfile.StoreError](context.Cause(ctx)) {
		return context.Cause(ctx) // a signal, and not the deadline
	}
	result, line := health.Unknown, fmt.Sprint("UNKNOWN: ", err)
	if err == nil {
		result, line = health.JudgeAge(status, limit)
	}
	switch {
	case !o.json:
		_, err = fmt.Fprint(c.OutOrStdout(), render.PluginLine(line))
	case err == nil:
		err = render.JSON(c.OutOrStdout(), render.NewStatusJSON(status))
	default:
		err = render.JSON(c.OutOrStdout(), map[string]string{"lock": lock.URL(), "error": err.Error()})
	}
	return cmp.Or(err, error(exit.Status(result)))
}
