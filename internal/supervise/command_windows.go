package supervise

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// Shell returns the arguments that run a script with the command interpreter.
func Shell(script string) ([]string, error) { return interpreter(script), nil }

func interpreter(script string) []string {
	return slices.Concat([]string{cmp.Or(os.Getenv("ComSpec"), "cmd.exe")}, guard.ShellOptions, []string{script})
}

// builtIns are those of cmd.exe's own commands that can be a job.
var builtIns = strings.Fields("copy del dir echo erase exit md mkdir mklink move rd ren rename rmdir type ver")

// scriptExtensions belong to files that only an interpreter can run.
var scriptExtensions = strings.Fields(".js .jse .msc .pl .ps1 .py .rb .sh .vbe .vbs .wsf .wsh")

// findCommand finds the job's program as cmd.exe would, except in the working directory.
func findCommand(args []string) (command, error) {
	path, err := resolve(args[0])
	// Windows ignores dots and spaces at the end of a file's name.
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(path, ". ")))
	switch {
	case errors.Is(err, ErrNotFound) && slices.Contains(builtIns, strings.ToLower(args[0])):
		return throughCmd(args)
	case extension == ".bat" || extension == ".cmd":
		// By its whole path, cmd.exe neither searches for it again nor takes a / for an option.
		if path, err = filepath.Abs(path); err != nil {
			return command{}, err
		}
		return throughCmd(slices.Concat([]string{path}, args[1:]))
	case slices.Contains(scriptExtensions, extension):
		return command{}, fmt.Errorf("%s: %w: it is a script, not a program", args[0], ErrNotExecutable)
	}
	return command{path, args}, err
}

func resolve(name string) (string, error) {
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
		return path, nil
	case errors.Is(err, exec.ErrDot): // A file there might stand in for any program on PATH.
		return "", fmt.Errorf(`%s: %w: for the file in this directory, write .\%[1]s`, name, ErrNotFound)
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w", name, ErrNotFound)
	default:
		return "", fmt.Errorf("%s: %w: %w", name, ErrNotExecutable, errors.Unwrap(err))
	}
}
