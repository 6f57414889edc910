package job

import (
	"cmp"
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

// environment returns base, or else our environment, with the job's variables replaced.
// The lease is nil if every lock is borrowed.
func environment(base []string, p plan, lease *lockfile.Lease) []string {
	if base == nil {
		base = os.Environ()
	}
	env := slices.DeleteFunc(slices.Clone(base), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		unnumbered := strings.TrimRight(name, "0123456789")
		return slices.Contains([]string{heldLockVar, heldIDVar, fenceVar, slotVar, heldIDsVar, scheduledAtVar, attemptVar}, name) ||
			unnumbered == fenceVar+"_" || unnumbered == slotVar+"_"
	})
	ids := strings.Fields(os.Getenv(heldIDsVar))
	if lease != nil {
		ids = append(ids, lease.ID())
	}
	first := p.requests[0].Lock
	hold, borrowed := p.borrowed[first]
	id := state.HolderID(hold)
	if !borrowed {
		id = lease.ID()
	}
	env = append(env, heldLockVar+"="+first.URL(), heldIDVar+"="+id, heldIDsVar+"="+strings.Join(ids, " "))

	describe := func(suffix, slot string, fence uint64) {
		if slot != "" {
			env = append(env, slotVar+suffix+"="+slot)
		}
		if fence > 0 {
			env = append(env, fenceVar+suffix+"="+strconv.FormatUint(fence, 10))
		}
	}
	parts, firstSlot := partsOf(p, lease), ""
	for i, part := range parts {
		if firstSlot = cmp.Or(firstSlot, part.Slot); len(parts) > 1 {
			describe("_"+strconv.Itoa(i+1), part.Slot, part.Fence)
		}
	}
	describe("", firstSlot, parts[0].Fence)
	if lease != nil && lease.Attempt() > 0 {
		env = append(env, scheduledAtVar+"="+lease.ScheduledAt().Format(time.RFC3339), attemptVar+"="+strconv.Itoa(lease.Attempt()))
	}
	return env
}

// partsOf returns what the job has of each lock, borrowed or not, in the order given.
func partsOf(p plan, lease *lockfile.Lease) (parts []lockfile.Part) {
	taken := 0
	for _, r := range p.requests {
		if hold, borrowed := p.borrowed[r.Lock]; borrowed {
			parts = append(parts, lockfile.Part{Lock: hold.Lock, Slot: state.NamedSlot(hold), Fence: hold.Fence})
			continue
		}
		parts = append(parts, lease.Parts()[taken])
		taken++
	}
	return parts
}
