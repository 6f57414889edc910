//go:build unix

package supervise

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// defaultPath is searched when PATH is unset.
const defaultPath = "/bin:/usr/bin"

func findCommand(args []string) (command, error) {
	path, err := resolve(args[0])
	return command{path, args}, err
}

// resolve finds a command as execvp does. Unlike exec.LookPath it accepts
// relative entries in PATH, and tells a missing file from a forbidden one.
func resolve(name string) (string, error) {
	if strings.Contains(name, "/") {
		err := checkExecutable(name)
		switch {
		case err == nil:
			return name, nil
		case errors.Is(err, syscall.ENOENT):
			return "", fmt.Errorf("%s: %w: %w", name, ErrNotFound, err)
		default:
			return "", fmt.Errorf("%s: %w: %w", name, ErrNotExecutable, err)
		}
	}
	search, ok := os.LookupEnv("PATH")
	if !ok {
		search = defaultPath
	}
	var refusal error
	for dir := range strings.SplitSeq(search, ":") {
		path := cmp.Or(dir, ".") + "/" + name
		if _, err := os.Stat(path); err != nil {
			continue
		}
		err := checkExecutable(path)
		if err == nil {
			return path, nil
		}
		refusal = cmp.Or(refusal, fmt.Errorf("%s: %w: %w", path, ErrNotExecutable, err))
	}
	return "", cmp.Or(refusal, fmt.Errorf("%s: %w", name, ErrNotFound))
}

func checkExecutable(path string) error {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return err
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return unix.Access(path, unix.X_OK)
	case unix.S_IFDIR:
		return syscall.EISDIR
	default:
		return syscall.EACCES
	}
}
