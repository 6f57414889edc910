package render

import (
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/grid"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// stripLength is how many runs a strip shows.
const stripLength = 10

// strip shows the last outcomes, one character each, with the newest on the right.
func strip(s lockfile.Status) grid.Cell {
	var cell grid.Cell
	runs := state.AllRuns(s)
	for _, run := range slices.Backward(runs[:min(len(runs), stripLength)]) {
		mark := "o"
		switch run.Outcome {
		case lockfile.Succeeded:
			mark = "."
		case lockfile.Failed:
			mark = "X"
		case lockfile.Missed:
			mark = "-"
		}
		cell = append(cell, grid.Text(outcomeColour(run.Outcome), mark)...)
	}
	return cell
}

func outcomeColour(outcome lockfile.Outcome) grid.Colour {
	switch outcome {
	case lockfile.Succeeded:
		return grid.Green
	case lockfile.Failed:
		return grid.Red
	case lockfile.Missed:
		return grid.Yellow
	default:
		return grid.Plain
	}
}
