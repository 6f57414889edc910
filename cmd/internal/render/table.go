// Package render writes what the commands show on stdout: tables, JSON and metrics.
// Text from a lock is untrusted, and every path here escapes it.
package render

import (
	"io"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/grid"
)

// A table is rows of untrusted text, which are never cut or wrapped.
type table struct{ grid.Grid }

func (t *table) add(texts ...string) {
	cells := make([]grid.Cell, len(texts))
	for i, text := range texts {
		cells[i] = plain(text)
	}
	t.Add(cells...)
}

func (t *table) print(out io.Writer) error { return grid.Unlimited(out).Print(t.Grid) }

func plain(text string) grid.Cell { return grid.Text(grid.Plain, text) }
