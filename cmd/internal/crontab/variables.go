package crontab

import (
	"slices"
	"strings"
	"unicode"
)

// A Variable is one assignment, without its quotes. Nothing in it is expanded.
type Variable struct{ Name, Value string }

// Variables are the assignments above a job, in order. Jobs share them, so they
// must not be changed.
type Variables []Variable

// Get returns the last value that was given to a name, which is empty if none was.
func (vs Variables) Get(name string) string {
	for _, v := range slices.Backward(vs) {
		if v.Name == name {
			return v.Value
		}
	}
	return ""
}

var assignmentSyntax = pattern(`^([^\s="']+|"[^="]+"|'[^=']+')\s*=(.*)$`)

func parseVariable(line string) (Variable, *Problem) {
	match := assignmentSyntax().FindStringSubmatch(line)
	if match == nil {
		if word, _ := cutWord(line); word == "export" {
			return Variable{}, problem("a crontab has no export", "write NAME=value, which every later job gets")
		}
		return Variable{}, problem("the line is no job, variable or comment",
			`a job is one line that begins with its schedule, as in "30 2 * * * ./backup.sh"; a comment begins with #`)
	}
	name, _ := unquote(match[1])
	value, ok := unquote(strings.TrimFunc(match[2], unicode.IsSpace))
	if !ok {
		return Variable{}, problem("the value begins with a quote, but does not end at the next one",
			"put the whole value in one pair of quotes, and a comment on a line of its own")
	}
	return Variable{name, value}, nil
}

// unquote strips the quotes around text, if it begins with one.
func unquote(text string) (inner string, ok bool) {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return text, true
	}
	inner, after, closed := strings.Cut(text[1:], text[:1])
	return inner, closed && after == ""
}
