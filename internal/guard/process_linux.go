package guard

import (
	"os"
	"syscall"
	"unsafe"
)

// waitForAll includes children that were cloned without SIGCHLD.
const waitForAll = syscall.WALL

const waitForContinued = syscall.WCONTINUED

// AdoptOrphans makes this process the parent of its orphaned descendants, so
// that neither setsid nor a double fork takes one out of its tree.
func AdoptOrphans() error {
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	return nil
}

// setProcessName replaces "exe", which ps would show for /proc/self/exe.
func setProcessName(name string) {
	text := append([]byte(name), 0)
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&text[0])), 0)
}

func jobAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// signal signals p unless its PID has passed to another process. FindProcess
// pins the process with a pidfd, so the check cannot go stale.
func (p process) signal(signals ...syscall.Signal) {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if p.entry != 0 { // Otherwise it is our own child, whose PID is safe.
		if now, ok := readStat(p.entry); !ok || now.startTick != p.startTick {
			return
		}
	}
	for _, sig := range signals {
		_ = handle.Signal(sig)
	}
}

const (
	anyChild = 0 // P_ALL
	oneChild = 1 // P_PID
)

// peek asks about children without reaping any. It reports whether the
// selection holds a child, and the PID of a dead one if there is one.
func peek(selection, id int) (exists bool, dead int) {
	var info struct { // siginfo_t
		_   [3]int32
		_   [0]uintptr
		pid int32
		_   [112]byte
	}
	const options = syscall.WEXITED | syscall.WNOHANG | syscall.WNOWAIT | waitForAll
	_, _, errno := syscall.RawSyscall6(syscall.SYS_WAITID, uintptr(selection), uintptr(id), uintptr(unsafe.Pointer(&info)), options, 0, 0)
	return errno == 0, int(info.pid)
}

// DeadChildren lists children of this process that wait to be reaped.
func DeadChildren() []int {
	_, first := peek(anyChild, 0)
	if first == 0 {
		return nil
	}
	dead := []int{first}
	if table, ok := readProcessTable(); ok {
		for _, p := range table.childrenOf(table.self) {
			if p.zombie && p.pid != first {
				dead = append(dead, p.pid)
			}
		}
	}
	return dead
}

// Reap collects a child if it is dead.
func Reap(pid int) { _, _ = syscall.Wait4(pid, nil, syscall.WNOHANG|waitForAll, nil) }
