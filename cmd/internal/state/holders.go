// Package state answers questions about a lock's status, across the lock and its
// slots. It does no I/O.
package state

import (
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Parts returns the lock itself and then its slots. Each has a holder and a
// history of its own, so a question about the lock has to be put to them all.
func Parts(s lockfile.Status) []lockfile.Status {
	return append([]lockfile.Status{s}, s.Slots()...)
}

// IsKept reports whether the lock records its runs.
func IsKept(s lockfile.Status) bool {
	return s.Period != nil || slices.ContainsFunc(Parts(s), func(part lockfile.Status) bool { return part.Fence > 0 })
}

// Occupied returns the parts of a lock under which a job may be running.
func Occupied(s lockfile.Status) []lockfile.Status {
	return slices.DeleteFunc(Parts(s), func(part lockfile.Status) bool {
		// A lock is held while any slot is, without having a holder itself.
		heldBySlots := part.Holder == nil && len(part.Slots()) > 0
		mayBeRunning := part.State == lockfile.Held || part.State == lockfile.Revoked
		return heldBySlots || !mayBeRunning
	})
}

// NamedSlot returns the name of the slot that s describes, unless it is a shared
// one, whose name means nothing to its holder.
func NamedSlot(s lockfile.Status) string {
	if s.Shared {
		return ""
	}
	return s.Slot
}

// HasLease reports whether somebody's lease is running.
func HasLease(s lockfile.Status) bool {
	return s.State == lockfile.Held || s.State == lockfile.Revoked || s.State == lockfile.Closing
}

// HolderID returns the ID that holds the lock, or "" if none does.
func HolderID(s lockfile.Status) string {
	if s.State != lockfile.Held || s.Holder == nil {
		return ""
	}
	return s.Holder.ID
}

// Holds reports whether id holds the lock, or one of its slots.
func Holds(s lockfile.Status, id string) bool {
	return slices.ContainsFunc(Parts(s), func(part lockfile.Status) bool { return HolderID(part) == id })
}
