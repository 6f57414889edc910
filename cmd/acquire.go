package cmd

import (
	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

func newAcquireCommand(a *cli) *cobra.Command {
	c := &cobra.Command{
		Use:   "acquire [NAME]",
		Short: "Take the lock and print the holder ID",
		Long: `Take the lock for the rest of a script or for several steps of a pipeline, and
print the holder ID and nothing else.

With --while-pid, the lock covers that process and its descendants. They are
stopped before anybody else can take it, and it is released when all have ended.
Without it, only a step under "cloudlock run --id" is stopped.

A background process renews the lease until release or --timeout. A lease that
is given as --ttl stays fixed, unless --keep-alive or --while-pid is given too.

--lock may be repeated, within one bucket; one ID then holds them all. --shared,
--slots, --pool, --sequence and --keep belong to the --lock before them, or else
to the first. A caller whose --sequence is outdated exits 75.`,
		Example: `  # Lock the rest of this script.
  cloudlock acquire --lock deploy --wait 10m --while-pid $$ >/dev/null || exit

  # Hold the lock across steps that share only a file.
  cloudlock acquire --lock deploy --wait 10m --id-file lock.id
  cloudlock run --lock deploy --id-file lock.id -- ./deploy.sh
  cloudlock release --lock deploy --id-file lock.id`,
		Args: a.parser.LockName,
		RunE: func(c *cobra.Command, _ []string) error {
			guard.SurviveBrokenPipe()
			if a.line.Has(flags.RenewerOf) {
				return renewer.Run(c.Context(), a.App, c.InOrStdin(), c.OutOrStdout())
			}
			spec, err := flags.Acquire(a.App, a.line)
			if err != nil {
				return err
			}
			return job.Acquire(c.Context(), a.App, spec, c.OutOrStdout()).Exit()
		},
	}
	a.parser.Add(c.Flags(), flags.OfAcquire...)
	return c
}
