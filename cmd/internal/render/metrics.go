package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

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
	{"last_run_failed", "1 while check reports that a run failed, or that its holder died.", func(f lockFigures) (int64, bool) {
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
func Metrics(out io.Writer, locks []lockfile.Status, late time.Duration) error {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	samples := make([]strings.Builder, len(gauges))
	var problems strings.Builder
	for _, s := range locks {
		if s.State == lockfile.Foreign && !s.Unreadable {
			continue
		}
		f := lockFigures{Status: s, problems: health.ProblemsOf(s, late)}
		f.last, f.success = state.LastRuns(s)
		label := escape.Replace(strings.ToValidUTF8(s.Lock, "\uFFFD"))
		for i, g := range gauges {
			if value, ok := g.read(f); ok {
				fmt.Fprintf(&samples[i], "cloudlock_%s{lock=\"%s\"} %d\n", g.name, label, value)
			}
		}
		problems.WriteString(problemSamples(label, f.problems))
	}
	var text strings.Builder
	for i, g := range gauges {
		text.WriteString(family(g.name, g.help, samples[i].String()))
	}
	text.WriteString(family("problem", "1 for each kind of problem that check reports of a lock.", problems.String()))
	_, err := io.WriteString(out, text.String())
	return err
}

// problemSamples has a line for each kind of problem, however many slots have it.
func problemSamples(lock string, problems []health.Problem) string {
	var lines []string
	for _, p := range problems {
		lines = append(lines, fmt.Sprintf("cloudlock_problem{lock=\"%s\",kind=\"%s\",status=\"%s\"} 1\n", lock, p.Kind, strings.ToLower(p.Verdict.String())))
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}

// family returns a gauge's samples under their heading, or nothing if there are none.
func family(name, help, samples string) string {
	if samples == "" {
		return ""
	}
	return fmt.Sprintf("# HELP cloudlock_%[1]s %[2]s\n# TYPE cloudlock_%[1]s gauge\n%[3]s", name, help, samples)
}
