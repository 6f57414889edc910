package cmd

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/health"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type checkOptions struct {
	late string
	json bool
}

func newCheckCommand(a *cli) *cobra.Command {
	var o checkOptions
	c := &cobra.Command{
		Use:   "check [PREFIX]",
		Short: "Tell whether every job under a prefix is well",
		Long: `Read every lock whose name begins with PREFIX, which may also be a URL, or only
the one that --lock names. Print a summary, and a line for each problem. This
never writes, and needs no list of jobs.

Exit status, as for a Nagios plug-in:
  0  all is well
  1  a job is paused, or is still running when its next run is due
  2  a job's last run failed, its holder died, or it is more than --late overdue
  3  unknown: the store failed, no lock there has a history, or bad usage`,
		Example: `  cloudlock check gs://acme-locks/
  cloudlock check --late 1h --json nightly/`,
		RunE: func(c *cobra.Command, args []string) error {
			debug.SetTraceback("crash") // or a crash would exit 2, which means "critical"
			return o.finish(a, c, o.examine(a, c, args))
		},
	}
	// A monitor knows only the statuses 0 to 3, and shows only stdout.
	c.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return o.finish(a, c, health.Report{Failure: a.parser.Explain(c, err)})
	})
	c.Flags().StringVar(&o.late, "late", words.Brief(health.DefaultLate), "how overdue a run may be, as a `DURATION`")
	c.Flags().BoolVar(&o.json, "json", false, "print JSON")
	return c
}

func (o *checkOptions) examine(a *cli, c *cobra.Command, args []string) (report health.Report) {
	late, err := config.ParseDuration(o.late)
	oneLock := a.line.Has(flags.Lock)
	switch badPrefix := flags.OnePrefix(c, args); {
	case err != nil:
		report.Failure = config.Usage(fmt.Sprintf("--late: %q is not a duration", o.late), err.Error())
	case badPrefix != nil:
		report.Failure = badPrefix
	case len(args) == 1 && oneLock:
		report.Failure = config.Usage("a prefix contradicts --lock", "drop one of the two; a prefix may be a URL, as in gs://BUCKET/nightly/")
	case oneLock:
		report.Failure = a.withLock(c, func(ctx context.Context, lock *lockfile.Lock) error {
			status, err := lock.Status(ctx)
			return cmp.Or(err, report.Judge(lock.URL(), []lockfile.Status{status}, late))
		})
	default:
		report.Failure = a.withListing(c, cmp.Or(args...), func(_ context.Context, found app.Listing) error {
			return cmp.Or(found.Err, report.Judge(found.Prefix, found.Locks, late))
		})
	}
	return report
}

// finish prints the report, and returns its verdict as the exit status.
func (o *checkOptions) finish(a *cli, c *cobra.Command, report health.Report) error {
	var err error
	if o.json {
		err = render.CheckJSON(c.OutOrStdout(), report)
	} else {
		err = render.Check(c.OutOrStdout(), report)
	}
	if failure := cmp.Or(report.Failure, err); failure != nil {
		// A cause that has reached stdout is not repeated, since cron mails both streams.
		a.Log.Error("the jobs could not be checked", "error", err, "hint", exit.Hint(failure), "exit_code", int(health.Unknown))
		return exit.Status(health.Unknown)
	}
	return exit.Status(report.Verdict())
}
