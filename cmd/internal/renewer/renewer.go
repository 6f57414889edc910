package renewer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/keepalive"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Flag makes acquire the detached process. Its value is only for ps to show.
const Flag = "renewer-of"

// A renewal is a renewer's order. It has the settings as acquire resolved them, since
// their file may be gone by now, or may have been a pipe.
type renewal struct {
	Options
	config.Target
	ID string
}

// The reasons for a renewer to stop, besides a signal and the loss of its lock.
var (
	errReleasing    = errors.New("the lock is being released")
	errAbandoned    = errors.New("acquire ended before it had handed over the ID")
	errWatchedEnded = errors.New("the process given as --while-pid ended")
	errTimeIsUp     = errors.New("acquire's --timeout was reached")
)

// A renewer keeps one lock alive. Nobody reads its stderr.
type renewer struct {
	renewal
	caller  *keepalive.Caller
	lock    *lockfile.Lock
	control *keepalive.Listener
	stop    context.CancelCauseFunc
	// lastRenewal is zero until the first, and acquire is waiting until then.
	lastRenewal time.Time
}

// Run is the main function of the process that [Start] starts.
func Run(ctx context.Context, a *app.App, orders io.Reader, reports io.Writer) error {
	caller, order, err := keepalive.Receive[renewal](orders, reports)
	r := &renewer{renewal: order, caller: caller}
	if err == nil {
		err = r.run(ctx, a)
	}
	if err != nil && r.lastRenewal.IsZero() {
		caller.Fail(&keepalive.Failure{Problem: err.Error(), Hint: exit.Hint(err), ExitCode: exit.Code(err)})
	}
	return err
}

func (r *renewer) run(background context.Context, a *app.App) error {
	ctx, stopListening := supervise.Interruptible(background)
	defer stopListening()
	if r.While != nil {
		// A TERM for a whole service reaches us while its script is still cleaning up, so
		// signals are caught and only the script's end counts.
		watching, stopWatching := r.While.Watch(background, errWatchedEnded)
		defer stopWatching()
		ctx = watching
	}
	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	if r.Timeout > 0 {
		defer time.AfterFunc(r.Timeout, func() { r.stop(errTimeIsUp) }).Stop()
	}

	store, err := a.OpenStore(ctx, r.Location)
	if err != nil {
		return err
	}
	if r.lock, err = a.Lock(store, r.Target); err != nil {
		return err
	}
	r.control, err = keepalive.ControlFor(r.Namespace, r.Name, r.ID).Listen(func() { r.stop(errReleasing) })
	if err != nil {
		return config.Usage("cannot make its socket: "+err.Error(), "set TMPDIR to a writable directory whose path has at most 70 bytes")
	}
	defer r.control.Close()

	err = r.lock.KeepAlive(ctx, r.ID, r.TTL, r.renewed)
	r.noteLapse()
	switch reason := context.Cause(ctx); {
	case err != nil:
		return err
	case r.lastRenewal.IsZero():
		return reason // acquire gives the lock back
	case errors.Is(reason, errAbandoned), errors.Is(reason, errWatchedEnded):
		return r.lock.Release(background, r.ID)
	case !errors.Is(reason, errReleasing):
		// The work may still be going on, so the lease is left to run out.
		r.note(reason.Error())
	}
	return nil
}

// renewed lets acquire return after the first renewal, and holds up no later one.
func (r *renewer) renewed() {
	if r.lastRenewal.IsZero() {
		go func() {
			if !r.caller.Confirm() {
				r.stop(errAbandoned)
			}
		}()
	}
	r.noteLapse()
	r.lastRenewal = time.Now().Round(0) // the wall clock also counts a suspended machine's time
}

// noteLapse leaves word for release if the lease has run out since the last renewal.
func (r *renewer) noteLapse() {
	if gap := time.Since(r.lastRenewal); !r.lastRenewal.IsZero() && gap > r.TTL {
		r.note(fmt.Sprintf("for %s the store was out of reach or refused our credentials, or this host was suspended", gap.Round(time.Second)))
	}
}

func (r *renewer) note(reason string) {
	r.control.Note(fmt.Sprintf("the lease on %s was not renewed after %s: %s", r.lock.URL(), r.lastRenewal.UTC().Format(time.RFC3339), reason))
}
