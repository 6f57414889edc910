// Package words has the phrases that messages and tables share: durations, counts,
// hosts, runs and the states of a lock. It does no I/O.
package words

import (
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Brief writes a duration in at most two units.
func Brief(d time.Duration) string {
	if d == lockfile.Forever {
		return "forever"
	}
	seconds := int64(max(0, d).Round(time.Second) / time.Second)
	pair := func(major int64, majorUnit string, minor int64, minorUnit string) string {
		if minor == 0 {
			return fmt.Sprint(major, majorUnit)
		}
		return fmt.Sprint(major, majorUnit, minor, minorUnit)
	}
	switch minutes, hours := seconds/60, seconds/3600; {
	case hours >= 48:
		return pair(hours/24, "d", hours%24, "h")
	case hours > 0:
		return pair(hours, "h", minutes%60, "m")
	case minutes > 0:
		return pair(minutes, "m", seconds%60, "s")
	default:
		return fmt.Sprint(seconds, "s")
	}
}

// BriefLimit is Brief for a duration that the user chose, whose fraction of a
// second is meant.
func BriefLimit(d time.Duration) string {
	if d < time.Minute {
		return d.String()
	}
	return Brief(d)
}

// Rough writes a duration in one unit, to the nearest.
func Rough(d time.Duration) string {
	in := func(unit time.Duration, symbol string) string {
		return fmt.Sprint(int64(max(0, d).Round(unit)/unit), symbol)
	}
	switch {
	case d >= 48*time.Hour:
		return in(24*time.Hour, "d")
	case d >= 99*time.Minute:
		return in(time.Hour, "h")
	case d >= 99*time.Second:
		return in(time.Minute, "m")
	default:
		return in(time.Second, "s")
	}
}
