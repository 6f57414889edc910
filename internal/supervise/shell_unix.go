//go:build unix

package supervise

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Shell returns the arguments that run a script with the user's shell.
func Shell(script string) []string {
	return ShellCommand(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), script)
}

// ShellCommand returns the arguments that run a script with the given shell, such that
// a pipeline fails if any part of it does. A shell of another family, such as fish, has
// no such option, and is called plainly.
func ShellCommand(shell, script string) []string {
	withPipefail := func(program ...string) []string { return append(program, "-o", "pipefail", "-c", script) }
	switch filepath.Base(shell) {
	case "bash", "zsh":
		return withPipefail(shell)
	case "ksh", "ksh93", "mksh":
		if hasPipefail(shell) {
			return withPipefail(shell)
		}
	case "sh", "dash", "ash":
		// Bash differs in small ways, such as ignoring QUIT, so it stands in only where it matters.
		if !strings.Contains(strings.ReplaceAll(script, "||", ""), "|") && !strings.Contains(script, "pipefail") {
			break
		}
		if hasPipefail(shell) {
			return withPipefail(shell)
		}
		for _, name := range []string{"/bin/bash", "bash"} {
			if bash, err := resolve(name); err == nil {
				// Like dash, it then reads no start-up file, and its echo knows escapes.
				return withPipefail(bash, "--posix", "--norc", "-O", "xpg_echo")
			}
		}
	}
	return []string{shell, "-c", script}
}

// hasPipefail is also true of a shell that cannot be started, so that the job fails
// for that reason and does not run under another.
func hasPipefail(shell string) bool {
	probe := exec.Command(shell, "-o", "pipefail", "-c", ":")
	return probe.Run() == nil || probe.ProcessState == nil
}

// systemShell is for scripts that must mean the same whoever's job they follow.
func systemShell(script string) []string { return []string{"/bin/sh", "-c", script} }
