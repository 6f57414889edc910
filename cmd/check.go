package cmd

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/duration"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/health"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type checkOptions struct {
	late    lateFlag
	timeout string
	json    bool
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
  1  a job is paused, is being retried, missed a run in a pause, still runs
     when its next run is due, or has another schedule on some host
  2  a job's last run failed, its holder died, or it is more than --late overdue
  3  unknown: nothing is critical, but the store failed or timed out, no lock
     there has a history, or the usage is bad`,
		Example: `  cloudlock check gs://acme-locks/
  cloudlock check --late 1h --json nightly/`,
		RunE: func(c *cobra.Command, args []string) error {
			debug.SetTraceback("crash") // or a crash would exit 2, which means "critical"
			var report health.Report
			if report.Failure = flags.OnePrefix(c, args); report.Failure == nil {
				report.Failure = o.examine(a, cmp.Or(args...), &report)
			}
			return o.finish(a, report)
		},
	}
	// A monitor knows only the statuses 0 to 3, and shows only stdout.
	c.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return o.finish(a, health.Report{Failure: a.parser.Explain(c, err)})
	})
	o.late.addTo(c)
	c.Flags().StringVarP(&o.timeout, "timeout", "t", "0", "give up after this `DURATION`; 0 is once the store has been silent for 8s")
	c.Flags().BoolVar(&o.json, "json", false, "print JSON")
	return c
}

// examine enters the locks' problems in the report, and returns why it may be incomplete.
func (o *checkOptions) examine(a *cli, prefix string, report *health.Report) error {
	late, badLate := o.late.parse()
	limit, badLimit := parseDurationFlag("--timeout", o.timeout)
	if err := cmp.Or(badLate, badLimit); err != nil {
		return err
	}
	oneLock := a.line.Has(flags.Lock)
	if oneLock && prefix != "" {
		return config.Usage("a prefix contradicts --lock", "drop one of the two; a prefix may be a URL, as in gs://BUCKET/nightly/")
	}
	ctx, at, err := a.open(config.Scope{Many: !oneLock, Prefix: prefix})
	if err != nil {
		return err
	}
	ctx, store, stop := app.WithDeadline(ctx, at.store, limit)
	defer stop()
	if !oneLock {
		found := a.List(ctx, store, at.Target)
		return cmp.Or(found.Err, report.Judge(found.Prefix, found.Locks, late))
	}
	lock, err := a.Lock(store, at.Target)
	if err != nil {
		return err
	}
	status, err := lock.Status(ctx)
	return cmp.Or(err, report.Judge(lock.URL(), []lockfile.Status{status}, late))
}

// finish prints the report, and returns its verdict as the exit status.
func (o *checkOptions) finish(a *cli, report health.Report) error {
	var err error
	if o.json {
		err = render.CheckJSON(os.Stdout, report)
	} else {
		err = render.Check(os.Stdout, report)
	}
	verdict := report.Verdict()
	if err != nil && verdict != health.Critical {
		verdict = health.Unknown
	}
	if failure := cmp.Or(report.Failure, err); failure != nil {
		problem := "the jobs could not be checked"
		if report.Jobs > 0 {
			problem = "not every job could be checked"
		}
		// A cause that has reached stdout is not repeated, since cron mails both streams.
		a.Log.Error(problem, "error", err, "hint", exit.Hint(failure), "exit_code", int(verdict))
	}
	return exit.Status(verdict)
}

// A lateFlag is --late, which list has too, so that the two can agree.
type lateFlag struct{ text string }

func (f *lateFlag) addTo(c *cobra.Command) {
	c.Flags().StringVar(&f.text, "late", words.Brief(health.DefaultLate), "how overdue a run may be, as a `DURATION`")
}

func (f *lateFlag) parse() (time.Duration, error) { return parseDurationFlag("--late", f.text) }

func parseDurationFlag(name, text string) (time.Duration, error) {
	d, err := duration.Parse(text)
	if err != nil {
		return 0, config.Usage(fmt.Sprintf("%s: %q is not a duration", name, text), err.Error())
	}
	return d, nil
}
