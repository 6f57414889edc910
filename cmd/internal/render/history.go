package render

import (
	"cmp"
	"io"
	"math"
	"strconv"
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
	sequence           *uint64
	link               string
	// missed is set for a stretch of firings that had no run, and so no host and no length.
	missed bool
}

func historyLines(s lockfile.Status) (lines []historyLine) {
	for _, part := range state.Occupied(s) {
		if h := part.Holder; h != nil {
			lines = append(lines, historyLine{h.AcquiredAt, part.HeldFor, h.Host, part.Slot, words.Activity(part), grid.Cyan, h.Sequence, h.CIURL, false})
		}
	}
	for _, run := range state.AllRuns(s) {
		result := string(run.Outcome) + words.WhyEnded(&run.PastRun)
		lines = append(lines, historyLine{run.StartedAt, state.Took(run.PastRun), run.Host, run.Slot, result, outcomeColour(run.Outcome), run.Sequence, run.CIURL, run.Outcome == lockfile.Missed})
	}
	return lines
}

// barLength is that of the longest bar.
const barLength = 10

// A historyColumn is a title, and the cell that each line has under it.
type historyColumn struct {
	title string
	cell  func(historyLine) grid.Cell
}

// History writes the runs as a table, with any that is in progress first.
func History(screen grid.Screen, s lockfile.Status) error {
	lines := historyLines(s)
	columns := historyColumns(screen, lines, len(s.Slots()) > 0)
	var g grid.Grid
	var titles []string
	for _, column := range columns {
		titles = append(titles, column.title)
	}
	g.Header(titles...)
	for _, line := range lines {
		var row []grid.Cell
		for _, column := range columns {
			row = append(row, column.cell(line))
		}
		g.Add(row...)
		if screen.Terminal && line.link != "" {
			g.Add(plain("  " + line.link)) // in a column it would be wrapped, and could not be clicked
		}
	}
	return screen.Print(g)
}

// historyColumns returns the columns that these lines have something to show in.
func historyColumns(screen grid.Screen, lines []historyLine, hasSlots bool) []historyColumn {
	// Times are in whole seconds, so a finer scale would show only their rounding.
	longest, hasSequence, hasLink := barLength*time.Second, false, false
	for _, line := range lines {
		longest, hasSequence, hasLink = max(longest, line.took), hasSequence || line.sequence != nil, hasLink || line.link != ""
	}
	nameWidth := screen.Width / 5
	if hasSlots || hasSequence {
		nameWidth = screen.Width / 8
	}

	columns := []historyColumn{
		{"STARTED (UTC)", func(l historyLine) grid.Cell { return plain(l.started.UTC().Format(time.DateTime)) }},
		{"HOST", func(l historyLine) grid.Cell {
			return l.ifRun(plain(grid.Shorten(words.FitHost(l.host, nameWidth), nameWidth)), "-")
		}},
	}
	if hasSlots {
		columns = append(columns, historyColumn{"SLOT", func(l historyLine) grid.Cell { return plain(grid.Shorten(cmp.Or(l.slot, "-"), nameWidth)) }})
	}
	if hasSequence {
		columns = append(columns, historyColumn{"SEQ", sequenceCell})
	}
	columns = append(columns,
		historyColumn{"TOOK", func(l historyLine) grid.Cell { return l.ifRun(plain(words.Brief(l.took)), "-") }},
		historyColumn{"", func(l historyLine) grid.Cell { return l.ifRun(grid.Text(l.colour, bar(l.took, longest)), "") }},
		historyColumn{"RESULT", func(l historyLine) grid.Cell { return grid.Text(l.colour, l.result) }},
	)
	if hasLink && !screen.Terminal {
		columns = append(columns, historyColumn{"CI", func(l historyLine) grid.Cell { return plain(cmp.Or(l.link, "-")) }})
	}
	return columns
}

// ifRun returns the cell, or the blank on a line of missed firings.
func (l historyLine) ifRun(cell grid.Cell, blank string) grid.Cell {
	if l.missed {
		return plain(blank)
	}
	return cell
}

func sequenceCell(l historyLine) grid.Cell {
	if l.sequence == nil {
		return plain("-")
	}
	return plain(strconv.FormatUint(*l.sequence, 10))
}

func bar(took, longest time.Duration) string {
	return strings.Repeat("■", max(1, int(math.Round(barLength*took.Seconds()/longest.Seconds()))))
}
