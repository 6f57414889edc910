// Package grid lays out untrusted text in columns that fit a terminal.
package grid

import (
	"io"
	"math"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
)

// A Screen is where a grid goes.
type Screen struct {
	out io.Writer
	// Terminal is set if a person is looking at the output.
	Terminal bool
	// Width is the number of columns. Only a terminal limits it.
	Width  int
	colour bool
}

// Unlimited describes out as a screen without edges or colours, whatever it is.
func Unlimited(out io.Writer) Screen { return Screen{out: out, Width: math.MaxInt32} }

// ScreenOf describes out. Colour is for terminals that can show it, unless
// NO_COLOR is set.
func ScreenOf(out io.Writer) Screen {
	s := Unlimited(out)
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return s
	}
	s.Terminal, s.Width = true, 80
	s.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		s.Width = width
	}
	return s
}

// A Colour is a parameter of the terminal's "select graphic rendition".
type Colour string

// The colours. None carries a meaning that the text lacks.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Red    Colour = "1;31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

type span struct {
	colour Colour
	text   string
}

// A Cell is escaped text in one or more colours. Cells can be concatenated.
type Cell []span

// Text returns a cell that shows text in one colour.
func Text(colour Colour, text string) Cell { return Cell{{colour, console.Escape(text)}} }

// String returns the cell's text without its colours.
func (c Cell) String() string { return Screen{}.paint(c) }

func (s Screen) paint(c Cell) string {
	var b strings.Builder
	for _, span := range c {
		if s.colour && span.colour != Plain && span.text != "" {
			b.WriteString("\x1b[" + string(span.colour) + "m" + span.text + "\x1b[0m")
		} else {
			b.WriteString(span.text)
		}
	}
	return b.String()
}

// gap is the number of spaces between two columns.
const gap = 2

// A Grid is rows of cells. Each column is as wide as its widest cell, except the
// last, which gets what is left of the screen.
type Grid struct{ rows [][]Cell }

// Add appends a row.
func (g *Grid) Add(cells ...Cell) { g.rows = append(g.rows, cells) }

// Header appends a row of titles.
func (g *Grid) Header(titles ...string) {
	cells := make([]Cell, len(titles))
	for i, title := range titles {
		cells[i] = Text(Bold, title)
	}
	g.Add(cells...)
}

// Print writes the grid. The last cell of a row is wrapped within its column.
func (s Screen) Print(g Grid) error {
	widths := map[int]int{}
	for _, row := range g.rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], console.Width(cell.String()))
		}
	}
	var b strings.Builder
	for _, row := range g.rows {
		indent := 0
		for i, cell := range row[:len(row)-1] {
			b.WriteString(s.paint(cell) + strings.Repeat(" ", widths[i]-console.Width(cell.String())+gap))
			indent += widths[i] + gap
		}
		for i, line := range row[len(row)-1].wrap(max(s.Width-indent, narrowest)) {
			if i > 0 {
				b.WriteString(strings.Repeat(" ", indent))
			}
			b.WriteString(s.paint(line) + "\n")
		}
	}
	_, err := io.WriteString(s.out, b.String())
	return err
}
