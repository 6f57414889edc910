// Package crontab reads a crontab, in the syntax of Debian's cron and cronie, with
// a name in a comment above each job. It looks at nothing but the text that it is
// given and the time zone database.
package crontab

import (
	"fmt"
	"slices"
	"strings"
)

// The limits of a file.
const (
	MaxSize = 1 << 20
	MaxJobs = 2000
	// maxLine is well below the 128 KiB that Linux allows an argument or a variable.
	maxLine = 64 << 10
)

// A Job is a line that runs a command.
type Job struct {
	// Line counts from 1.
	Line int
	// NameLine is the line of the comment that gave Name and Flags.
	NameLine int
	Name     string
	Flags    []string
	Schedule Schedule
	// User is set only in a system crontab.
	User string
	// Command is what the shell gets.
	Command string
	// MailOnlyFailures is cronie's -n before the command.
	MailOnlyFailures bool
	Variables        Variables
}

// Options say how a file is read.
type Options struct {
	// Path is the file's, for hints.
	Path string
	// System says that each job has a user field.
	System bool
	// Zone is the value of CRON_TZ until the file sets it. Empty means local time.
	Zone string
	// IsUser, if set, reports whether the first word of a command is more likely a
	// user's name. A file that has one needs System.
	IsUser func(word string) bool
}

// A Problem is what is wrong with one line. It repeats no command and no value,
// since those may hold secrets.
type Problem struct {
	// Line is zero for a problem of the whole file.
	Line int
	Text string
	// Hint says what to write instead.
	Hint string
}

func (p *Problem) Error() string { return p.Text }

func problem(text, hint string) *Problem { return &Problem{Text: text, Hint: hint} }

// Parse returns the jobs that could be read, and every problem in the order of the
// lines. A file that has a problem must not be run.
func Parse(text string, options Options) ([]Job, []Problem) {
	p := parse(text, options)
	for _, line := range p.unnamed {
		p.report(line, problem("this job has no name",
			fmt.Sprintf(`write "# cloudlock: NAME" above it, or name every job with: %s`, options.addNamesCommand())))
	}
	SortProblems(p.problems)
	return p.jobs, p.problems
}

// SortProblems puts problems in the order of their lines.
func SortProblems(problems []Problem) {
	slices.SortStableFunc(problems, func(a, b Problem) int { return a.Line - b.Line })
}

// addNamesCommand writes to another file, because the shell would empty this one.
func (o Options) addNamesCommand() string {
	flags := "--add-names"
	if o.System {
		flags = "--system " + flags
	}
	return fmt.Sprintf("cloudlock cron %s %s > %s", flags, quote(o.Path), quote(o.Path+".new"))
}

// quote makes a word safe to paste into a shell.
func quote(word string) string {
	if !strings.ContainsAny(word, " \t'\"\\$`&|;<>()*?[]#~!{}") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
