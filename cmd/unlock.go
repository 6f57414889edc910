package cmd

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type unlockOptions struct {
	reason     string
	force, now bool
}

func newUnlockCommand(a *cli) *cobra.Command {
	var o unlockOptions
	c := &cobra.Command{
		Use:   "unlock [NAME] (--id ID | --slot NAME | --force)",
		Short: "Take the lock away from its holder",
		Long: `Stop the job that holds the lock, wherever it runs. unlock revokes the lease.
The holder notices at its next renewal, stops its job and frees the lock. unlock
returns then, or when the lease has run out. It never touches a later holder.

On a lock with slots, --id or --slot frees one, and --force alone frees all.

If acquire took the lock and no step is running, there is no job to stop. unlock
then waits for the holder's release, or for the end of the lease.`,
		Example: `  cloudlock unlock backup --force --reason 'stuck on a dead mount'
  cloudlock unlock staging --slot blue
  cloudlock unlock deploy --id 5f2c9e0b7a1d4c3e8b6a0f9d2e7c1b4a --now`,
		Args: a.parser.LockName,
		RunE: func(*cobra.Command, []string) error { return o.run(a) },
	}
	a.parser.Add(c.Flags(), flags.ID.WithHelp("act only if `ID` is the holder"), flags.IDFile)
	a.parser.Add(c.Flags(), flags.Slot.WithHelp("act only on whoever holds the slot of this `NAME`"))
	c.Flags().StringVar(&o.reason, "reason", "", "put this `TEXT` in the stopped job's log, and in the history")
	c.Flags().BoolVar(&o.force, "force", false, "act on whoever holds the lock")
	c.Flags().BoolVar(&o.now, "now", false, "do not wait for the holder to stop, and risk two jobs at once")
	return c
}

func (o *unlockOptions) run(a *cli) error {
	ctx, lock, err := a.openLock(config.Scope{})
	if err != nil {
		return err
	}
	id, err := a.line.HolderID()
	if err != nil {
		return err
	}
	slot, err := a.line.SlotName()
	switch {
	case err != nil:
		return err
	case id == "" && slot == "" && !o.force:
		return config.Usage("unlock needs --id or --force", "`cloudlock status` shows the holder's ID; --force acts on whoever it is, and --slot NAME on one slot's holder")
	}
	found, err := lock.Unlock(ctx, lockfile.UnlockOptions{
		ID: id, Slot: slot, Reason: strings.TrimSpace(o.reason), Now: o.now, OnWait: a.unlockWaitLine(ctx),
	})
	what := words.LockOrSlot(lock.URL(), found.Slot)
	switch {
	case err != nil:
		return err
	case found.State == lockfile.Free && state.PeriodOf(found).Retry != nil:
		a.Log.Info(what + " was free, and its retries are now called off")
	case found.State == lockfile.Free && found.AvailableIn == 0:
		hint := ""
		if !state.IsKept(found) && found.Slot == "" {
			hint = "if a job is running, check the lock's name with `cloudlock list`"
		}
		a.Log.Info(what+" was already free", "hint", hint)
	case o.now && state.HasLease(found):
		a.Log.Warn(fmt.Sprintf("freed %s without waiting, so a job that is still running under it may overlap the next one; it was %s", what, words.FormerState(found)))
	default:
		a.Log.Info(fmt.Sprintf("unlocked %s; it was %s", what, words.FormerState(found)))
	}
	return nil
}

// unlockWaitLine shows unlock's wait, and first warns if no holder will cut it short.
func (a *cli) unlockWaitLine(ctx context.Context) func(lockfile.Status) {
	show := a.WaitLine(ctx, lockfile.Forever, slog.LevelInfo, false)
	warned := false
	return func(status lockfile.Status) {
		if why, risk := whyUnlockWaits(status); why != "" && !warned {
			warned = true
			hint := "--now frees the lock at once, but " + risk
			if status.Unattended && !status.Guarded && status.Holder != nil {
				hint = "once the work has ended, `cloudlock release` with --id " + status.Holder.ID + " frees it; " + hint
			}
			a.Log.Warn(fmt.Sprintf("%s, so this waits up to %s, until the lease ends", why, words.Brief(status.ExpiresIn)), "hint", hint)
		}
		show(status)
	}
}

// whyUnlockWaits says why nobody will notice a revocation, and what not waiting
// risks. Both are empty if the holder will notice.
func whyUnlockWaits(s lockfile.Status) (why, risk string) {
	switch {
	case s.Unattended && !s.Guarded:
		return "acquire took this lock without --while-pid, and nothing will stop the work", "whatever its holder is still doing may overlap the next job"
	case s.State == lockfile.Closing:
		return "a request to delete the object may still arrive", "that delete could then free it under the next job, and let two overlap"
	case s.Holder == nil:
		return "this lock's holder cannot be told to stop", "its job may overlap the next one"
	default:
		return "", ""
	}
}
