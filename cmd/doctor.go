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
		RunE:    func(*cobra.Command, []string) error { return runDoctor(a, asJSON) },
	}
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}

func runDoctor(a *cli, asJSON bool) error {
	// It must not vouch for settings that run refuses.
	ctx, at, err := a.open(config.Scope{NameOptional: true, Strict: true})
	if err != nil {
		return err
	}
	lock, err := a.Lock(at.store, config.Target{Namespace: at.Namespace, Name: cmp.Or(at.Name, "doctor")})
	if err != nil {
		return err
	}
	where := at.Location
	emulator := where.Vendor == providers.GCP && (os.Getenv("STORAGE_EMULATOR_HOST") != "" || strings.HasPrefix(where.Endpoint, "http://"))
	report := render.DoctorReport{Settings: at.Settings, Checks: doctor.Examine(ctx, at.store, lock.Key(), emulator)}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	report.OK = !slices.ContainsFunc(report.Checks, func(check doctor.Check) bool { return check.Result == doctor.Fail })
	if asJSON {
		err = render.JSON(os.Stdout, report)
	} else {
		err = render.Doctor(os.Stdout, report)
	}
	if !report.OK {
		a.Log.Error(at.store.Traits().URL+" cannot lock", "exit_code", exit.Store)
		return exit.Status(exit.Store)
	}
	return err
}
