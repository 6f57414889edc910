package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/health"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// gauges are the metrics, in the order in which they are printed. Their names
// are a promise to alert rules.
var gauges = []struct {
	name, help string
	// read returns the value for a lock, and whether it has one.
	read func(lockFigures) (int64, bool)
}{
	{"last_success_timestamp_seconds", "When the last successful run ended.", func(f lockFigures) (int64, bool) { return ended(f.success) }},
	{"last_run_timestamp_seconds", "When the last run ended.", func(f lockFigures) (int64, bool) { return ended(f.last) }},
	{"last_run_duration_seconds", "How long the last run held the lock.", func(f lockFigures) (int64, bool) {
		if f.last == nil {
			return 0, false
		}
		return int64(state.Took(*f.last).Seconds()), true
	}},
	{"last_run_failed", "1 if the last run of the lock or of any slot failed, or its holder died.", func(f lockFigures) (int64, bool) {
		return oneIf(f.has(health.Failed)), f.last != nil || f.has(health.Failed)
	}},
	{"next_run_timestamp_seconds", "When the next run is due.", func(f lockFigures) (int64, bool) {
		return state.NextRun(f.Status).Unix(), !state.NextRun(f.Status).IsZero()
	}},
	{"holders", "How many hold the lock or one of its slots.", func(f lockFigures) (int64, bool) { return int64(len(state.Occupied(f.Status))), true }},
	{"waiters", "How many are in the lock's queue.", func(f lockFigures) (int64, bool) { return int64(len(f.Waiters())), true }},
	{"paused", "1 while the lock is paused.", func(f lockFigures) (int64, bool) { return oneIf(f.Paused != nil), true }},
	{"unreadable", "1 for a lock that is damaged or in a newer format.", func(f lockFigures) (int64, bool) { return 1, f.has(health.Unreadable) }},
}

// lockFigures is what the gauges of one lock are read from.
type lockFigures struct {
	lockfile.Status
	last, success *lockfile.PastRun
	problems      []health.Problem
}

func (f lockFigures) has(kind health.Kind) bool {
	return slices.ContainsFunc(f.problems, func(p health.Problem) bool { return p.Kind == kind })
}

func ended(run *lockfile.PastRun) (int64, bool) {
	if run == nil {
		return 0, false
	}
	return run.EndedAt.Unix(), true
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// Metrics writes Prometheus's text format, which has only these three escapes.
func Metrics(out io.Writer, locks []lockfile.Status) error {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	samples := make([]strings.Builder, len(gauges))
	for _, s := range locks {
		if s.State == lockfile.Foreign && !s.Unreadable {
			continue
		}
		f := lockFigures{Status: s, problems: health.ProblemsOf(s, health.DefaultLate)}
		f.last, f.success = state.LastRuns(s)
		label := escape.Replace(strings.ToValidUTF8(s.Lock, "\uFFFD"))
		for i, g := range gauges {
			if value, ok := g.read(f); ok {
				fmt.Fprintf(&samples[i], "cloudlock_%s{lock=\"%s\"} %d\n", g.name, label, value)
			}
		}
	}
	var text strings.Builder
	for i, g := range gauges {
		if samples[i].Len() > 0 {
			fmt.Fprintf(&text, "# HELP cloudlock_%[1]s %[2]s\n# TYPE cloudlock_%[1]s gauge\n%[3]s", g.name, g.help, samples[i].String())
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}
