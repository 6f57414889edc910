package health

import (
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// unlessRetrying makes a failure a warning while a retry may yet mend it, as the
// failure hook too waits for the last attempt.
func unlessRetrying(p Problem, s lockfile.Status) Problem {
	if p.Kind != Failed || state.PeriodOf(s).Retry == nil {
		return p
	}
	p.Verdict, p.Kind = Warning, Retrying
	p.Detail, p.Gist = p.Detail+"; "+words.Retry(s, words.Brief), words.Retry(s, words.Rough)
	return p
}

// missedOf tells of a run that a pause kept from starting. While the pause lasts, its own
// warning says enough.
func missedOf(s lockfile.Status) (Problem, bool) {
	due := state.PeriodOf(s).Missed
	if due.IsZero() || s.Paused != nil {
		return Problem{}, false
	}
	return Problem{
		Verdict: Warning, Kind: Missed, Gist: "missed a run",
		Detail: fmt.Sprintf("missed the run that was due at %s, during a pause", due.Format(time.RFC3339)),
	}, true
}

// clashOf tells of a host that comes with another schedule, and is refused.
func clashOf(s lockfile.Status) (Problem, bool) {
	clash := state.PeriodOf(s).Clash
	if clash == nil {
		return Problem{}, false
	}
	return Problem{
		Verdict: Warning, Kind: Clash, Gist: "another schedule on " + words.HostInList(clash.Host),
		Detail: "two schedules clash: " + words.Clash(s),
	}, true
}
