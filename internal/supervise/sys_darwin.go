package supervise

import (
	"os"
	"syscall"
	"unsafe"
)

func runningImage() (string, error) { return os.Executable() }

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

func sigaction(sig syscall.Signal, set, old *action) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)))
}
