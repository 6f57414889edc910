package crontab

import (
	"strings"
	"unicode"
)

// A heading is the comment that gives a job its name and its flags.
type heading struct {
	line  int
	name  string
	flags []string
	// commentFollows is set once another comment has come after it.
	commentFollows bool
}

const maxName = 128

var (
	headingSyntax = pattern(`^#[\s\pZ]*(?i:cloudlock)[\s\pZ]*:(.*)$`)
	nameSyntax    = pattern(`^[\pL\pN_][\pL\pN_.-]*(/[\pL\pN_][\pL\pN_.-]*)*$`)
)

// parseHeading reads what follows "# cloudlock:". Even with a problem the heading has
// its line, so that the job below is not also reported for lacking one.
func parseHeading(line int, text string) (heading, *Problem) {
	const example = `as in "# cloudlock: backup --timeout 3h"`
	h := heading{line: line}
	words, ok := splitWords(text)
	switch {
	case !ok:
		return h, problem("a quote is not closed", "quote a flag's value as in a shell")
	case len(words) == 0 || strings.HasPrefix(words[0], "-"):
		return h, problem("the job's name is missing", "put the name first and all flags on that line, "+example)
	case len(words[0]) > maxName || !nameSyntax().MatchString(words[0]):
		return h, problem("the job's name is not valid", "use up to 128 letters, digits and . _ - /, "+example)
	case len(words) > 1 && !strings.HasPrefix(words[1], "-"):
		return h, problem("only flags may follow the job's name", "make the name one word, "+example)
	}
	h.name, h.flags = words[0], words[1:]
	return h, nil
}

// splitWords splits at spaces and removes quotes, as a shell does, but expands
// nothing. It reports false if a quote is left open.
func splitWords(text string) (words []string, ok bool) {
	var word strings.Builder
	var open rune
	inWord, escaped := false, false
	for _, r := range text {
		switch {
		case escaped:
			if open == '"' && !strings.ContainsRune("\"\\$`", r) {
				word.WriteByte('\\')
			}
			word.WriteRune(r)
			escaped = false
		case r == '\\' && open != '\'':
			inWord, escaped = true, true
		case open != 0 && r == open:
			open = 0
		case open != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			inWord, open = true, r
		case r == '#' && !inWord:
			return words, true
		case !unicode.IsSpace(r):
			inWord = true
			word.WriteRune(r)
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, open == 0 && !escaped
}
