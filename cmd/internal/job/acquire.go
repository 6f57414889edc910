package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/idfile"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/turn"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// An AcquireSpec is a command line of acquire, checked and with its settings applied.
type AcquireSpec struct {
	Locking
	// KeepAlive is nil if nothing is to renew the leases.
	KeepAlive *renewer.Options
	// MayStayFixed is set if nobody asked for KeepAlive, so that acquire succeeds without it.
	MayStayFixed bool
	// For, unless zero, is the process without which the wait is pointless.
	For       work.Process
	Reentrant bool
	// IDFile, if set, gets the holder's ID too.
	IDFile idfile.File
	JSON   bool
	// TellsRefusal has the reason for a failure printed as JSON, for the Action.
	TellsRefusal bool
}

// Acquire takes the locks, leaves them held, and writes the holder's ID to out.
func Acquire(ctx context.Context, a *app.App, spec AcquireSpec, out io.Writer) Outcome {
	ctx, stop := supervise.Interruptible(ctx)
	defer stop()
	if spec.For != (work.Process{}) {
		ctx, stop = spec.For.Watch(ctx, fmt.Errorf("process %d ended before the lock was taken", spec.For.PID))
		defer stop()
	}
	err := spec.acquire(ctx, a, out)
	if err == nil {
		return Outcome{Kind: Ran}
	}
	outcome := spec.notStarted(err)
	spec.report(ctx, a, outcome)
	if spec.TellsRefusal {
		_ = render.JSON(out, refused{refusalOf(outcome)}) // The exit code says that it failed.
	}
	return outcome
}

func (s AcquireSpec) acquire(ctx context.Context, a *app.App, out io.Writer) error {
	requests, err := s.open(ctx, a)
	if err != nil {
		return err
	}
	plan, err := planLocks(ctx, a.Log, requests, s.Reentrant)
	if err != nil {
		return err
	}
	defer closeAll(plan.claimGuards(a.Log))
	if len(plan.borrowed) > 0 {
		return s.borrow(ctx, a, plan, out)
	}
	held, err := take(ctx, a, s.Locking, requests, lockfile.AcquireAll)
	if err != nil {
		return err
	}
	got := newAcquired(held)
	if err = s.keep(ctx, a, requests, got, out); err != nil {
		// Nobody would know the ID, so the work cannot begin and nobody could release the locks.
		for _, r := range requests {
			a.WarnOf("could not give the lock back", r.Lock.Withdraw(context.WithoutCancel(ctx), got.ID))
		}
	}
	return err
}

// borrow hands over an ID for locks that are held around this process.
func (s AcquireSpec) borrow(ctx context.Context, a *app.App, p plan, out io.Writer) error {
	if own := p.toTake(); len(own) > 0 {
		return config.Usage("some of these locks are held around this command, but "+own[0].Lock.URL()+" is not, and one ID cannot stand for both kinds",
			"take that one with an acquire of its own")
	}
	var l loan
	defer l.end()
	script, forScript := s.borrower()
	if forScript {
		if err := l.awaitTurns(ctx, a, s.Locking, p); err != nil {
			return err
		}
	}
	var held []lockfile.Status
	for _, r := range p.requests {
		held = append(held, p.borrowed[r.Lock])
	}
	got := newAcquired(held)
	holder := got.ID
	got.ID = idfile.Borrowed(holder)
	if !forScript {
		return s.handOver(ctx, a, got, out)
	}
	takeBack, err := turn.GiveToScript(l.turns, holder, script)
	if err != nil {
		return exit.WithHint(err, turnFileHint)
	}
	if err = s.handOver(ctx, a, got, out); err != nil {
		takeBack()
	}
	return err
}

// borrower returns the script that is to have the turn. A CI job and a user at a prompt have
// none, as they do one thing after another and a turn could not end with its work.
func (s AcquireSpec) borrower() (script turn.Borrower, found bool) {
	if o := s.KeepAlive; o != nil && o.Work != nil {
		return turn.Borrower{Work: o.Work, Guarded: true, Grace: o.Grace}, o.Work.HasRoot()
	}
	callers := work.Script()
	if len(callers) == 0 || !callers[len(callers)-1].IsScript() {
		return script, false
	}
	w, err := work.OfProcess(callers[len(callers)-1].PID)
	return turn.Borrower{Work: w}, err == nil
}

// keep hands the ID over once the renewer, if there is to be one, has shown that it works.
func (s AcquireSpec) keep(ctx context.Context, a *app.App, requests []lockfile.Request, got acquired, out io.Writer) error {
	if s.KeepAlive == nil {
		return s.handOver(ctx, a, got, out)
	}
	const problem = "cannot start the process that renews the lease, so "
	starting, failure := renewer.Start(ctx, *s.KeepAlive, s.targets(), got.ID, requests[0].Lock.URL())
	switch {
	case failure != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case failure != nil && s.MayStayFixed && failure.ExitCode != exit.Lost:
		a.Log.Warn(problem+"it ends in "+words.Brief(s.KeepAlive.TTL)+": "+failure.Problem, "hint", cmp.Or(failure.Hint, "pass a --ttl that covers the work"))
		return s.handOver(ctx, a, got, out)
	case failure != nil:
		a.Log.Error(problem+"the lock is given back: "+failure.Problem, "hint", failure.Hint, "exit_code", failure.ExitCode)
		return exit.Status(failure.ExitCode)
	}
	err := s.handOver(ctx, a, got, out)
	if err == nil {
		if err = starting.Detach(); err != nil {
			err = fmt.Errorf(problem+"the lock is given back: %w", err)
		}
	}
	if err != nil {
		starting.Cancel()
	}
	return err
}

// refused is what the Action is told of a failure.
type refused struct {
	Reason string `json:"reason"`
}

func refusalOf(o Outcome) string {
	busy, _ := errors.AsType[*lockfile.BusyError](o.Cause)
	switch {
	case o.Kind == Skipped:
		return "outdated"
	case o.Kind == Busy && busy.Status.Paused != nil:
		return "paused"
	case o.Kind == Busy:
		return "busy"
	default:
		return "error"
	}
}

// acquired is the output of --json. Its fields are a promise to scripts.
type acquired struct {
	ID string `json:"id"`
	// Slot is that of the first lock that has one, and Fence the first lock's.
	Slot  string `json:"slot,omitzero"`
	Fence uint64 `json:"fence,omitzero"`
	// Locks is set if there are several, in the order in which they were given.
	Locks []acquiredLock `json:"locks,omitempty"`
}

type acquiredLock struct {
	Lock  string `json:"lock"`
	Slot  string `json:"slot,omitzero"`
	Fence uint64 `json:"fence,omitzero"`
}

func newAcquired(held []lockfile.Status) acquired {
	got := acquired{ID: held[0].Holder.ID, Fence: held[0].Fence}
	for _, status := range held {
		got.Slot = cmp.Or(got.Slot, state.NamedSlot(status))
		if len(held) > 1 {
			got.Locks = append(got.Locks, acquiredLock{status.Lock, state.NamedSlot(status), status.Fence})
		}
	}
	return got
}

func (s AcquireSpec) handOver(ctx context.Context, a *app.App, got acquired, out io.Writer) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.IDFile != "" {
		if err := s.IDFile.Write(got.ID, func(id string) (bool, error) { return s.isLive(ctx, a, id) }); err != nil {
			return err
		}
	}
	if s.JSON {
		err = render.JSON(out, got)
	} else {
		_, err = fmt.Fprintln(out, got.ID)
	}
	if err != nil {
		return fmt.Errorf("cannot print the ID, so the lock is given back: %w", err)
	}
	return nil
}

// isLive reports whether id holds another slot of our locks, or a lock in our store that
// this host keeps alive for it.
func (s AcquireSpec) isLive(ctx context.Context, a *app.App, id string) (bool, error) {
	targets := renewer.LocksOf(id)
	for _, lock := range s.Locks {
		if lock.Options.Shared || len(wantedSlots(lock.Options.Options)) > 0 {
			targets = append(targets, lock.Target)
		}
	}
	for _, target := range targets {
		target.Location = s.Locks[0].Target.Location
		locks, err := a.OpenLocks(ctx, target)
		if err != nil {
			return false, err
		}
		if status, err := locks[0].Status(ctx); err != nil || state.Holds(status, id) {
			return err == nil, err
		}
	}
	return false, nil
}
