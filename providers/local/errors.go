package local

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// maxFileName is the limit of common file systems, in bytes.
const maxFileName = 255

func fail(fault lockfile.Fault, hint, format string, args ...any) error {
	return &lockfile.StoreError{Fault: fault, Err: fmt.Errorf(format, args...), Hint: hint}
}

func errNotFound() error { return fail(lockfile.NotFound, "", "no such file") }

func errConflict() error { return fail(lockfile.Conflict, "", "another write came first") }

func isExplained(err error) bool {
	_, explained := errors.AsType[*lockfile.StoreError](err)
	return err == nil || explained
}

// explain classifies the error of a system call that changed no object in dir.
func explain(dir string, err error) error {
	switch {
	case isExplained(err):
		return err
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fail(lockfile.Denied, "let this user read and write the directory, or keep the locks in another", "access denied in %s: %w", dir, err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fail(lockfile.Unusable, "free some space, or keep the locks in another directory", "cannot write in %s: %w", dir, err)
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return fail(lockfile.Unreachable, "raise the limit on open files, which `ulimit -n` shows", "cannot use %s: %w", dir, err)
	}
	return fail(lockfile.Unusable, "use an ordinary local directory, and no name that a symbolic link leads out of it", "cannot use %s: %w", dir, err)
}

// explain looks for the cause of an error in the lock's name and its files.
func (f file) explain(err error) error {
	switch {
	case isExplained(err):
		return err
	case errors.Is(err, syscall.ENAMETOOLONG):
		if excess := f.excessLength(); excess > 0 {
			return fail(lockfile.Unusable, "choose a shorter lock name", "%q is too long for a file's name, by %d byte(s)", f.name, excess)
		}
	case errors.Is(err, syscall.ENOTDIR):
		for dir := filepath.Dir(f.sidecar()); dir != "."; dir = filepath.Dir(dir) {
			if info, err := f.root.Stat(dir); err == nil && !info.IsDir() {
				return fail(lockfile.Unusable, "choose another lock name", "%s is not a directory, and may be another lock", f.path(dir))
			}
		}
	case errors.Is(err, fs.ErrPermission):
		if hint := f.sharingHint(); hint != "" {
			return fail(lockfile.Denied, hint, "access denied in %s: %w", f.path("."), err)
		}
	}
	return explain(f.path("."), err)
}

// excessLength returns by how many bytes the lock's name must shrink.
func (f file) excessLength() (excess int) {
	for part := range strings.SplitSeq(f.sidecar(), string(filepath.Separator)) {
		excess += max(0, len(part)-maxFileName)
	}
	return excess
}

// mkdirCommand returns the command that makes dir and its parents.
func mkdirCommand(dir string) string {
	if runtime.GOOS == "windows" {
		return `mkdir "` + dir + `"`
	}
	return "mkdir -p " + quote(dir)
}

// quote writes paths as arguments for a shell.
func quote(paths ...string) string {
	words := make([]string, len(paths))
	for i, path := range paths {
		words[i] = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}
