package grid

import (
	"slices"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
)

// narrowest is the least that a last column gets. On a screen that leaves it less,
// the terminal's own wrapping reads better than a word on each line.
const narrowest = 12

// Shorten returns text, escaped, in at most so many columns. It drops the middle,
// because names that are alike differ at one of their ends.
func Shorten(text string, columns int) string {
	if text = console.Escape(text); console.Width(text) <= columns {
		return text
	}
	runes, backwards := []rune(text), []rune(text)
	slices.Reverse(backwards)
	head, tail := console.Fitting(runes, (columns-1)/2), console.Fitting(backwards, columns/2)
	return string(runes[:head]) + "…" + string(runes[len(runes)-tail:])
}

// wrap breaks the cell into lines, at spaces where it can.
func (c Cell) wrap(columns int) []Cell {
	lines, room := []Cell{nil}, columns
	for _, s := range c {
		for word := range strings.SplitAfterSeq(s.text, " ") {
			for rest := []rune(word); len(rest) > 0; {
				n := len(rest)
				if console.Width(strings.TrimSuffix(string(rest), " ")) > room {
					if room < columns {
						lines, room = append(lines, nil), columns
						continue
					}
					n = console.Fitting(rest, room)
				}
				last := &lines[len(lines)-1]
				*last = last.with(s.colour, string(rest[:n]))
				room, rest = room-console.Width(string(rest[:n])), rest[n:]
			}
		}
	}
	for _, line := range lines {
		if len(line) > 0 {
			end := &line[len(line)-1]
			end.text = strings.TrimRight(end.text, " ")
		}
	}
	return lines
}

// with appends text that is already escaped.
func (c Cell) with(colour Colour, text string) Cell {
	if len(c) == 0 || c[len(c)-1].colour != colour {
		return append(c, span{colour, text})
	}
	c[len(c)-1].text += text
	return c
}
