package health

import (
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// JudgeAge says whether a run has succeeded within the limit, in a line for a monitor.
func JudgeAge(s lockfile.Status, limit time.Duration) (Verdict, string) {
	lastRun, success := state.LastRuns(s)
	last := ""
	if lastRun != nil && lastRun.Outcome != lockfile.Succeeded {
		last = "; the last run " + words.Run(lastRun)
	}
	if s.State == lockfile.Held {
		last += "; a run is in progress"
	}
	switch {
	case success != nil && success.Age <= limit:
		return OK, fmt.Sprintf("OK: %s %s%s", s.Lock, words.Run(success), last)
	case success != nil:
		return Critical, fmt.Sprintf("CRITICAL: %s last %s, and the limit is %s%s", s.Lock, words.Run(success), words.BriefLimit(limit), last)
	case state.IsKept(s):
		return Critical, fmt.Sprintf("CRITICAL: %s has never succeeded%s", s.Lock, last)
	case s.State == lockfile.Free:
		return Critical, fmt.Sprintf("CRITICAL: %s has no run on record; %s", s.Lock, words.KeptHint)
	default:
		return Unknown, fmt.Sprintf("UNKNOWN: %s keeps no history; it is %s", s.Lock, s)
	}
}
