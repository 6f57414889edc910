package turn

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

const noFollow = 0

func directory() string { return os.TempDir() }

func flock(file *os.File, exclusive bool) (locked bool, err error) {
	var how uint32 = windows.LOCKFILE_FAIL_IMMEDIATELY
	if exclusive {
		how |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err = windows.LockFileEx(windows.Handle(file.Fd()), how, 0, 1, 0, &windows.Overlapped{})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

func (f *lockedFile) release() {
	_ = f.file.Close()
	_ = os.Remove(f.path) // Windows refuses while anybody has it open.
}
