package cmd

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/grid"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func newHistoryCommand(a *cli) *cobra.Command {
	var asJSON bool
	c := &cobra.Command{
		Use:   "history [NAME]",
		Short: "Show where the last runs were, and how they went",
		Long: `Show a kept lock's last 20 runs, newest first, and those of each of its slots.
This never writes. Only a kept lock has a history: one that was taken with
--keep, --capture, a period, a key or a sequence.`,
		Example: `  cloudlock history gs://acme-locks/backup`,
		Args:    a.parser.LockName,
		RunE:    func(*cobra.Command, []string) error { return showHistory(a, asJSON) },
	}
	c.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return c
}

func showHistory(a *cli, asJSON bool) error {
	ctx, lock, err := a.openLock(config.Scope{})
	if err != nil {
		return err
	}
	status, err := lock.Status(ctx)
	switch {
	case err != nil:
		return err
	case status.State == lockfile.Foreign:
		return &lockfile.ForeignError{Status: status}
	case !state.IsKept(status):
		a.Log.Warn(lock.URL()+" has no run on record", "hint", "check the name with `cloudlock list`; "+words.KeptHint)
	}
	switch {
	case asJSON:
		return render.HistoryJSON(os.Stdout, status)
	case state.IsKept(status):
		return render.History(grid.ScreenOf(os.Stdout), status)
	default:
		return nil
	}
}
