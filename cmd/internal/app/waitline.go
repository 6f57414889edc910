package app

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// WaitLine returns a function that shows a wait: as a live line on a terminal,
// and elsewhere as one line of the log for each lock. The live line names the
// lock if the caller waits for several.
func (a *App) WaitLine(ctx context.Context, limit time.Duration, level slog.Level, several bool) func(lockfile.Status) {
	began, logged := time.Now(), map[string]bool{}
	return func(status lockfile.Status) {
		left, total := "", ""
		if limit != lockfile.Forever {
			remaining := max(0, limit-time.Since(began)).Round(100 * time.Millisecond)
			left, total = " up to "+words.BriefLimit(remaining), " up to "+words.BriefLimit(limit)
		}
		which, place := "", ""
		if several {
			which = " for " + status.Key()
		}
		if status.Place > 0 {
			place = fmt.Sprintf(", number %d in the queue", status.Place)
		}
		live := fmt.Sprintf("cloudlock: waiting%s%s%s: %s", left, which, place, words.ShortStatus(status))
		shownLive := a.showsLive && a.Stderr.Live(live)
		if !shownLive && !logged[status.Lock] {
			logged[status.Lock] = true
			a.Log.Log(ctx, level, fmt.Sprintf("waiting%s for %s%s: %s", total, status.Lock, place, status))
		}
	}
}
