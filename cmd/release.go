package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/idfile"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/turn"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

type releaseOptions struct{ strict bool }

var exitCodeFlag = flags.Flag{Name: "exit-code", Help: "record in a kept lock's history that the work ended with `N`; 0 is a success"}

func newReleaseCommand(a *cli) *cobra.Command {
	var o releaseOptions
	c := &cobra.Command{
		Use:   "release [NAME] --id ID",
		Short: "Give up a lock that acquire took",
		Long: `Release a lock that ID holds. What still runs under it is stopped first: a
"run --id" step, and what a --while-pid script has left running. The process
that renews the lease ends too.

Repeat --lock for each lock that acquire took.

This is meant for clean-up steps, and must not mask the failure that led to one:
with no ID, on another holder's lock or on a store error it warns and exits 0.
It exits 76 if the process that renews the lease knows that the lock was lost.`,
		Example: `  cloudlock release --lock deploy --id "$id" --exit-code $?`,
		Args:    a.parser.LockName,
		RunE:    func(*cobra.Command, []string) error { return o.run(a) },
	}
	a.parser.Add(c.Flags(), flags.ID, flags.IDFile)
	c.Flags().BoolVar(&o.strict, "strict", false, "exit 64 with no ID, 76 if ID is not the holder, and 69 on a store error")
	a.parser.Add(c.Flags(), exitCodeFlag)
	return c
}

func (o *releaseOptions) run(a *cli) error {
	_, targets, settingsErr := flags.Targets(a.App, a.line)
	id, borrowed, err := a.line.RequiredID()
	if err != nil {
		// The acquire step may have failed for a bad setting, so that is no news.
		return o.excuse(a, err)
	}
	if borrowed {
		return o.endTurn(a, id)
	}
	// A script that shares the file may have failed before its own acquire, and run its trap.
	if file := idfile.File(a.line.Raw(flags.IDFile)); file != "" && !renewer.Guards(id) {
		if script, found := file.OtherScript(id); found {
			return o.excuse(a, config.Usage(fmt.Sprintf("the ID in %s is that of another script, which is still running as process %d", file, script.PID),
				"to free the lock under it on purpose, pass the ID as --id"))
		}
	}
	release := renewer.Release{ID: id, Targets: targets}
	if a.line.Has(exitCodeFlag) {
		// A bad value is no reason to leave the lock held.
		if code, err := config.ParseExitCode(a.line.Raw(exitCodeFlag)); err != nil {
			a.Log.Warn("--exit-code is not valid, so no result is recorded", "hint", err.Error())
		} else {
			release.ExitCode = &code
		}
	}

	ctx := untilSignal()
	// The renewer needs none of our settings and credentials, which may be gone by now.
	handed := release.Hand(ctx, a.App)
	if len(handed.Left) > 0 {
		if err = settingsErr; err == nil {
			err = o.free(ctx, a, release, handed)
		}
	}
	switch {
	case handed.Loss != nil:
		return handed.Loss
	case err == nil && handed.Unfinished != nil && ctx.Err() == nil:
		return o.excuse(a, handed.Unfinished)
	default:
		return cmp.Or(err, handed.Unfinished)
	}
}

// endTurn is the release of a borrowed lock, which stays with its holder.
func (o *releaseOptions) endTurn(a *cli, id string) error {
	stop := turn.EndScript(id)
	if len(stop.Stopped) > 0 {
		a.Log.Warn(renewer.LeftoverWarning(stop))
	}
	if len(stop.Survivors) > 0 {
		return o.excuse(a, errors.New("this script keeps its turn until it ends, because these could not be killed: "+strings.Join(stop.Survivors, ", ")))
	}
	return nil
}

// free releases the locks that no renewer has.
func (o *releaseOptions) free(ctx context.Context, a *cli, release renewer.Release, handed renewer.Handed) error {
	excuse := func(err error) error {
		if code := exit.Code(err); code == exit.Store || code == exit.Lost && !handed.Lapsed && handed.Loss == nil {
			return o.excuse(a, err)
		}
		return err
	}
	locks, err := a.OpenLocks(ctx, handed.Left...)
	if err != nil {
		return excuse(err)
	}
	return a.OnEach(locks, func(_ int, lock *lockfile.Lock) error { return excuse(release.Free(ctx, lock, handed)) })
}

// excuse turns err into a warning, unless --strict was given.
func (o *releaseOptions) excuse(a *cli, err error) error {
	if o.strict {
		return err
	}
	a.Log.Warn("release", "error", err)
	return nil
}
