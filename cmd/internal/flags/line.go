package flags

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
)

// A Line is a command line that has been parsed.
type Line struct {
	// Command is the name of cloudlock's command, such as "run".
	Command string
	uses    []use
	// args are the words that are no flags, and dashed says whether a "--" came before them.
	args   []string
	dashed bool
}

// A use is one flag on the command line, with its value.
type use struct {
	flag  Flag
	value string
}

// All returns each value that the flag was given, as it was typed.
func (l Line) All(f Flag) []string {
	var values []string
	for _, u := range l.uses {
		if u.flag.Name == f.Name {
			values = append(values, u.value)
		}
	}
	return values
}

// Has reports whether the flag was given.
func (l Line) Has(f Flag) bool { return len(l.All(f)) > 0 }

// Raw returns the flag's last value as it was typed, or else its default.
func (l Line) Raw(f Flag) string {
	if values := l.All(f); len(values) > 0 {
		return values[len(values)-1]
	}
	return f.Default
}

// Text is Raw without the spaces around the value.
func (l Line) Text(f Flag) string { return strings.TrimSpace(l.Raw(f)) }

// On reports whether a switch was given, and not as false.
func (l Line) On(f Flag) bool { return l.Raw(f) == "true" }

// given returns the names of those of the flags that were given, with their dashes.
func (l Line) given(flags ...Flag) []string {
	var names []string
	for _, f := range flags {
		if l.Has(f) {
			names = append(names, f.String())
		}
	}
	return names
}

// byLock returns for each lock the line as if that were its only one, in the order
// given. There is always one, since a setting may name the lock.
func (l Line) byLock() []Line {
	common := l
	common.uses = slices.DeleteFunc(slices.Clone(l.uses), func(u use) bool { return u.flag.PerLock })
	takesSlot := len(l.given(slots, pool, shared)) > 0
	lines, current := []Line{common}, 0
	for _, u := range l.uses {
		if u.flag.Name == Lock.Name && lines[0].Has(Lock) {
			current = slices.IndexFunc(lines, func(own Line) bool { return own.Raw(Lock) == u.value })
			// Naming a lock again is harmless, unless one of the two might mean a slot.
			if current < 0 || takesSlot {
				current, lines = len(lines), append(lines, common)
			}
		}
		if u.flag.PerLock {
			lines[current].uses = slices.Concat(lines[current].uses, []use{u})
		}
	}
	return lines
}

// refuseRepeats returns an error if one lock's line gives a flag of that lock two values.
// On a command's only lock, a later setting overrides an earlier one with a warning,
// because a wrapper script may put its defaults first.
func (l Line) refuseRepeats(log *slog.Logger, onlyLock bool) error {
	for _, u := range l.uses {
		switch f := u.flag; {
		case !f.PerLock || l.Raw(f) == u.value:
		case onlyLock && (f.Name == keep.Name || f.Name == minHold.Name):
			log.Warn(f.String() + " is given twice, and only the last counts")
		case f.Name == pool.Name:
			return config.Usage("--pool is given twice for one lock", "list its names in one, as in --pool a,b,c")
		default:
			return config.Usage(f.String()+" is given twice for one lock",
				fmt.Sprintf("keep one, or put each after its own lock, as in --lock a %s ... --lock b %[1]s ...", f))
		}
	}
	return nil
}
