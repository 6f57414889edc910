//go:build unix

package turn

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const noFollow = unix.O_NOFOLLOW

// directory prefers /tmp to TMPDIR, which two runs inside one job may have set differently.
func directory() string {
	if unix.Access("/tmp", unix.W_OK) == nil {
		return "/tmp"
	}
	return os.TempDir()
}

func flock(file *os.File, exclusive bool) (locked bool, err error) {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	if err = unix.Flock(int(file.Fd()), how|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func (f *lockedFile) release() {
	if alone, _ := flock(f.file, true); alone && f.isInPlace() {
		_ = os.Remove(f.path)
	}
	_ = unix.Flock(int(f.file.Fd()), unix.LOCK_UN) // The guard may still have its copy.
	_ = f.file.Close()
}
