package renewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A Release says what a holder gives up.
type Release struct {
	ID      string
	Targets []config.Target
	// ExitCode, if set, is the result for a kept lock to record.
	ExitCode *int
}

// A Handed is what came of handing a release to the holder's renewer.
type Handed struct {
	// Left are the locks that the caller has to release itself.
	Left []config.Target
	// WorkIsOver is set if this host has seen to their work.
	WorkIsOver bool
	// Loss is set if a lock is known to have been lost.
	Loss error
	// Unfinished is set if the locks stay held, because some of their work cannot be stopped.
	Unfinished error
	// Lapsed is set if the renewer stopped early, so that a lock which is found gone was lost.
	Lapsed bool
}

// Free releases a lock from this process.
func (r Release) Free(ctx context.Context, lock *lockfile.Lock, handed Handed) error {
	switch {
	case handed.WorkIsOver:
		return lock.Finish(ctx, r.ID, r.ExitCode)
	case r.ExitCode != nil:
		return lock.ReleaseWithExitCode(ctx, r.ID, *r.ExitCode)
	default:
		return lock.Release(ctx, r.ID)
	}
}

// Hand has the holder's renewer do the release, if this host has one. One on another host
// stops its work and ends when it next tries to renew.
func (r Release) Hand(ctx context.Context, a *app.App) Handed {
	h, found := findHold(r.ID)
	ask := request{ExitCode: r.ExitCode}
	for _, target := range r.Targets {
		if i := h.indexOf(target); i >= 0 {
			ask.Locks = append(ask.Locks, i)
		}
	}
	if !found || len(ask.Locks) == 0 {
		return Handed{Left: r.Targets}
	}
	if h.isStoppingCaller() {
		// This is the script's trap. Whoever is stopping the script waits for its end, and so for ours.
		return Handed{Loss: h.lostError(ask.Locks[0])}
	}
	ask.Caller, _ = work.FindProcess(os.Getpid()) // Without it, the caller counts as an outsider.

	var handed Handed
	got := h.ask(ctx, ask, func(warning string) { a.Log.Warn(warning) })
	handed.WorkIsOver = got != nil || h.Work != nil
	switch _, stillThere := findHold(r.ID); {
	case ctx.Err() != nil:
		return Handed{Unfinished: context.Cause(ctx)}
	case got == nil && !stillThere:
		got = &answer{Released: ask.Locks} // Its work ended just now.
	case got == nil:
		got = &answer{Survivors: h.takeOver(ctx, a, ask.Caller), Lapse: h.lapse()}
		// If other locks stay held, their keepers have to see the work through or stop it.
		if got.Last = len(got.Survivors) == 0 && len(ask.Locks) == len(h.Locks); got.Last {
			// The guard goes first, or it would take the renewer's death for a loss.
			h.Guard.Signal(syscall.SIGKILL)
			h.Renewer.Signal(syscall.SIGKILL)
		}
		handed.Lapsed = true
	}
	if got.Lapse != "" {
		a.Log.Warn(got.Lapse)
	}
	if len(got.Survivors) > 0 {
		handed.Unfinished = errors.New("the lock is not released yet, because these could not be killed: " + strings.Join(got.Survivors, ", "))
	}
	for _, target := range r.Targets {
		i := h.indexOf(target)
		if i >= 0 {
			handed.Loss = cmp.Or(handed.Loss, h.lostError(i))
		}
		if i < 0 || handed.Unfinished == nil && !slices.Contains(got.Released, i) {
			handed.Left = append(handed.Left, target)
		}
	}
	if got.Last {
		h.remove()
	}
	return handed
}

// lostError returns nil unless the lock is known to have been lost.
func (h hold) lostError(lock int) error {
	loss, lost := h.lossOf(lock)
	if !lost {
		return nil
	}
	return &lockfile.LostError{Status: lockfile.Status{Lock: h.Locks[lock].URL}, Reason: loss.Reason}
}

// isStoppingCaller reports whether the script that called this process is being stopped.
func (h hold) isStoppingCaller() bool {
	_, stopped := work.ReadLoss(h.workLossFile())
	return stopped && h.Work != nil && !h.Work.Interactive && slices.Contains(work.Ancestors(), h.Work.Root)
}

// takeOver does the part of a renewer that has ended or stalled, short of the release. It
// returns the survivors.
func (h hold) takeOver(ctx context.Context, a *app.App, caller work.Process) (survivors []string) {
	_, stopped := work.ReadLoss(h.workLossFile())
	if stopped {
		// The guard may be giving the work its grace.
		limit, cancel := context.WithTimeout(ctx, h.Grace+patience)
		defer cancel()
		ended, stop := h.Guard.Watch(limit, nil)
		defer stop()
		<-ended.Done()
	}
	// What a user has typed since a loss never was under the lock.
	if h.Work != nil && (!stopped || !h.Work.Interactive) {
		stop := h.Work.StopLeftovers(caller, h.Grace)
		if len(stop.Stopped) > 0 {
			a.Log.Warn(LeftoverWarning(stop))
		}
		return stop.Survivors
	}
	return nil
}

// LeftoverWarning names what a release has stopped.
func LeftoverWarning(stop *work.Stop) string {
	return fmt.Sprintf("stopped what was still running under the lock: %s; start a process with %s=true if it is to outlive the lock",
		strings.Join(stop.Stopped, ", "), work.UnguardedVariable)
}
