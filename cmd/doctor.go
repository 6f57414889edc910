package cmd

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/doctor"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers"
)

func newDoctorCommand(a *cli) *cobra.Command {
	var asJSON bool
	c := &cobra.Command{
		Use:   "doctor [NAME]",
		Short: "Prove that this bucket can lock",
		Long: `Show the settings in effect and where each came from, then test the bucket on a
scratch object beside the lock. Each failure comes with its fix. The exit status
is 69 if the bucket cannot lock.`,
		Example: `  cloudlock doctor gs://acme-locks/backup`,
		Args:    a.parser.LockName,
		RunE: func(c *cobra.Command, _ []string) error {
			a.strict = true // It must not vouch for settings that run refuses.
			return a.withStore(c, config.Scope{NameOptional: true}, func(ctx context.Context, store lockfile.Store) error {
				return runDoctor(ctx, a, c, store, asJSON)
			})
		},
	}
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}

func runDoctor(ctx context.Context, a *cli, c *cobra.Command, store lockfile.Store, asJSON bool) error {
	lock, err := a.Lock(store, config.Target{Namespace: a.cfg.Namespace, Name: cmp.Or(a.cfg.Name, "doctor")})
	if err != nil {
		return err
	}
	where := a.cfg.Location
	emulator := where.Vendor == providers.GCP && (os.Getenv("STORAGE_EMULATOR_HOST") != "" || strings.HasPrefix(where.Endpoint, "http://"))
	report := render.DoctorReport{Settings: a.cfg.Settings, Checks: doctor.Examine(ctx, store, lock.Key(), emulator)}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	report.OK = !slices.ContainsFunc(report.Checks, func(check doctor.Check) bool { return check.Result == doctor.Fail })
	if asJSON {
		err = render.JSON(c.OutOrStdout(), report)
	} else {
		err = render.Doctor(c.OutOrStdout(), report)
	}
	if !report.OK {
		a.Log.Error(store.Traits().URL+" cannot lock", "exit_code", exit.Store)
		return exit.Status(exit.Store)
	}
	return err
}
