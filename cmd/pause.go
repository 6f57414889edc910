package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/duration"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type pauseOptions struct {
	length, reason string
	all            bool
}

func newPauseCommand(a *cli) *cobra.Command {
	var o pauseOptions
	c := &cobra.Command{
		Use:   "pause [NAME [--slot SLOT] | --all [PREFIX]] --for DURATION",
		Short: "Start no job under the lock for a while",
		Long: `Keep new jobs from starting, until the time is up or resume is called. A job
that is running is left alone, and so is the history. Meanwhile a caller with
--every or --schedule skips, unless it has --again, or waits with --catch-up or
--retries. Any other is busy. pause says which scheduled runs it covers.

--slot takes one member out of a pool, and callers get the others.

--all pauses every lock that list shows. A lock that is neither kept nor held
has no object, so it has to be paused by name.`,
		Example: `  cloudlock pause backup --for 2h --reason 'database upgrade'
  cloudlock pause staging --slot red --for 2d
  cloudlock pause --all gs://acme-locks/nightly/ --for 1d`,
		Args: a.parser.NameOrPrefix(&o.all),
		RunE: func(_ *cobra.Command, args []string) error { return o.run(a, cmp.Or(args...)) },
	}
	c.Flags().StringVar(&o.length, "for", "", "end the pause after this `DURATION`")
	c.Flags().StringVar(&o.reason, "reason", "", "show this `TEXT` to callers, and in status and check")
	a.parser.Add(c.Flags(), flags.Slot.WithHelp("pause only the slot of this `NAME`"))
	c.Flags().BoolVar(&o.all, "all", false, "pause every lock that list shows")
	return c
}

func (o *pauseOptions) run(a *cli, prefix string) error {
	length, err := duration.Parse(o.length)
	if err != nil || length == 0 {
		return config.Usage("pause needs --for with a positive duration", "write one such as --for 90m or --for 2d; a pause always ends, so that none is forgotten")
	}
	slot, err := slotUnlessAll(a.line, o.all)
	if err != nil {
		return err
	}
	pause := func(ctx context.Context, lock *lockfile.Lock) error {
		status, err := lock.PauseSlot(ctx, slot, length, o.reason)
		if err != nil {
			return err
		}
		message := fmt.Sprintf("paused %s for %s", words.LockOrSlot(lock.URL(), slot), words.BriefLimit(length))
		if firings, known := status.PausedFirings(); known {
			message += ", which covers " + words.Firings(firings)
		}
		a.Log.Info(message)
		if slot == "" {
			o.warnOfSurprises(ctx, a, lock)
		} else if len(state.Occupied(status)) > 0 {
			a.Log.Warn("a job is still running in that slot", "hint", "a pause leaves it alone; `cloudlock unlock --slot "+slot+"` stops it")
		}
		return nil
	}
	// The scope is strict, because a pause under a mistaken name would hold back no job.
	if !o.all {
		ctx, lock, err := a.openLock(config.Scope{Strict: true})
		if err != nil {
			return err
		}
		return pause(ctx, lock)
	}
	ctx, found, err := a.openAll(config.Scope{Many: true, Prefix: prefix, Strict: true})
	if err != nil {
		return err
	}
	if len(found.Locks) == 0 && found.Err == nil {
		return config.Usage("no lock is at "+found.Prefix+", so nothing was paused", "check the spelling; a lock that is neither kept nor held has to be paused by name")
	}
	return a.ChangeAll(ctx, found, "paused", pause)
}

// slotUnlessAll returns the --slot of pause or resume.
func slotUnlessAll(line flags.Line, all bool) (string, error) {
	slot, err := line.SlotName()
	if slot != "" && all {
		return "", config.Usage("--all contradicts --slot", "name the lock that has the slot")
	}
	return slot, err
}

// warnOfSurprises speaks up if the pause does less than its user may think.
func (o *pauseOptions) warnOfSurprises(ctx context.Context, a *cli, lock *lockfile.Lock) {
	switch status, err := lock.Status(ctx); {
	case err != nil:
		a.Log.Warn("cannot tell whether a job is still running under "+lock.URL(), "error", err)
	case len(state.Occupied(status)) > 0:
		a.Log.Warn("a job is still running under "+lock.URL(), "hint", "a pause leaves it alone; `cloudlock unlock --force` stops it")
	case !state.IsKept(status) && !o.all:
		a.Log.Warn(lock.URL()+" has no holder and no run on record", "hint", "check that this is the name that its jobs use; `cloudlock list` shows the kept locks")
	}
}
