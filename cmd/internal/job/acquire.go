package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/render"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// An AcquireSpec is a command line of acquire, checked and with its settings applied.
type AcquireSpec struct {
	Locking
	// KeepAlive is nil if nothing is to renew the leases.
	KeepAlive *renewer.Options
	// IDFile, if set, gets the holder's ID too.
	IDFile string
	JSON   bool
}

// Acquire takes the locks, leaves them held, and writes the holder's ID to out.
func Acquire(ctx context.Context, a *app.App, spec AcquireSpec, out io.Writer) Outcome {
	ctx, stop := supervise.Interruptible(ctx)
	defer stop()
	if spec.KeepAlive != nil && spec.KeepAlive.While != nil {
		// The wait is pointless once the watched process has ended.
		watched := spec.KeepAlive.While
		ctx, stop = watched.Watch(ctx, fmt.Errorf("process %d ended before the lock was taken", watched.PID))
		defer stop()
	}
	if err := spec.acquire(ctx, a, out); err != nil {
		outcome := spec.notStarted(err)
		spec.report(ctx, a, outcome)
		return outcome
	}
	return Outcome{Kind: Ran}
}

func (s AcquireSpec) acquire(ctx context.Context, a *app.App, out io.Writer) error {
	requests, err := s.open(ctx, a)
	if err != nil {
		return err
	}
	s.onWait = sharedFileWarning(a, s.IDFile)
	held, err := take(ctx, a, s.Locking, requests, lockfile.AcquireAll)
	if busy, ok := errors.AsType[*lockfile.BusyError](err); ok {
		s.onWait(busy.Status)
	}
	if err != nil {
		return err
	}

	var locks []*lockfile.Lock
	for _, r := range requests {
		locks = append(locks, r.Lock)
	}
	got := newAcquired(held)
	handOver := func() error { return s.handOver(ctx, got, out) }
	if s.KeepAlive == nil {
		err = handOver()
	} else {
		err = renewer.Start(ctx, a, *s.KeepAlive, s.targets(), locks, got.ID, handOver)
	}
	if err != nil {
		// Nobody would know the ID, so nobody could release the locks.
		for _, lock := range locks {
			a.WarnOf("could not give the lock back", lock.Release(context.WithoutCancel(ctx), got.ID))
		}
	}
	return err
}

// acquired is the output of --json. Its fields are a promise to scripts.
type acquired struct {
	ID string `json:"id"`
	// Slot is that of the first lock that has one, and Fence the first lock's.
	Slot  string `json:"slot,omitzero"`
	Fence uint64 `json:"fence,omitzero"`
}

func newAcquired(held []lockfile.Status) acquired {
	got := acquired{ID: held[0].Holder.ID, Fence: held[0].Fence}
	for _, status := range held {
		got.Slot = cmp.Or(got.Slot, state.NamedSlot(status))
	}
	return got
}

func (s AcquireSpec) handOver(ctx context.Context, got acquired, out io.Writer) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.IDFile != "" {
		if err := os.WriteFile(s.IDFile, []byte(got.ID+"\n"), 0o666); err != nil {
			return config.Usage("cannot write the ID, so the lock is given back: "+err.Error(), "pass an --id-file in a directory that exists and is writable")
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

// sharedFileWarning returns a function that warns, once, if the ID file already names
// the holder that keeps us out.
func sharedFileWarning(a *app.App, idFile string) func(lockfile.Status) {
	warned := false
	return func(status lockfile.Status) {
		// Reading a pipe or a terminal would block.
		info, err := os.Stat(idFile)
		if warned || err != nil || !info.Mode().IsRegular() {
			return
		}
		text, _ := config.ReadText(idFile) // a file that cannot be read names nobody
		if id := strings.TrimSpace(text); id != "" && state.Holds(status, id) {
			warned = true
			a.Log.Warn(idFile+" names the present holder, so a release with that file would stop the holder's work",
				"hint", "give each job an --id-file of its own, or keep the ID in a variable: id=$(cloudlock acquire)")
		}
	}
}
