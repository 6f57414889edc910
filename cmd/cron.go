package cmd

import (
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/cron"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/crontab"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
)

type cronOptions struct {
	list, json, addNames, system bool
	run                          string
}

func newCronCommand(a *cli) *cobra.Command {
	var o cronOptions
	c := &cobra.Command{
		Use:   "cron [flags] FILE",
		Short: "Run a crontab on a fleet, each job on one machine",
		Long: `Run the jobs of a crontab, in the foreground. Start a copy on every host or
replica: each firing runs on one of them, as under run. Each job needs a name,
which is its lock, in a comment above it. Flags of run may follow the name, and
replace those given here.

    # cloudlock: dump --retries 2 --timeout 3h
    30 2 * * * pg_dump app | gzip > /mnt/backups/app.gz

A firing that no copy could start is made up within --catch-up. The file is read
again when it changes, or on HUP. TERM or INT lets running jobs finish, and a
second signal stops them.`,
		Example: `  cloudlock cron --add-names old.crontab > jobs.crontab
  cloudlock cron --list jobs.crontab
  cloudlock cron --vendor gcs --bucket acme-locks --capture jobs.crontab
  cloudlock cron --run dump jobs.crontab`,
		Args: o.check,
		RunE: func(c *cobra.Command, args []string) (err error) {
			source := cron.Source{Path: args[0], System: cron.IsSystemPath(args[0])}
			if c.Flags().Changed("system") {
				source.System = o.system
			}
			if source.Flags, err = flags.Cron(a.App, a.line, !o.list && !o.addNames); err != nil {
				return err
			}
			switch {
			case o.list:
				return o.printList(a, source)
			case o.addNames:
				return printWithNames(a, source)
			case c.Flags().Changed("run"):
				return source.RunNow(c.Context(), a.App, o.run)
			default:
				return cron.Serve(c.Context(), a.App, source)
			}
		},
	}
	c.Flags().BoolVar(&o.list, "list", false, "check the file and show its jobs; this needs no store")
	c.Flags().BoolVar(&o.json, "json", false, "with --list, print a JSON array")
	c.Flags().BoolVar(&o.addNames, "add-names", false, "print the file with a name above each job that lacks one")
	c.Flags().StringVar(&o.run, "run", "", "run the job of that `NAME` now, and exit with its status")
	c.Flags().BoolVar(&o.system, "system", false, "the lines have a user field; the default for /etc/crontab and /etc/cron.d")
	a.parser.Add(c.Flags(), flags.OfCron()...)
	return c
}

func (o *cronOptions) check(c *cobra.Command, args []string) error {
	switch run := c.Flags().Changed("run"); {
	case len(args) != 1:
		return config.Usage("cron takes one crontab", "name its file, as in: cloudlock cron jobs.crontab")
	case o.list && o.addNames, run && (o.list || o.addNames):
		return config.Usage("--list, --add-names and --run contradict each other", "keep one of them")
	case o.json && !o.list:
		return config.Usage("--json goes with --list", "for a log in JSON, pass --log-format json")
	default:
		return nil
	}
}

func (o *cronOptions) printList(a *cli, source cron.Source) error {
	jobs, err := source.Check(a.App)
	if err != nil {
		return err
	}
	if len(jobs) == 0 {
		a.Log.Warn(source.Path + " has no job, so nothing would run") // as after a failed --add-names
	}
	lines := make([]crontab.Job, len(jobs))
	for i, j := range jobs {
		lines[i] = j.Job
	}
	if o.json {
		return render.CrontabJSON(os.Stdout, lines, time.Now())
	}
	return render.Crontab(os.Stdout, lines, time.Now())
}

func printWithNames(a *cli, source cron.Source) error {
	text, err := source.WithNames(a.App)
	if err == nil {
		_, err = io.WriteString(os.Stdout, text)
	}
	return err
}

func newCronFiringCommand(a *cli) *cobra.Command {
	return &cobra.Command{
		// The name is there for ps to show.
		Use: cron.FiringCommand + " NAME", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, _ []string) error { return cron.Fire(c.Context(), a.App) },
	}
}
