package words

import (
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Retry describes the retry that is running or to come, if there is one.
func Retry(s lockfile.Status, format func(time.Duration) string) string {
	retry := state.PeriodOf(s).Retry
	if retry == nil {
		return ""
	}
	text := fmt.Sprintf("retry %d of %d", retry.Attempt-1, retry.Attempts-1)
	switch {
	case retry.DueAt.IsZero():
		return text + " running"
	case retry.DueAt.After(s.ReadAt):
		return text + " in " + format(max(time.Second, retry.DueAt.Sub(s.ReadAt)))
	default:
		return text + " due"
	}
}

// Clash describes the caller who was last refused for having another schedule, if any.
func Clash(s lockfile.Status) string {
	p := state.PeriodOf(s)
	if p.Clash == nil {
		return ""
	}
	return fmt.Sprintf("%s was refused %s ago for having %q, and not %q", p.Clash.Host, Brief(max(0, s.ReadAt.Sub(p.Clash.At))), p.Clash.Schedule, p.Schedule)
}

// Firings names the scheduled runs of a stretch of time.
func Firings(f lockfile.Firings) string {
	first, last := f.First.Format(time.RFC3339), f.Last.Format(time.RFC3339)
	switch f.Count {
	case 0:
		return "no scheduled run"
	case 1:
		return "the run at " + first
	case lockfile.MaxFirings:
		return fmt.Sprintf("the runs from %s to %s", first, last)
	default:
		return fmt.Sprintf("the %d runs from %s to %s", f.Count, first, last)
	}
}
