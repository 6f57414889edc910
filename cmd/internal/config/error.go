package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// An Error is bad usage or configuration. It holds no secret.
type Error struct {
	Problem string
	// Hint says what to type instead.
	Hint string
}

// Usage returns an [*Error].
func Usage(problem, hint string) error { return &Error{Problem: problem, Hint: hint} }

func (e *Error) Error() string { return e.Problem }

// Respell returns the choice that word misses by one letter, or by the order of its
// letters. A wider guess would often be some other word.
func Respell(word string, choices []string) (choice string, ok bool) {
	word = strings.ToLower(word)
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		// One letter is too much of a very short word: OBS is no slip for OSS.
		oneLetterOff := len(word) > 3 && levenshtein.ComputeDistance(word, lower) <= 1
		if oneLetterOff || slices.Equal(sortedLetters(word), sortedLetters(lower)) {
			return choice, true
		}
	}
	return "", false
}

func sortedLetters(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }

// quoted returns a bad value for a message, unless it is long or odd enough to
// be a secret that was pasted in the wrong place, or has swallowed the next line.
func quoted(value string) string {
	if !regexp.MustCompile(`^[^=:]{0,19}$`).MatchString(value) {
		return "the value"
	}
	return strconv.Quote(value)
}
