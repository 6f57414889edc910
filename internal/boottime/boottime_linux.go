package boottime

import (
	"syscall"
	"time"
	"unsafe"
)

const clockBoottime = 7

func now() time.Duration {
	var ts syscall.Timespec
	_, _, errno := syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockBoottime, uintptr(unsafe.Pointer(&ts)), 0)
	if errno != 0 {
		panic("reading CLOCK_BOOTTIME: " + errno.Error())
	}
	return time.Duration(ts.Nano())
}
