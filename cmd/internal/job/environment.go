package job

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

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

	scheduledAtVar = "CLOUDLOCK_SCHEDULED_AT"
	attemptVar     = "CLOUDLOCK_ATTEMPT"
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
	return withPeriod(env, lease)
}

// withPeriod tells the job which firing it is for. A run with no schedule passes on that
// of a run around it, since its job is part of the same work.
func withPeriod(env []string, lease *lockfile.Lease) []string {
	scheduled := lease != nil && lease.Attempt() > 0
	if !scheduled && len(ancestorIDs()) > 0 {
		return env
	}
	env = slices.DeleteFunc(env, func(entry string) bool {
		return strings.HasPrefix(entry, scheduledAtVar+"=") || strings.HasPrefix(entry, attemptVar+"=")
	})
	if !scheduled {
		return env
	}
	return append(env, scheduledAtVar+"="+lease.ScheduledAt().Format(time.RFC3339), attemptVar+"="+strconv.Itoa(lease.Attempt()))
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
