package testenv

import (
	"errors"

	"golang.org/x/sys/unix"
)

// RaiseLoopback turns on the only interface of a new network namespace.
func RaiseLoopback() error {
	socket, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	request, requestErr := unix.NewIfreq("lo")
	if err := errors.Join(socketErr, requestErr); err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
