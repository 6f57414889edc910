package local

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func fail(fault lockfile.Fault, hint, format string, args ...any) error {
	return &lockfile.StoreError{Fault: fault, Err: fmt.Errorf(format, args...), Hint: hint}
}

func errNotFound() error { return fail(lockfile.NotFound, "", "no such file") }

func errConflict() error { return fail(lockfile.Conflict, "", "another write came first") }

// explain classifies the error of a system call that changed no object.
func (s *store) explain(err error) error {
	if _, classified := errors.AsType[*lockfile.StoreError](err); err == nil || classified {
		return err
	}
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fail(lockfile.Denied, "let this user read and write the directory, or name another with --bucket", "access denied in %s: %w", s.dir, err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fail(lockfile.Unusable, "free some space, or name another directory with --bucket", "cannot write in %s: %w", s.dir, err)
	}
	return fail(lockfile.Unusable, "each part of a lock's name but the last must be a directory inside "+s.dir+", and none may pass 250 bytes",
		"cannot use %s: %w", s.dir, err)
}
