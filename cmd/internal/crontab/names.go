package crontab

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// AddNames returns text with a name above each job that lacks one, and nothing else
// changed. It returns the problems instead if the file has any others.
func AddNames(text string, options Options) (string, []Problem) {
	p := parse(text, options)
	if len(p.problems) > 0 {
		SortProblems(p.problems)
		return "", p.problems
	}
	body := strings.TrimPrefix(text, byteOrderMark)
	lines := slices.Collect(strings.Lines(body))
	lineEnd := "\n"
	if strings.Contains(body, "\r\n") {
		lineEnd = "\r\n"
	}
	// A job that is commented out keeps its name, since its lock remembers its runs.
	taken := map[string]bool{}
	for _, line := range lines {
		if match := headingSyntax().FindStringSubmatch(strings.TrimSpace(line)); match != nil {
			h, _ := parseHeading(0, match[1])
			taken[h.name] = true
		}
	}
	for _, job := range p.jobs {
		if job.Name != "" {
			continue
		}
		stem := nameFor(job.Command)
		name := stem
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", stem, n)
		}
		taken[name] = true
		lines[job.Line-1] = "# cloudlock: " + name + lineEnd + lines[job.Line-1]
	}
	named := strings.TrimSuffix(text, body) + strings.Join(lines, "")
	if len(named) > MaxSize {
		return "", []Problem{{Text: "with its names, the file would be larger than 1 MiB", Hint: "split it, and run a copy for each part"}}
	}
	return named, nil
}

var (
	// preparations are commands that only prepare the one that the job is for.
	preparations = strings.Fields(`cd test [ [[ . source sleep export set umask command mkdir`)
	// launchers are commands that run the one that follows them.
	launchers = pattern(`^(env|exec|nice|ionice|nohup|time|timeout|chronic|flock|sudo|bundle|(ba|da|z)?sh|php[\d.]*|python[\d.]*|perl|ruby|node)$`)

	quoted         = pattern(`'[^']*'|"[^"]*"`)
	separators     = pattern(`&&|\|\||;`)
	optionOrNumber = pattern(`^(-.*|[\d.]+)$`)
	programSyntax  = pattern(`^[A-Za-z_][\w.-]{0,39}$`)
	argumentSyntax = pattern(`^[a-z][a-z_:.-]{0,23}$`)
)

// nameFor makes a name of the command's main program and, if that is a plain word or a
// path, its first argument. Options and quoted text, where secrets are, are left out.
func nameFor(command string) string {
	var fallback string
	for _, step := range separators().Split(quoted().ReplaceAllString(command, "''"), -1) {
		step, _, _ = strings.Cut(step, "|")
		words := strings.Fields(strings.TrimLeft(step, " \t({"))
		if len(words) == 0 || slices.Contains(preparations, words[0]) {
			continue
		}
		lockFileFollows := false
		for i, word := range words {
			program := path.Base(word)
			if strings.ContainsAny(word, "<>") {
				break
			}
			// The first operand of flock is its lock file, which would pass for a program.
			if lockFileFollows && !optionOrNumber().MatchString(word) {
				lockFileFollows = false
				continue
			}
			if strings.ContainsAny(word, "=:") || !programSyntax().MatchString(program) {
				continue
			}
			if !launchers().MatchString(program) {
				return withArgument(strings.TrimSuffix(program, path.Ext(program)), words[i+1:])
			}
			fallback = cmp.Or(fallback, program)
			lockFileFollows = program == "flock"
		}
	}
	return cmp.Or(fallback, "job")
}

func withArgument(program string, arguments []string) string {
	if len(arguments) == 0 || strings.HasPrefix(arguments[0], "-") || strings.ContainsAny(arguments[0], "=@<>") || strings.Contains(arguments[0], "://") {
		return program
	}
	argument := path.Base(arguments[0])
	if !argumentSyntax().MatchString(argument) {
		return program
	}
	return program + "-" + strings.ReplaceAll(strings.TrimRight(argument, ".:"), ":", "-")
}
