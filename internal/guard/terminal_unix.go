//go:build unix

package guard

import (
	"os/signal"
	"syscall"
	"unsafe"
)

// A Terminal is the process's controlling terminal.
type Terminal struct{ fd int }

// OpenTerminal returns the controlling terminal, or nil if there is none.
func OpenTerminal() *Terminal {
	if fd, err := syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0); err == nil {
		return &Terminal{fd: fd}
	}
	for fd := range 3 { // A chroot may lack /dev.
		if t := (&Terminal{fd: fd}); t.Foreground() > 0 {
			return t
		}
	}
	return nil
}

// Foreground returns the process group that has the terminal: 0 for one
// outside this PID namespace, and -1 after a hang-up.
func (t *Terminal) Foreground() int {
	var group int32
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(t.fd), syscall.TIOCGPGRP, uintptr(unsafe.Pointer(&group))); errno != 0 {
		return -1
	}
	return int(group)
}

// Give hands the terminal to a process group, if both still exist. It leaves
// TTOU ignored, without which a background process may not do this.
func (t *Terminal) Give(group int) {
	signal.Ignore(syscall.SIGTTOU)
	id := int32(group)
	_, _, _ = syscall.Syscall(syscall.SYS_IOCTL, uintptr(t.fd), syscall.TIOCSPGRP, uintptr(unsafe.Pointer(&id)))
}

// Close closes the descriptor that OpenTerminal opened.
func (t *Terminal) Close() {
	if t.fd > 2 {
		_ = syscall.Close(t.fd)
	}
}
