package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/duration"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/health"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type statusOptions struct{ json bool }

var maxAgeFlag = flags.Flag{Name: "max-age", Help: "check that a run succeeded within this `DURATION`"}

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
		RunE: func(*cobra.Command, []string) error {
			if a.line.Has(maxAgeFlag) {
				return o.checkAge(a)
			}
			return o.show(a)
		},
	}
	a.parser.Add(c.Flags(), flags.ID.WithHelp("exit 76 unless `ID` holds the lock or one of its slots"), flags.IDFile)
	c.Flags().BoolVar(&o.json, "json", false, "print JSON")
	a.parser.Add(c.Flags(), maxAgeFlag)
	return c
}

func (o *statusOptions) show(a *cli) error {
	ctx, lock, err := a.openLock(config.Scope{})
	if err != nil {
		return err
	}
	id, err := a.line.HolderID()
	if err != nil {
		return err
	}
	status, err := lock.Status(ctx)
	if err != nil {
		return err
	}
	if o.json {
		err = render.JSON(os.Stdout, render.NewStatusJSON(status))
	} else {
		err = render.Status(os.Stdout, status)
	}
	if id != "" && !state.Holds(status, id) {
		return &lockfile.LostError{Status: status, Reason: "it is " + status.String()}
	}
	return err
}

// checkAge is a monitor's plug-in, which has to answer in time even if the store does not.
func (o *statusOptions) checkAge(a *cli) error {
	ctx, at, err := a.open(config.Scope{})
	if err != nil {
		return err
	}
	ctx, store, stop := app.WithDeadline(ctx, at.store, 0)
	defer stop()
	lock, err := a.Lock(store, at.Target)
	if err != nil {
		return err
	}
	if id, err := a.line.HolderID(); err != nil || id != "" {
		return cmp.Or(err, config.Usage("--max-age contradicts --id", "each has exit codes of its own: check one at a time"))
	}
	limit, err := duration.Parse(a.line.Raw(maxAgeFlag))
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
		_, err = fmt.Fprint(os.Stdout, render.PluginLine(line))
	case err == nil:
		err = render.JSON(os.Stdout, render.NewStatusJSON(status))
	default:
		err = render.JSON(os.Stdout, map[string]string{"lock": lock.URL(), "error": err.Error()})
	}
	return cmp.Or(err, error(exit.Status(result)))
}
