//go:build unix

package supervise

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Shell returns the arguments that run a script with the user's shell.
func Shell(script string) ([]string, error) {
	return ShellCommand(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), script)
}

// ShellCommand returns the arguments that run a script with the given shell, such that
// a pipeline fails if any part of it does. It refuses a pipeline that the shell is known
// to judge by its last part alone. A program that it does not know is called plainly.
func ShellCommand(shell, script string) ([]string, error) {
	plain, piped := []string{shell, "-c", script}, strings.Contains(strings.ReplaceAll(script, "||", ""), "|")
	withPipefail := func(program ...string) []string { return append(program, "-o", "pipefail", "-c", script) }
	switch filepath.Base(shell) {
	case "bash", "zsh":
		return withPipefail(shell), nil
	case "fish": // It has no such option.
	case "ksh", "ksh93", "mksh":
		if hasPipefail(shell) {
			return withPipefail(shell), nil
		}
	case "sh", "dash", "ash":
		// Bash differs in small ways, such as ignoring QUIT, so it stands in only where it matters.
		if !piped && !strings.Contains(script, "pipefail") {
			break
		}
		if hasPipefail(shell) {
			return withPipefail(shell), nil
		}
		for _, name := range []string{"/bin/bash", "bash"} {
			if bash, err := resolve(name); err == nil {
				// Like dash, it then reads no start-up file, and its echo knows escapes.
				return withPipefail(bash, "--posix", "--norc", "-O", "xpg_echo"), nil
			}
		}
	default:
		return plain, nil
	}
	if piped {
		return nil, fmt.Errorf("the command has a |, and %s has no pipefail, so a pipeline that fails could pass for a success", shell)
	}
	return plain, nil
}

// probed holds what hasPipefail has found, since a crontab asks for each of its lines.
var probed = struct {
	sync.Mutex
	shells map[string]bool
}{shells: map[string]bool{}}

// hasPipefail is also true of a shell that cannot be started, so that the job fails
// for that reason and does not run under another.
func hasPipefail(shell string) bool {
	probed.Lock()
	defer probed.Unlock()
	if _, known := probed.shells[shell]; !known {
		probe := exec.Command(shell, "-o", "pipefail", "-c", ":")
		probed.shells[shell] = probe.Run() == nil || probe.ProcessState == nil
	}
	return probed.shells[shell]
}

// systemShell is for scripts that must mean the same whoever's job they follow.
func systemShell(script string) []string { return []string{"/bin/sh", "-c", script} }
