package cmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func newResumeCommand(a *cli) *cobra.Command {
	var all bool
	var slot string
	c := &cobra.Command{
		Use:   "resume [NAME [--slot SLOT] | --all [PREFIX]]",
		Short: "End a pause",
		Long: `End the lock's pause now. This starts no job: one that skipped its period
meanwhile runs when it is next called. A lock that is not paused is left alone.`,
		Example: `  cloudlock resume gs://acme-locks/backup
  cloudlock resume staging --slot red
  cloudlock resume --all gs://acme-locks/nightly/`,
		Args: a.parser.NameOrPrefix(&all),
		RunE: func(c *cobra.Command, args []string) error {
			if err := checkSlotFlag(c, &slot, all); err != nil {
				return err
			}
			if !all {
				return a.withLock(c, func(ctx context.Context, lock *lockfile.Lock) error { return a.resume(ctx, lock, slot) })
			}
			return a.withAll(c, cmp.Or(args...), func(ctx context.Context, found app.Listing) error {
				found.Locks = slices.DeleteFunc(found.Locks, func(s lockfile.Status) bool { return s.Paused == nil })
				if len(found.Locks) == 0 && found.Err == nil {
					a.Log.Warn("no lock at " + found.Prefix + " was paused")
				}
				return a.ChangeAll(ctx, found, "resumed", func(ctx context.Context, lock *lockfile.Lock) error { return a.resume(ctx, lock, "") })
			})
		},
	}
	c.Flags().BoolVar(&all, "all", false, "resume every lock that list shows")
	c.Flags().StringVar(&slot, "slot", "", "resume only the slot of this `NAME`")
	return c
}

func (a *cli) resume(ctx context.Context, lock *lockfile.Lock, slot string) error {
	found, err := lock.ResumeSlot(ctx, slot)
	what := lockOrSlot(lock, slot)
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

// checkSlotFlag checks and trims the --slot of pause or resume.
func checkSlotFlag(c *cobra.Command, slot *string, all bool) error {
	switch *slot = strings.TrimSpace(*slot); {
	case c.Flags().Changed("slot") && *slot == "":
		return config.Usage("--slot is empty", "`cloudlock status` shows the slots' names"+exit.UnsetHint)
	case *slot != "" && all:
		return config.Usage("--all contradicts --slot", "name the lock that has the slot")
	default:
		return nil
	}
}

func lockOrSlot(lock *lockfile.Lock, slot string) string {
	if slot == "" {
		return lock.URL()
	}
	return "slot " + slot + " of " + lock.URL()
}
