package cmd

import (
	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

func newRunCommand(a *cli) *cobra.Command {
	c := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Hold the lock while a command runs",
		Long: `Take the lock, run the command, and release the lock once the command and its
descendants have ended. The lease is renewed meanwhile; if that fails, the job
is stopped before anybody else can take the lock.

If the lock is busy, run exits 75, or waits its turn with --wait. If the period
is claimed, the key is done or the sequence is outdated, it skips the job and
exits 0.`,
		Example: `  cloudlock run --lock gs://acme-locks/backup -- ./backup.sh
  cloudlock run --lock deploy --wait 10m -c 'make deploy'
  cloudlock run --lock report --schedule '30 2 * * *' -- ./report.sh`,
		Annotations: flags.Layout(flags.FirstOfRun, runNotes),
		RunE: func(c *cobra.Command, _ []string) error {
			guard.SurviveBrokenPipe()             // A warning that nobody reads must not cost the run.
			spec, err := flags.Run(a.App, a.line) // That package says how to add a flag.
			if err != nil {
				return err
			}
			return job.Run(c.Context(), a.App, spec).Exit()
		},
	}
	c.Flags().SetInterspersed(false)
	a.parser.Add(c.Flags(), flags.OfRun...)
	return c
}

// runNotes follow the flags in the help.
const runNotes = `More examples:
  cloudlock run --lock db --schedule @daily --catch-up 6h --retries 2 -- ./dump
  cloudlock run --lock sync --every 1h --capture --ping @sync.ping -- ./sync.sh
  cloudlock run --lock migrate --once v7 --wait 5m -- ./migrate.sh
  cloudlock run --lock prod --wait 20m --sequence "$BUILD" -- ./deploy.sh
  cloudlock run --lock staging --pool a,b,c -c './e2e "$CLOUDLOCK_SLOT"'
  cloudlock run --lock db --shared --lock backups --slots 4 -- ./dump.sh

--lock may be repeated, within one bucket. --shared, --slots, --pool, --every,
--schedule, --once, --sequence, --keep and --min-hold belong to the --lock
before them, or else to the first.

The exit status is the job's, or: 64 bad usage, 69 store failure, 75 busy,
76 lock lost, 124 timed out, 126 not executable, 127 not found.

The job gets these variables:

    CLOUDLOCK_HELD_LOCK     the URL of the lock, or of the first one given
    CLOUDLOCK_HELD_ID       the holder's ID
    CLOUDLOCK_HELD_IDS      that ID, and those of the runs around this one
    CLOUDLOCK_SLOT          the slot, under --slots or --pool
    CLOUDLOCK_FENCE         a number that rises with each holder of a kept lock
    CLOUDLOCK_SLOT_N        with several locks, the slot of the Nth given
    CLOUDLOCK_FENCE_N       with several locks, the fence of the Nth given
    CLOUDLOCK_SCHEDULED_AT  when the run was due, under --schedule or --every
    CLOUDLOCK_ATTEMPT       which attempt at that run this is, from 1`
