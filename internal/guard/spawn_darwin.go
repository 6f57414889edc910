package guard

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// RunningImage names this program's file.
func RunningImage() (string, error) { return os.Executable() }

func socketPair() ([2]int, error) {
	// No helper may be forked before the descriptors are marked.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	return pair, err
}

func survivesExec(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}
