package flags

import (
	"slices"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
)

// flagsFirstHint answers a flag of ours that was typed after the job's command.
const flagsFirstHint = "put cloudlock's flags first, and -- before the command, as in: cloudlock run --lock NAME --wait 5m -- ./job.sh"

// flagAfterCommand returns the first of the flags that is among a job's arguments, or
// "" if there is none. After a "--", such words are surely meant for the job.
func flagAfterCommand(line Line, flags ...Flag) string {
	if line.dashed {
		return ""
	}
	for _, word := range line.args {
		word, _, _ = strings.Cut(word, "=")
		if slices.ContainsFunc(flags, func(f Flag) bool { return f.String() == word }) {
			return word
		}
	}
	return ""
}

// explainMissingLock replaces an error in the settings, if its likely cause is a --lock
// that was typed after the job's command.
func explainMissingLock(line Line, cfg config.Config, err error) error {
	if !line.Has(Lock) && cfg.Name == "" && flagAfterCommand(line, Lock) != "" {
		return config.Usage("--lock comes after the command, so it goes to the job", flagsFirstHint)
	}
	return err
}

// warnOfFlagAfterCommand speaks only on a terminal, since the job may have a flag
// of the same name, and cron would mail the warning after every run.
func warnOfFlagAfterCommand(a *app.App, line Line) {
	flag := flagAfterCommand(line, Lock, wait, cron, every, once, again, sequence, slots, pool, shared, keep, captureOutput)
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
