package boottime

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// kernelTimer is a timerfd, which costs nothing while it waits.
type kernelTimer struct {
	fd   uintptr
	file *os.File
}

func newTimer(ring func()) timer {
	fd, _, errno := syscall.RawSyscall(syscall.SYS_TIMERFD_CREATE, clockBoottime, syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if errno != 0 {
		return newPollingTimer(ring)
	}
	t := &kernelTimer{fd: fd, file: os.NewFile(fd, "timerfd")}
	go func() {
		var expirations [8]byte
		for {
			if _, err := t.file.Read(expirations[:]); err != nil {
				return
			}
			ring()
		}
	}()
	return t
}

func (t *kernelTimer) Set(at time.Duration) {
	const absolute = 1 // TFD_TIMER_ABSTIME
	// Zero would disarm the timer.
	setting := struct{ interval, value syscall.Timespec }{value: syscall.NsecToTimespec(int64(max(at, 1)))}
	_, _, errno := syscall.RawSyscall6(syscall.SYS_TIMERFD_SETTIME, t.fd, absolute, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
	if errno != 0 {
		panic("setting a CLOCK_BOOTTIME timer: " + errno.Error())
	}
}

func (t *kernelTimer) Close() { _ = t.file.Close() }
