package cmd

import (
	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
)

func newAcquireCommand(a *cli) *cobra.Command {
	c := &cobra.Command{
		Use:   "acquire [NAME]",
		Short: "Take the lock and print the holder ID",
		Long: `Take the lock for several steps of a pipeline, and print the holder ID and
nothing else. With --keep-alive a background process renews the lease until
release; without it, give a --ttl that covers the steps. If the lock is lost,
only a step under "cloudlock run --id" is stopped.

--lock may be repeated, within one bucket; one ID then holds them all. --shared,
--slots, --pool, --sequence and --keep belong to the --lock before them, or else
to the first. A caller whose --sequence is outdated exits 75.

Keep the ID in a variable, or in an --id-file that no other job uses. With a
shared file, a script that was refused would release the other's lock.`,
		Example: `  id=$(cloudlock acquire --lock deploy --keep-alive --wait 10m) || exit
  trap 'cloudlock release --lock deploy --id "$id"' EXIT
  cloudlock run --lock deploy --id "$id" -- ./deploy.sh

  # Lock the rest of this script.
  cloudlock acquire --lock deploy --while-pid $$ >/dev/null || exit`,
		Args: a.parser.LockName,
		RunE: func(c *cobra.Command, _ []string) error {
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
