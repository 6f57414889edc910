package cmd

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// exitNoOutput is the status of logs when it has nothing to show.
const exitNoOutput = 1

type logsOptions struct{ failed, raw bool }

func newLogsCommand(a *cli) *cobra.Command {
	var o logsOptions
	c := &cobra.Command{
		Use:   "logs [NAME]",
		Short: "Show the output that run --capture stored",
		Long: `Print the end of the output of the last run that had --capture, on whichever
host it ran. A line on stderr says which run that was.

The exit status is 1 if no such output is stored.`,
		Example: `  cloudlock logs gs://acme-locks/backup
  cloudlock logs gs://acme-locks/backup --failed`,
		Args: a.parser.LockName,
		RunE: func(*cobra.Command, []string) error { return o.run(a) },
	}
	c.Flags().BoolVar(&o.failed, "failed", false, "show the last run that failed")
	c.Flags().BoolVar(&o.raw, "raw", false, "do not escape control characters and CI commands")
	return c
}

func (o *logsOptions) run(a *cli) error {
	ctx, lock, err := a.openLock(config.Scope{})
	if err != nil {
		return err
	}
	status, err := lock.Status(ctx)
	if err != nil {
		return err
	}
	output, err := lock.Output(ctx, o.failed)
	if err != nil {
		return err
	}
	latest := o.latestRun(status)
	if output == nil {
		o.explainAbsence(a, status, latest)
		return exit.Status(exitNoOutput)
	}

	// Older output must not pass for that of the run which somebody is looking into.
	if latest != nil && latest.StartedAt.After(output.StartedAt) {
		a.Log.Warn("no output is stored for a later run, which " + words.Run(latest))
	}
	if len(output.Text) == 0 {
		a.Log.Info("nothing was printed by the run that " + words.Run(&output.PastRun))
	} else {
		a.Log.Info("the output of the run that " + words.Run(&output.PastRun))
	}
	a.Stderr.Flush()
	text := string(output.Text)
	if !o.raw {
		text = console.EscapeLines(text)
	}
	_, err = io.WriteString(os.Stdout, text)
	return err
}

// latestRun returns the newest run of the kind that was asked for, in any slot.
func (o *logsOptions) latestRun(status lockfile.Status) *lockfile.PastRun {
	var latest *lockfile.PastRun
	for _, run := range state.AllRuns(status) {
		wanted := run.Outcome == lockfile.Failed || run.Outcome == lockfile.Succeeded && !o.failed
		if wanted && (latest == nil || run.StartedAt.After(latest.StartedAt)) {
			latest = &run.PastRun
		}
	}
	return latest
}

func (o *logsOptions) explainAbsence(a *cli, status lockfile.Status, latest *lockfile.PastRun) {
	problem, hint := status.Lock+" has no run on record", "check the lock's name; output is stored only by `run --capture` or `cron --capture`"
	switch {
	case latest != nil:
		problem = status.Lock + " has no output for its run that " + words.Run(latest)
		hint = "output is stored only by `run --capture` or `cron --capture`, and only if its host outlives the job"
	case o.failed && status.LastSuccess != nil:
		problem, hint = status.Lock+" has no failed run on record", "drop --failed to see the last run"
	case status.State == lockfile.Held:
		problem, hint = status.Lock+" has no output yet; it is "+status.String(), "`cloudlock run --capture` stores its output when the job ends"
	}
	a.Log.Error(problem, "hint", hint, "exit_code", exitNoOutput)
}
