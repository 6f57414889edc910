package supervise

import (
	"syscall"
	"unsafe"
)

// runningImage names this program even after its file was replaced or removed.
func runningImage() (string, error) { return "/proc/self/exe", nil }

func socketPair() ([2]int, error) {
	return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
}

func sigaction(sig syscall.Signal, set, old *action) {
	const maskSize = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), maskSize, 0, 0)
}
