package cmd

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/grid"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/internal/lockurl"
)

type listOptions struct {
	json, prometheus bool
	late             lateFlag
}

func newListCommand(a *cli) *cobra.Command {
	var o listOptions
	c := &cobra.Command{
		Use:   "list [PREFIX]",
		Short: "Show every lock under a prefix",
		Long: `Show every lock in the namespace whose name begins with PREFIX, which may also
be a URL. This never writes, and does not read objects too large to be locks.

RUNS shows the last ten runs, with the newest on the right: "." succeeded,
"X" failed, "-" was missed, and "o" was acquired and released.

On a terminal the table fits the screen, and the locks that need attention come
last: "!" is critical, "*" a warning and "?" unknown, as in check. A pipe gets
every column, uncut.`,
		Example: `  cloudlock list gs://acme-locks/
  cloudlock list --json nightly/
  cloudlock list --prometheus gs://acme-locks/`,
		Args: flags.OnePrefix,
		RunE: func(c *cobra.Command, args []string) error {
			late, err := o.late.parse()
			if err != nil {
				return err
			}
			if o.json && o.prometheus {
				return config.Usage("--json contradicts --prometheus", "drop one of the two")
			}
			// A URL in --lock has a use, since it names the bucket.
			if a.line.Has(flags.Lock) && !lockurl.Is(a.line.Text(flags.Lock)) {
				return config.Usage("list takes no name in --lock", "use `cloudlock list PREFIX` for some locks, or `cloudlock status NAME` for one")
			}
			ctx, at, err := a.open(config.Scope{Many: true, Prefix: cmp.Or(args...)})
			if err != nil {
				return err
			}
			return o.print(a.List(ctx, at.store, at.Target), late)
		},
	}
	c.Flags().BoolVar(&o.json, "json", false, "print a JSON array")
	c.Flags().BoolVar(&o.prometheus, "prometheus", false, "print gauges for node_exporter's textfile collector")
	o.late.addTo(c)
	return c
}

func (o *listOptions) print(found app.Listing, late time.Duration) error {
	switch screen := grid.ScreenOf(os.Stdout); {
	case found.Err != nil && (o.json || o.prometheus || len(found.Locks) == 0):
		return found.Err // a script must not take part of the list for all of it
	case o.prometheus:
		return render.Metrics(os.Stdout, found.Locks, late)
	case o.json:
		out := make([]render.StatusJSON, len(found.Locks))
		for i, status := range found.Locks {
			out[i] = render.NewStatusJSON(status)
		}
		return render.JSON(os.Stdout, out)
	case screen.Terminal:
		return cmp.Or(found.Err, render.Overview(screen, found.Prefix, found.Locks, late))
	default:
		return cmp.Or(found.Err, render.List(os.Stdout, found.Locks))
	}
}
