package supervise

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// Shell returns the arguments that run a script with the command interpreter.
func Shell(script string) []string {
	return slices.Concat([]string{cmp.Or(os.Getenv("ComSpec"), "cmd.exe")}, guard.ShellOptions, []string{script})
}

func resolve(name string) (string, error) {
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
		return path, nil
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w", name, ErrNotFound)
	default:
		return "", fmt.Errorf("%s: %w: %w", name, ErrNotExecutable, errors.Unwrap(err))
	}
}
