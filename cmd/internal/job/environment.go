package job

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// The job's variables. None is read as configuration.
const (
	heldLockVar = "CLOUDLOCK_HELD_LOCK"
	heldIDVar   = "CLOUDLOCK_HELD_ID"
	fenceVar    = "CLOUDLOCK_FENCE"
	slotVar     = "CLOUDLOCK_SLOT"
	// heldIDsVar lists the IDs of this run and of every run around it.
	heldIDsVar = "CLOUDLOCK_HELD_IDS"
)

// environment returns our environment with the job's variables replaced. The lease is
// nil if every lock is borrowed.
func environment(p plan, lease *lockfile.Lease) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{heldLockVar, heldIDVar, fenceVar, slotVar, heldIDsVar}, name)
	})
	ids := strings.Fields(os.Getenv(heldIDsVar))
	if lease != nil {
		ids = append(ids, lease.ID())
	}
	first := p.requests[0].Lock
	hold, borrowed := p.borrowed[first]
	id, fence := state.HolderID(hold), hold.Fence
	if !borrowed {
		id, fence = lease.ID(), lease.Fence()
	}
	env = append(env, heldLockVar+"="+first.URL(), heldIDVar+"="+id, heldIDsVar+"="+strings.Join(ids, " "))
	if fence > 0 {
		env = append(env, fenceVar+"="+strconv.FormatUint(fence, 10))
	}
	if slot := jobSlot(p, lease); slot != "" {
		env = append(env, slotVar+"="+slot)
	}
	return env
}

// jobSlot returns the slot of the first lock that has one.
func jobSlot(p plan, lease *lockfile.Lease) string {
	for _, r := range p.requests {
		hold, borrowed := p.borrowed[r.Lock]
		switch {
		case borrowed && state.NamedSlot(hold) != "":
			return hold.Slot
		case !borrowed && len(wantedSlots(r.Options.Options)) > 0:
			return lease.Slot()
		}
	}
	if lease == nil {
		return ""
	}
	return lease.Slot() // a step has the slot that acquire took
}
