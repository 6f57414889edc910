package job

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/turn"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// turnCheckGap is how often a borrower tries for its turn, which takes no request.
const turnCheckGap = 20 * time.Millisecond

const turnFileHint = "--reentrant takes turns through a file in /tmp; if that cannot be written, set TMPDIR"

// A loan is what makes it safe to run under the locks of a run around this one: that run
// will stop this one, and the others that borrow from it keep out.
type loan struct {
	guards []*os.File
	turns  []*turn.Turn
}

func (l *loan) endTurns() {
	for _, t := range l.turns {
		t.End()
	}
	l.turns = nil
}

func (l *loan) end() {
	l.endTurns()
	closeAll(l.guards)
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// borrow secures the locks that the plan borrows, or else changes the plan to take them.
func (r *run) borrow(ctx context.Context) error {
	if len(r.plan.borrowed) == 0 {
		return nil
	}
	r.loan.guards = r.plan.claimGuards(r.Log)
	if err := r.loan.awaitTurns(ctx, r.App, r.spec.Locking, r.plan); err != nil {
		return err
	}
	files := slices.Clone(r.loan.guards)
	for _, t := range r.loan.turns {
		files = append(files, t.Files()...)
	}
	return r.supervisor.HoldOpen(files)
}

// withTurns tells the runs inside the job of this one's turns.
func (l *loan) withTurns(env []string) []string {
	if len(l.turns) == 0 {
		return env
	}
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, turn.Variable+"=") })
	return append(env, turn.Variable+"="+turn.Environment(l.turns))
}

// An outerLease stands for the lease of a job whose locks are all borrowed. It never ends,
// because the guard of the run that holds them stops this process and its job in time.
type outerLease struct{ grace time.Duration }

func (outerLease) Remaining() time.Duration { return 50 * 365 * 24 * time.Hour }

func (l outerLease) Grace() time.Duration { return l.grace }

func (outerLease) Renewed() <-chan struct{} { return nil }

// allowedTime returns what limits the job.
func (r *run) allowedTime() (allowed supervise.Lease, lost <-chan struct{}) {
	if r.lease == nil {
		return outerLease{r.spec.Process.Grace}, nil
	}
	return r.lease, r.lease.Lost()
}

// claimGuards keeps the runs that lend their locks from leaving this process behind, while
// the returned files are open. If they could not stop it, the plan borrows nothing from them.
func (p plan) claimGuards(log *slog.Logger) []*os.File {
	if len(p.borrowed) == 0 {
		return nil
	}
	claims, guarded := guard.ClaimGuards(p.guardsNeeded())
	if guarded {
		return claims
	}
	closeAll(claims)
	log.Warn("--reentrant borrows nothing here, because the run that holds the lock could not stop this command",
		"hint", "only that run's descendants can borrow its lock; to take it in the usual way, pass --wait")
	// As far as this process and its job are concerned, there is no run around them.
	_, _ = os.Unsetenv(heldIDVar), os.Unsetenv(heldIDsVar)
	maps.DeleteFunc(p.borrowed, func(_ *lockfile.Lock, hold lockfile.Status) bool { return !heldAround(hold) })
	return nil
}

// guardsNeeded counts the runs from the outermost that lends a lock down to this one. Each
// has added its ID to the list, and has a guard.
func (p plan) guardsNeeded() (needed int) {
	ids := strings.Fields(os.Getenv(heldIDsVar))
	for _, hold := range p.borrowed {
		if !heldByRunAround(hold) {
			continue
		}
		needed = max(needed, 1)
		if i := slices.Index(ids, state.HolderID(hold)); i >= 0 {
			needed = max(needed, len(ids)-i)
		}
	}
	return needed
}

// awaitTurns waits for them as for the locks themselves, and out of the same time.
func (l *loan) awaitTurns(ctx context.Context, a *app.App, locking Locking, p plan) error {
	began, limit := time.Now(), p.requests[0].Options.Wait
	show := a.WaitLine(ctx, limit, locking.busyLevel(slog.LevelInfo), len(locking.Locks) > 1)
	defer a.Stderr.EndLive()
	for {
		err := l.tryTurns(p)
		busy, isBusy := errors.AsType[*lockfile.BusyError](err)
		if !isBusy || time.Since(began) >= limit {
			return err
		}
		show(busy.Status)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(turnCheckGap):
		}
		for i := range p.requests {
			if limit != lockfile.Forever {
				p.requests[i].Options.Wait = max(0, limit-time.Since(began))
			}
		}
	}
}

// tryTurns takes a turn at every borrowed lock or at none, so that two runs cannot deadlock.
func (l *loan) tryTurns(p plan) error {
	for _, request := range p.requests {
		hold, borrowed := p.borrowed[request.Lock]
		if !borrowed {
			continue
		}
		t, err := turn.Try(turn.Request{
			Hold: state.HolderID(hold) + " " + hold.Lock, Shared: request.Options.Shared, Slots: wantedSlots(request.Options.Options),
		})
		if t == nil {
			l.endTurns()
			return noTurn(hold, err)
		}
		l.turns = append(l.turns, t)
		if t.Slot != "" {
			hold.Slot = t.Slot
			p.borrowed[request.Lock] = hold
		}
	}
	return nil
}

func noTurn(hold lockfile.Status, err error) error {
	switch {
	case errors.Is(err, turn.ErrWaitsForItself):
		return config.Usage("a cloudlock run around this one has a share or a slot of "+hold.Lock+", so this one would wait for itself",
			"drop --shared, --slots or --pool from that run, or drop the inner cloudlock")
	case err != nil:
		return exit.WithHint(err, turnFileHint)
	default:
		hold.Slot, hold.Detail = "", "that holder is around this run, and another --reentrant caller inside it has its turn"
		return &lockfile.BusyError{Status: hold}
	}
}
