package work

import (
	"path/filepath"
	"slices"
	"strings"
)

var shells = []string{"sh", "ash", "bash", "dash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh", "nu", "pwsh", "powershell", "cmd"}

func isShell(args []string) bool {
	if len(args) == 0 {
		return false
	}
	// A login shell's name begins with a dash.
	name := strings.TrimPrefix(filepath.Base(args[0]), "-")
	return slices.Contains(shells, strings.TrimSuffix(strings.ToLower(name), ".exe"))
}

// readsCommands reports whether these are the arguments of a shell that has been given
// neither a script nor a command.
func readsCommands(args []string) bool {
	if !isShell(args) {
		return false
	}
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"--rcfile", "--init-file", "-o", "+o", "-O", "+O"}, arg):
			i++ // These take a value.
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			return false
		}
	}
	return true
}

func isInteractiveShell(pid int) bool { return readsCommands(arguments(pid)) && readsTerminal(pid) }

// IsScript reports whether a process is a living shell that does not read a user's commands.
func (p Process) IsScript() bool {
	return isShell(arguments(p.PID)) && !isInteractiveShell(p.PID) && !p.Ended()
}

// Script returns the processes that may be the script which called this one, nearest
// first: the nearest shell, with the subshells and wrappers such as timeout in between.
// Under no shell, it is the parent.
func Script() []Process {
	const maxWrappers = 3
	line := ancestors()
	for i, e := range line[:min(len(line), maxWrappers+1)] {
		args := arguments(e.PID)
		if !isShell(args) {
			continue
		}
		// A subshell is a fork, and so has its parent's arguments.
		for i+1 < len(line) && slices.Equal(arguments(line[i+1].PID), args) {
			i++
		}
		return processesOf(line[:i+1])
	}
	return processesOf(line[:min(len(line), 1)])
}
