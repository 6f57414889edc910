package render

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/grid"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// historyJSON is an entry of history --json. Its fields are a promise to scripts.
type historyJSON struct {
	lockfile.PastRun
	Duration int64  `json:"duration_seconds"`
	Slot     string `json:"slot,omitzero"`
}

// HistoryJSON writes the runs of a lock and of its slots, newest first.
func HistoryJSON(out io.Writer, s lockfile.Status) error {
	runs := state.AllRuns(s)
	entries := make([]historyJSON, len(runs))
	for i, run := range runs {
		entries[i] = historyJSON{run.PastRun, int64(state.Took(run.PastRun).Seconds()), run.Slot}
	}
	return JSON(out, entries)
}

// A historyLine is a run that has ended, or one that is in progress.
type historyLine struct {
	started            time.Time
	took               time.Duration
	host, slot, result string
	colour             grid.Colour
}

func historyLines(s lockfile.Status) (lines []historyLine) {
	for _, part := range state.Occupied(s) {
		if h := part.Holder; h != nil {
			lines = append(lines, historyLine{h.AcquiredAt, part.HeldFor, h.Host, part.Slot, words.Activity(part), grid.Cyan})
		}
	}
	for _, run := range state.AllRuns(s) {
		result := string(run.Outcome) + words.WhyEnded(&run.PastRun)
		lines = append(lines, historyLine{run.StartedAt, state.Took(run.PastRun), run.Host, run.Slot, result, outcomeColour(run.Outcome)})
	}
	return lines
}

// barLength is that of the longest bar.
const barLength = 10

// History writes the runs as a table, with any that is in progress first.
func History(screen grid.Screen, s lockfile.Status) error {
	// Times are in whole seconds, so a finer scale would show only their rounding.
	lines, longest := historyLines(s), barLength*time.Second
	for _, line := range lines {
		longest = max(longest, line.took)
	}
	titles := []string{"STARTED (UTC)", "HOST", "TOOK", "", "RESULT"}
	hasSlots, nameWidth := len(s.Slots()) > 0, screen.Width/5
	if hasSlots {
		titles, nameWidth = slices.Insert(titles, 2, "SLOT"), screen.Width/8
	}
	var g grid.Grid
	g.Header(titles...)
	for _, line := range lines {
		bar := strings.Repeat("■", max(1, int(math.Round(barLength*line.took.Seconds()/longest.Seconds()))))
		row := []grid.Cell{
			grid.Text(grid.Plain, line.started.UTC().Format(time.DateTime)), grid.Text(grid.Plain, grid.Shorten(words.FitHost(line.host, nameWidth), nameWidth)),
			grid.Text(grid.Plain, words.Brief(line.took)), grid.Text(line.colour, bar), grid.Text(line.colour, line.result),
		}
		if hasSlots {
			row = slices.Insert(row, 2, grid.Text(grid.Plain, grid.Shorten(cmp.Or(line.slot, "-"), nameWidth)))
		}
		g.Add(row...)
	}
	return screen.Print(g)
}
