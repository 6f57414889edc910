package crontab

import (
	"strings"
	"unicode"
)

// parseCommand returns what the shell gets for the end of a job's line.
func parseCommand(text string) (string, *Problem) {
	if trimmed := strings.TrimRightFunc(text, unicode.IsSpace); !strings.HasSuffix(trimmed, `\`) {
		text = trimmed
	}
	if text == "" {
		return "", problem("the job has no command", "put it after the schedule, on the same line")
	}
	var command strings.Builder
	var shell nesting
	for i := 0; i < len(text); i++ {
		// These are the two escapes that Debian's cron removes.
		escaped := strings.HasPrefix(text[i:], `\%`) || strings.HasPrefix(text[i:], `\\`)
		if escaped {
			i++
		}
		if text[i] == '%' && !escaped && shell.atTop() {
			return "", problem("crons differ on a bare %: some end the command there, and feed it the rest",
				`for a percent sign write \%; to feed the command text, write printf 'one\ntwo\n' | COMMAND`)
		}
		command.WriteByte(text[i])
		shell.read(text[i])
	}
	return command.String(), nil
}

// A nesting follows a shell through a command, far enough to tell whether the
// command could end at the byte that it has reached.
type nesting struct {
	// closers are the bytes that will end what is open, innermost last.
	closers []byte
	// previous is zero at the start, and a backslash after any escaped byte.
	previous byte
	escaped  bool
}

func (n *nesting) atTop() bool { return len(n.closers) == 0 }

func (n *nesting) read(b byte) {
	const endOfComment = '\n' // which never comes
	var closer byte
	if !n.atTop() {
		closer = n.closers[len(n.closers)-1]
	}
	switch {
	case n.escaped:
		n.escaped, b = false, '\\'
	case b == closer:
		n.closers = n.closers[:len(n.closers)-1]
	case closer == '\'' || closer == endOfComment:
	case b == '\\':
		n.escaped = true
	case b == '(' && (n.previous == '$' || closer == ')'):
		n.closers = append(n.closers, ')')
	case b == '{' && n.previous == '$':
		n.closers = append(n.closers, '}')
	case b == '`' || b == '"' || b == '\'' && closer != '"':
		n.closers = append(n.closers, b)
	case b == '#' && n.atTop() && (n.previous == ' ' || n.previous == '\t'):
		n.closers = append(n.closers, endOfComment)
	}
	n.previous = b
}
