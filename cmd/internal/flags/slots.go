package flags

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var (
	slots     = Flag{Name: "slots", Group: sharing, PerLock: true, Help: "share the lock among at most `N` holders"}
	pool      = Flag{Name: "pool", Group: sharing, PerLock: true, Help: "take any one of these `NAMES`, such as a,b,c"}
	shared    = Flag{Name: "shared", Letter: "s", Switch: true, Group: sharing, PerLock: true, Help: "share the lock with other readers, and keep exclusive callers out"}
	exclusive = Flag{Name: "exclusive", Letter: "x", Switch: true, Group: sharing, PerLock: true, Help: "take an exclusive lock, which is the default"}
	// pflag allows one letter for each flag, and flock has two for this one.
	exclusiveE = Flag{Name: "exclusive-e", Letter: "e", Switch: true, PerLock: true, Hidden: true, Help: "the same as -x"}
)

// applySlots checks one lock's flags for sharing it, and enters them in options.
// The limits on counts and names are the library's.
func applySlots(line Line, options *lockfile.Options) error {
	given := line.given(slots, pool)
	if options.Shared = line.On(shared); options.Shared {
		given = append(given, "--shared")
	}
	if line.On(exclusive) || line.On(exclusiveE) {
		given = append(given, "--exclusive")
	}
	switch {
	case len(given) > 1:
		return config.Usage(strings.Join(given, " contradicts "), "keep one, or put each after its own lock, as in --lock db --shared --lock backups --slots 4")
	case line.Has(slots):
		return applySlotCount(line.Text(slots), options)
	case line.Has(pool):
		return applyPool(line.Text(pool), options)
	default:
		return nil
	}
}

func applySlotCount(text string, options *lockfile.Options) error {
	// To the library, zero would mean the whole lock.
	n, err := strconv.ParseUint(text, 10, 16)
	switch {
	case text == "":
		return config.Usage("--slots is empty", exit.SlotCountHint+exit.UnsetHint)
	case err != nil || n == 0:
		return config.Usage("--slots is not a valid count", exit.SlotCountHint)
	}
	options.Slots = int(n)
	return nil
}

func applyPool(text string, options *lockfile.Options) error {
	for name := range strings.SplitSeq(text, ",") {
		options.Pool = append(options.Pool, strings.TrimSpace(name))
	}
	switch {
	case text == "":
		return config.Usage("--pool is empty", exit.SlotNameHint+exit.UnsetHint)
	case slices.Contains(options.Pool, ""):
		return config.Usage("a name in --pool is empty", "write the list as one word, as in --pool blue,green"+exit.UnsetHint)
	}
	return nil
}

// Slot narrows an operator's command to one slot. Each command has its own help for it.
var Slot = Flag{Name: "slot"}

// SlotName returns the value of [Slot], or "" for the whole lock. An empty one is an error,
// so that an unset shell variable never widens a command to every slot.
func (l Line) SlotName() (string, error) {
	if l.Has(Slot) && l.Text(Slot) == "" {
		return "", config.Usage("--slot is empty", "`cloudlock status` shows the slots' names"+exit.UnsetHint)
	}
	return l.Text(Slot), nil
}
