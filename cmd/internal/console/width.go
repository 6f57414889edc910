package console

import (
	"unicode"

	"golang.org/x/text/width"
)

// Width returns how many columns of a terminal text takes.
func Width(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
		return 2
	default:
		return 1
	}
}

// Fitting returns how many of the first runes fit in so many columns.
func Fitting(runes []rune, columns int) int {
	for i, r := range runes {
		if columns -= runeWidth(r); columns < 0 {
			return i
		}
	}
	return len(runes)
}

// cut returns as much of text as fits in so many columns.
func cut(text string, columns int) string {
	runes := []rune(text)
	return string(runes[:Fitting(runes, columns)])
}
