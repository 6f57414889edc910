package work

import (
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// standInFor does to a container's first process what a signal would do to any other. The
// kernel drops one from within that the process does not expect, even KILL. But without
// memory it can start no command, and without processor time the kernel itself kills it.
func (p Process) standInFor(sig syscall.Signal) {
	if p.PID != 1 || sig != syscall.SIGKILL && expects(p.PID, sig) {
		return
	}
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_CPU} {
		_ = unix.Prlimit(p.PID, resource, &unix.Rlimit{}, nil) // Another user's counts as a survivor.
	}
}

// expects reports whether a process catches, blocks or ignores a signal, and is true in doubt.
func expects(pid int, sig syscall.Signal) bool {
	status, err := os.ReadFile(procFile(pid, "status"))
	for line := range strings.Lines(string(status)) {
		if name, mask, _ := strings.Cut(line, ":"); name == "SigCgt" || name == "SigBlk" || name == "SigIgn" {
			if bits, err := strconv.ParseUint(strings.TrimSpace(mask), 16, 64); err != nil || bits>>(sig-1)&1 != 0 {
				return true
			}
		}
	}
	return err != nil
}
