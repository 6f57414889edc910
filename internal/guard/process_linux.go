package guard

import (
	"syscall"
	"unsafe"
)

// waitForAll includes children that were cloned without SIGCHLD.
const waitForAll = syscall.WALL

const waitForContinued = syscall.WCONTINUED

var systemEndingSignals = []syscall.Signal{
	syscall.SIGIO, syscall.SIGPWR, syscall.SIGSTKFLT, syscall.SIGSYS, syscall.SIGVTALRM, syscall.SIGXCPU,
}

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

// A selection says which children findChild asks about.
type selection int

const (
	anyChild selection = iota // P_ALL
	byPID                     // P_PID
	byGroup                   // P_PGID
)

// findChild asks about children without reaping any. It reports whether the
// selection holds a child, and the PID of a dead one if there is one.
func findChild(among selection, id int) (exists bool, dead int) {
	var info struct { // siginfo_t
		_   [3]int32
		_   [0]uintptr
		pid int32
		_   [112]byte
	}
	const options = syscall.WEXITED | syscall.WNOHANG | syscall.WNOWAIT | waitForAll
	_, _, errno := syscall.RawSyscall6(syscall.SYS_WAITID, uintptr(among), uintptr(id), uintptr(unsafe.Pointer(&info)), options, 0, 0)
	return errno == 0, int(info.pid)
}

// DeadChildren lists children of this process that wait to be reaped.
func DeadChildren() []int {
	_, first := findChild(anyChild, 0)
	if first == 0 {
		return nil
	}
	dead := []int{first}
	table := readProcessTable()
	for _, p := range table.childrenOf(table.self) {
		if p.zombie && p.pid != first {
			dead = append(dead, p.pid)
		}
	}
	return dead
}

// Reap collects a child if it is dead.
func Reap(pid int) { _, _ = syscall.Wait4(pid, nil, syscall.WNOHANG|waitForAll, nil) }

// sessionOf returns the session of a process, or of this one for 0, or -1 if it is gone.
func sessionOf(pid int) int {
	session, _, _ := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0)
	return int(session)
}
