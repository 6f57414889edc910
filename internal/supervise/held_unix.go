//go:build unix

package supervise

import (
	"os"

	"golang.org/x/sys/unix"
)

// startGuardHolding starts a guard that inherits the files, at the returned numbers.
func startGuardHolding(spec Spec, files []*os.File) (g *guardProcess, held []int, err error) {
	defer func() {
		for _, fd := range held {
			_ = unix.Close(fd)
		}
	}()
	for _, f := range files {
		fd, err := unix.Dup(int(f.Fd())) // A copy is not closed on exec.
		if err != nil {
			return nil, held, err
		}
		held = append(held, fd)
	}
	g, err = startGuard(spec)
	return g, held, err
}
