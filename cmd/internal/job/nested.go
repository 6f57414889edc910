package job

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// ancestorIDs returns the IDs of the runs around this process.
func ancestorIDs() []string {
	return strings.Fields(os.Getenv(heldIDsVar) + " " + os.Getenv(heldIDVar))
}

// mayBeNested reports, without asking the store, whether anything around this process may
// hold one of the locks.
func mayBeNested(requests []lockfile.Request) bool {
	return len(ancestorIDs()) > 0 || renewer.CoversAny(requests)
}

// heldAround reports whether a whole lock, or a slot, is held by a run around this one, or
// for a script or a CI job that this process is part of.
func heldAround(s lockfile.Status) bool {
	return heldByRunAround(s) || renewer.Covers(state.HolderID(s))
}

// heldByRunAround goes by the ID in the store and not by the lock's name, because a daemon that
// a finished job or step left behind still has that job's variables.
func heldByRunAround(s lockfile.Status) bool {
	return slices.Contains(ancestorIDs(), state.HolderID(s)) && !s.Unattended
}

func slotsHeldAround(s lockfile.Status) []lockfile.Status {
	return slices.DeleteFunc(slices.Clone(s.Slots()), func(slot lockfile.Status) bool { return !heldAround(slot) })
}

// outerHold returns what a run around this one holds, if that already gives the
// request all that it asks for.
func outerHold(r lockfile.Request, s lockfile.Status) (hold lockfile.Status, ok bool) {
	slots := slotsHeldAround(s)
	switch {
	case r.Options.ID != "":
		for _, hold := range append(slots, s) {
			if heldByRunAround(hold) && state.HolderID(hold) == r.Options.ID {
				return hold, true
			}
		}
		return hold, false
	case heldAround(s):
		// Nobody else is in any slot, so the job may have the first that it asks for.
		if wanted := wantedSlots(r.Options.Options); len(wanted) > 0 {
			s.Slot = wanted[0]
		}
		return s, true
	case r.Options.Shared && len(slots) > 0:
		hold = slots[0]
		hold.Slot = ""
		return hold, true
	default:
		return hold, false
	}
}

// refuseNested returns an error if the request cannot be granted before a run
// around this one has ended, which that run will not do until this one has.
func refuseNested(r lockfile.Request, s lockfile.Status) error {
	const waitsForItself = ", so this one would wait for itself"
	held := slotsHeldAround(s)
	wanted := wantedSlots(r.Options.Options)
	notHeldAround := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool {
		return slices.ContainsFunc(held, func(slot lockfile.Status) bool { return slot.Slot == name })
	})
	_, covered := outerHold(r, s)
	switch {
	case covered && (r.Options.ID != "" || heldAround(s)):
		return config.Usage(s.Lock+" is held by a cloudlock "+outerKind(s)+" around this one"+waitsForItself,
			"the job already has the lock: drop the inner cloudlock, give it --reentrant, or give it another --lock")
	case len(held) == 0 || r.Options.ID != "":
		return nil
	case !r.Options.Shared && len(wanted) == 0:
		return config.Usage("a cloudlock run around this one holds a slot of "+s.Lock+waitsForItself,
			"a slot cannot grow into the whole lock: drop --shared, --slots or --pool from the outer run, and pass --reentrant to this one")
	case len(wanted) > 0 && len(notHeldAround) == 0:
		return config.Usage("cloudlock runs around this one hold every slot of "+s.Lock+" that it could take"+waitsForItself,
			"the job already has a slot: drop the inner cloudlock, or give it another --lock")
	case state.HolderID(s) != "":
		return config.Usage("an exclusive caller of "+s.Lock+" is waiting for a cloudlock run around this one, and lets no new holder in"+waitsForItself,
			"the job already has a slot: drop the inner cloudlock, or make it `cloudlock run --shared --reentrant`")
	default:
		return nil
	}
}

// outerKind names the command that took a lock which is held around this process.
func outerKind(s lockfile.Status) string {
	if s.Unattended {
		return "acquire"
	}
	return "run"
}

// nestingRecheck is how often a waiter reads the locks if it may come to wait for itself.
const nestingRecheck = 2 * time.Second

// A nestingWatch keeps a run or an acquire from waiting for a run around it. What
// a waiter reads anyway is not enough for that: it leaves out the slots of others
// and, far back in the queue, the lock itself.
type nestingWatch struct {
	// toRecheck holds the requests whose lock could not be read, or in which a run
	// around this one has a slot. An exclusive caller may yet come between the two.
	toRecheck []lockfile.Request
	// outside holds them all while nothing is around this process. Its script may yet come
	// to hold one, through another subshell.
	outside     []lockfile.Request
	lastRecheck time.Time
}

// watchNesting reads the locks, if there is a run around this one.
func watchNesting(ctx context.Context, requests []lockfile.Request) (*nestingWatch, error) {
	w := &nestingWatch{}
	if !mayBeNested(requests) {
		w.outside = requests
		return w, nil
	}
	w.toRecheck = requests
	return w, w.check(ctx)
}

func (w *nestingWatch) check(ctx context.Context) error {
	var toRecheck []lockfile.Request
	for _, r := range w.toRecheck {
		status, err := r.Lock.Status(ctx)
		if cause.Is[*lockfile.StoreError](err) && r.Options.Wait > 0 {
			toRecheck = append(toRecheck, r) // the wait rides this out, or reports it
			continue
		}
		if err != nil {
			return err
		}
		if err := refuseNested(r, status); err != nil {
			return err
		}
		if len(slotsHeldAround(status)) > 0 {
			toRecheck = append(toRecheck, r)
		}
	}
	w.toRecheck = toRecheck
	return nil
}

// recheck is called throughout a wait.
func (w *nestingWatch) recheck(ctx context.Context) error {
	if time.Since(w.lastRecheck) < nestingRecheck {
		return nil
	}
	w.lastRecheck = time.Now()
	if len(w.outside) > 0 && renewer.CoversAny(w.outside) {
		w.toRecheck, w.outside = w.outside, nil
	}
	return w.check(ctx)
}

// wantedSlots returns the names of the slots that a caller would take one of. There
// are none for a shared or an exclusive caller.
func wantedSlots(options lockfile.Options) []string {
	names := slices.Clone(options.Pool)
	for n := range options.Slots {
		names = append(names, strconv.Itoa(n+1))
	}
	return names
}
