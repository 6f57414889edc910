package cmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func newResumeCommand(a *cli) *cobra.Command {
	var all bool
	c := &cobra.Command{
		Use:   "resume [NAME [--slot SLOT] | --all [PREFIX]]",
		Short: "End a pause",
		Long: `End the lock's pause now. This starts no job: one that skipped its period
meanwhile runs when it is next called. A lock that is not paused is left alone.`,
		Example: `  cloudlock resume gs://acme-locks/backup
  cloudlock resume staging --slot red
  cloudlock resume --all gs://acme-locks/nightly/`,
		Args: a.parser.NameOrPrefix(&all),
		RunE: func(_ *cobra.Command, args []string) error { return runResume(a, all, cmp.Or(args...)) },
	}
	c.Flags().BoolVar(&all, "all", false, "resume every lock that list shows")
	a.parser.Add(c.Flags(), flags.Slot.WithHelp("resume only the slot of this `NAME`"))
	return c
}

func runResume(a *cli, all bool, prefix string) error {
	slot, err := slotUnlessAll(a.line, all)
	if err != nil {
		return err
	}
	if !all {
		ctx, lock, err := a.openLock(config.Scope{})
		if err != nil {
			return err
		}
		return resume(ctx, a, lock, slot)
	}
	ctx, found, err := a.openAll(config.Scope{Many: true, Prefix: prefix})
	if err != nil {
		return err
	}
	found.Locks = slices.DeleteFunc(found.Locks, func(s lockfile.Status) bool { return s.Paused == nil })
	if len(found.Locks) == 0 && found.Err == nil {
		a.Log.Warn("no lock at " + found.Prefix + " was paused")
	}
	return a.ChangeAll(ctx, found, "resumed", func(ctx context.Context, lock *lockfile.Lock) error { return resume(ctx, a, lock, "") })
}

func resume(ctx context.Context, a *cli, lock *lockfile.Lock, slot string) error {
	found, err := lock.ResumeSlot(ctx, slot)
	what := words.LockOrSlot(lock.URL(), slot)
	switch {
	case err != nil:
		return err
	case found.Paused == nil:
		a.Log.Warn(what+" was not paused", "hint", pausedSlotsHint(ctx, lock))
	default:
		a.Log.Info(fmt.Sprintf("resumed %s; it was paused %s", what, words.Pause(found)))
	}
	return nil
}

// pausedSlotsHint is for a user who has resumed the wrong thing. It may be empty.
func pausedSlotsHint(ctx context.Context, lock *lockfile.Lock) string {
	status, _ := lock.Status(ctx) // without it there is no hint
	for _, slot := range status.Slots() {
		if slot.Paused != nil {
			return "the slot " + slot.Slot + " is: pass --slot " + slot.Slot
		}
	}
	return ""
}
