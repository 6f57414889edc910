package crontab

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

const byteOrderMark = "\ufeff"

// A parser holds what the lines so far have said.
type parser struct {
	Options
	jobs     []Job
	problems []Problem
	// unnamed are the lines of the jobs that lack a name.
	unnamed []int
	// nameLines tells where each name in use was given.
	nameLines map[string]int
	variables Variables
	// heading is the name that waits for its job.
	heading heading
	// jobLines counts the jobs, those with a problem included.
	jobLines int
}

func parse(text string, options Options) *parser {
	p := &parser{Options: options, nameLines: map[string]int{}}
	if err := checkFile(text); err != nil {
		p.report(0, err)
		return p
	}
	p.report(0, p.setZone(options.Zone))
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		number++
		p.report(number, p.readLine(number, strings.TrimRight(line, "\r\n")))
		if p.jobLines > MaxJobs {
			tooMany := Problem{Text: fmt.Sprintf("the file has more than %d jobs", MaxJobs), Hint: "split it, and run a copy for each part"}
			return &parser{problems: []Problem{tooMany}}
		}
	}
	return p
}

func (p *parser) report(line int, err *Problem) {
	if err != nil {
		err.Line = line
		p.problems = append(p.problems, *err)
	}
}

func checkFile(text string) *Problem {
	switch {
	case len(text) > MaxSize:
		return problem("the file is larger than 1 MiB", "is it a crontab? If so, split it, and run a copy for each part")
	case strings.Contains(text, "\x00"):
		return problem("the file is not text, or is in UTF-16", "save it as UTF-8")
	default:
		return nil
	}
}

func (p *parser) readLine(number int, line string) *Problem {
	line = strings.TrimLeftFunc(line, unicode.IsSpace)
	switch {
	case len(line) > maxLine:
		return problem("the line is longer than 64 KiB", "move the command to a script")
	case strings.Contains(line, "\r"):
		// A file whose lines all end so could pass for one comment.
		return problem("the line holds a carriage return", "end each line with LF or CRLF")
	case line == "":
		// A comment and then a gap are what a job that was commented out leaves.
		if p.heading.commentFollows {
			p.heading = heading{}
		}
		return nil
	case line[0] == '#':
		return p.readComment(number, line)
	case strings.ContainsAny(line[:1], "0123456789*?@~-"):
		return p.readJob(number, line)
	default:
		return p.readVariable(line)
	}
}

func (p *parser) readComment(number int, line string) (err *Problem) {
	if match := headingSyntax().FindStringSubmatch(line); match != nil {
		p.heading, err = parseHeading(number, match[1])
	} else {
		p.heading.commentFollows = true
	}
	return err
}

func (p *parser) readVariable(line string) *Problem {
	v, err := parseVariable(line)
	if err != nil {
		return err
	}
	p.variables = append(p.variables, v)
	if v.Name == "CRON_TZ" {
		return p.setZone(v.Value)
	}
	return nil
}

func (p *parser) setZone(zone string) *Problem {
	p.Zone = ""
	if _, err := time.LoadLocation(zone); err != nil {
		return problem("CRON_TZ names no known time zone", "give it a line of its own, with a name such as Europe/Berlin or UTC")
	}
	p.Zone = zone
	return nil
}

func (p *parser) readJob(number int, line string) (err *Problem) {
	p.jobLines++
	job := Job{Line: number, Variables: slices.Clip(p.variables)}
	p.takeName(&job)

	// In cronie, a leading hyphen only keeps the job out of syslog.
	rest := strings.TrimPrefix(line, "-")
	if job.Schedule, rest, err = cutSchedule(rest, p.Zone); err != nil {
		return err
	}
	if job.User, rest, err = p.cutUser(rest); err != nil {
		return err
	}
	if word, after := cutWord(rest); word == "-n" {
		job.MailOnlyFailures, rest = true, after
	}
	if job.Command, err = parseCommand(rest); err != nil {
		return err
	}
	p.jobs = append(p.jobs, job)
	return nil
}

// takeName gives the job the heading above it.
func (p *parser) takeName(job *Job) {
	h := p.heading
	p.heading = heading{}
	job.NameLine, job.Name, job.Flags = h.line, h.name, h.flags
	switch first, used := p.nameLines[h.name]; {
	case h.line == 0:
		p.unnamed = append(p.unnamed, job.Line)
	case h.name == "": // Its problem has been reported.
	case used:
		p.report(h.line, problem(fmt.Sprintf("the name %s is already used on line %d", h.name, first),
			"change it, or delete this line and run: "+p.addNamesCommand()))
	default:
		p.nameLines[h.name] = h.line
	}
}

var userSyntax = pattern(`^[\pL\pN_][\pL\pN_.@-]*\$?$`)

func (p *parser) cutUser(text string) (user, rest string, err *Problem) {
	word, after := cutWord(text)
	// No command begins with an option or an operator, as the rest of "sync && ls" would.
	next, _ := cutWord(after)
	commandFollows := next == "-n" && p.System || next != "" && !strings.ContainsAny(next[:1], "-&|;<>")
	mayBeUser := commandFollows && userSyntax().MatchString(word)
	switch {
	case p.System && !mayBeUser:
		return "", "", problem("a user and then a command must follow the schedule",
			"put a user, such as root, before the command; for a file that has no user fields, pass --system=false")
	case p.System:
		return word, after, nil
	case mayBeUser && p.IsUser != nil && p.IsUser(word):
		return "", "", problem(fmt.Sprintf("the line seems to have a user field, %q", word),
			"pass --system; if that is a command, write its path")
	default:
		return "", text, nil
	}
}

// cutWord returns the first word of text, and what follows the spaces after it.
func cutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimLeftFunc(text[end:], unicode.IsSpace)
}

// pattern compiles an expression when it is first used, so that the other commands do not
// spend a millisecond of their start on these.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
