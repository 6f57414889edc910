// Package slot names the slots of a lock, and says which of them a caller wants.
package slot

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxCount bounds numbered slots, and shared ones.
	MaxCount = 256
	// sharedMark begins the name of a shared slot. No pool's name has it.
	sharedMark = "~"
)

// sharedTiers are the steps in which shared slots are made. An exclusive caller
// reads every slot that has been made, so they are filled from the front.
var sharedTiers = []int{4, 16, 64, MaxCount}

// A Want is what a caller asks for. At most one field is set, and the zero value
// is the whole lock.
type Want struct {
	Count  int      `json:"count,omitzero"`
	Pool   []string `json:"pool,omitempty"`
	Shared bool     `json:"shared,omitzero"`
}

// Whole reports whether the caller wants the lock to itself.
func (w Want) Whole() bool { return w.Count == 0 && len(w.Pool) == 0 && !w.Shared }

// Single reports whether only one slot will do.
func (w Want) Single() bool { return w.Count+len(w.Pool) == 1 }

// Equal reports whether two callers ask for the same.
func (w Want) Equal(other Want) bool {
	return w.Count == other.Count && w.Shared == other.Shared && slices.Equal(w.Pool, other.Pool)
}

// Names returns the slots of which any one will do.
func (w Want) Names() []string {
	if w.Shared {
		return numbered(sharedMark, MaxCount)
	}
	return append(numbered("", w.Count), w.Pool...)
}

// Has reports whether the slot will do.
func (w Want) Has(name string) bool {
	if IsShared(name) {
		return w.Shared
	}
	return isNumbered(name, "", w.Count) || slices.Contains(w.Pool, name)
}

// Competes reports whether one caller may have to wait for the other.
func (w Want) Competes(other Want) bool {
	return w.Whole() || other.Whole() || w.Shared && other.Shared || w.Count > 0 && other.Count > 0 ||
		slices.ContainsFunc(w.Pool, other.Has) || slices.ContainsFunc(other.Pool, w.Has)
}

// Shuffled returns Names in the order in which to try them, which differs from
// caller to caller so that few collide. random is in [0, 1).
func (w Want) Shuffled(random func() float64) []string {
	names := w.Names()
	for i := range names {
		end := len(names)
		if w.Shared {
			end = tierOf(i + 1)
		}
		j := i + int(random()*float64(end-i))
		names[i], names[j] = names[j], names[i]
	}
	return names
}

// IsShared reports whether the slot is one for shared callers.
func IsShared(name string) bool { return strings.HasPrefix(name, sharedMark) }

func tierOf(n int) int {
	i, _ := slices.BinarySearch(sharedTiers, n)
	return sharedTiers[i]
}

func numbered(prefix string, count int) []string {
	names := make([]string, max(0, min(count, MaxCount)))
	for i := range names {
		names[i] = prefix + strconv.Itoa(i+1)
	}
	return names
}

// isNumbered reports whether name is in numbered(prefix, count).
func isNumbered(name, prefix string, count int) bool {
	n, _ := strconv.Atoi(strings.TrimPrefix(name, prefix)) // zero if it is no number
	return n >= 1 && n <= count && name == prefix+strconv.Itoa(n)
}
