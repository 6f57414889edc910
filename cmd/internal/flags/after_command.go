package flags

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
)

// flagsFirstHint answers a flag of ours that was typed after the job's command.
const flagsFirstHint = "put cloudlock's flags first, and -- before the command, as in: cloudlock run --lock NAME --wait 5m -- ./job.sh"

// ownWords returns those of a job's arguments that may have been meant for this run.
// After a "--", or after the name of an inner cloudlock, they surely are not.
func ownWords(line Line) []string {
	if line.dashed {
		return nil
	}
	for i, word := range line.args {
		if strings.TrimSuffix(filepath.Base(word), ".exe") == "cloudlock" {
			return line.args[:i]
		}
	}
	return line.args
}

// flagAfterCommand returns the first of the flags that this run lacks, and that is among
// the job's arguments with a value if it takes one. It returns "" if there is none.
func flagAfterCommand(line Line, flags ...Flag) string {
	words := ownWords(line)
	for i, word := range words {
		name, _, hasValue := strings.Cut(word, "=")
		hasValue = hasValue || i+1 < len(words) && !strings.HasPrefix(words[i+1], "-")
		if slices.ContainsFunc(flags, func(f Flag) bool { return f.String() == name && (f.Switch || hasValue) && !line.Has(f) }) {
			return name
		}
	}
	return ""
}

// refuseFlagAfterCommand is for the flags without which a job would run under another
// lock, or more often than it should.
func refuseFlagAfterCommand(line Line) error {
	if flag := flagAfterCommand(line, Lock, cronSchedule, every, once, sequence); flag != "" {
		return config.Usage(flag+" comes after the command, so it would go to the job", flagsFirstHint)
	}
	return nil
}

// warnOfFlagAfterCommand is for the others. It speaks only on a terminal, since many a
// job has a flag of the same name, and cron would mail the warning after every run.
func warnOfFlagAfterCommand(a *app.App, line Line) {
	flag := flagAfterCommand(line, wait, again, slots, pool, shared, keep, captureOutput)
	if flag != "" && a.Stderr.IsTerminal() {
		a.Log.Warn(flag+" comes after the command, so it goes to the job", "hint", flagsFirstHint)
	}
}

// strayWordHint is the fix for a command that is not found, if that is more likely a
// part of some flag's value. It stays a 127, since it may as well be a real command,
// whose absence has to reach the hooks.
func strayWordHint(line Line) string {
	if !line.dashed && slices.Contains(line.args, "--") {
		return `a word before the "--" was taken for the command; a flag's value is one word, as in --pool red,green or --wait 5m`
	}
	return ""
}
