package work

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
)

const (
	ownDescriptors = "/proc/self/fd"
	// clockTick is the unit of start times in /proc, which count on the boottime clock.
	clockTick = 10 * time.Millisecond
)

func clock() time.Duration { return boottime.Now() }

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

var procIsOurs = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

func lookUp(pid int) (entry, error) {
	if !procIsOurs() {
		return entry{}, errors.New("/proc is missing, or belongs to another PID namespace")
	}
	if pid <= 0 {
		return entry{}, ErrNoProcess
	}
	var buffer [1024]byte
	stat, err := readOnce(procFile(pid, "stat"), buffer[:])
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		// Under hidepid, /proc leaves out a process that has changed its user, as sudo does.
		if !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			return entry{}, errors.New("/proc hides it from this user")
		}
		return entry{}, ErrNoProcess
	}
	if err != nil {
		return entry{}, err
	}
	return parseStat(pid, stat)
}

// readOnce takes half the system calls of os.ReadFile, which counts for a whole table.
func readOnce(file string, buffer []byte) ([]byte, error) {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	n, err := unix.Read(fd, buffer)
	return buffer[:max(n, 0)], err
}

func parseStat(pid int, stat []byte) (entry, error) {
	// These count from the end of the process's name, which may hold any character.
	const state, parent, threads, started = 0, 1, 17, 19
	opening, closing := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[closing+1:]))
	if opening < 0 || closing < opening || len(fields) <= started {
		return entry{}, fmt.Errorf("/proc/%d/stat is cut short", pid)
	}
	// A process also shows as a zombie when its first thread has ended and others work on.
	if fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1" {
		return entry{}, ErrNoProcess
	}
	ticks, err := strconv.ParseInt(fields[started], 10, 64)
	e := entry{Process: Process{pid, time.Duration(ticks) * clockTick}, name: string(stat[opening+1 : closing])}
	e.parent, _ = strconv.Atoi(fields[parent])
	return e, err
}

// readTable lists /proc again if a process has ended before it could be read, since it may
// have left a child that the first list lacks.
func readTable() table {
	const maxLists = 8
	t, tried, began := table{}, map[string]bool{}, clock()
	for lists, missed := 0, true; missed && lists < maxLists; lists++ {
		missed = false
		listed, _ := namesIn("/proc") // The known processes are then looked up one by one.
		for _, name := range listed {
			if name[0] > '9' || tried[name] {
				continue
			}
			tried[name] = true
			pid, _ := strconv.Atoi(name)
			if e, err := lookUp(pid); err == nil {
				t[pid] = e
			} else {
				missed = true
			}
		}
	}
	t.confirmParents(began.Truncate(clockTick))
	return t
}

// confirmParents looks again at the processes that have started since the reading began.
// The PID that one of them names as its parent may have changed hands meanwhile, so that
// the table shows a stranger as a child of the work's. Such a child is left with no parent.
func (t table) confirmParents(since time.Duration) {
	const noParent = -1
	for pid, listed := range t {
		if listed.Started < since {
			continue
		}
		e, err := lookUp(pid)
		if err != nil || e.Process != listed.Process {
			continue // No signal can reach it now, and it shows that the work may not be over.
		}
		// A parent that had its PID before this look, and still has, had it during the look.
		if parent, ok := t[e.parent]; ok && parent.Ended() {
			e.parent = noParent
		}
		t[pid] = e
	}
}

// awaitEnd returns when the process has ended or ctx has, or at once without a pidfd.
func (p Process) awaitEnd(ctx context.Context) {
	fd, err := unix.PidfdOpen(p.PID, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	pidfd := os.NewFile(uintptr(fd), "pidfd")
	defer func() { _ = pidfd.Close() }()
	defer context.AfterFunc(ctx, func() { _ = pidfd.Close() })()
	if conn, err := pidfd.SyscallConn(); err == nil {
		_ = conn.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready > 0 || p.Ended()
		})
	}
}

func words(pid int, file string) []string {
	text, _ := os.ReadFile(procFile(pid, file)) // It may have ended, or be another user's.
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
}

func environment(pid int) []string { return words(pid, "environ") }
func arguments(pid int) []string   { return words(pid, "cmdline") }

// descriptor names what a process has open, or returns "".
func descriptor(pid, fd int) string {
	name, _ := os.Readlink(procFile(pid, "fd/"+strconv.Itoa(fd)))
	return name
}

func isPipe(name string) bool { return strings.HasPrefix(name, "pipe:") }

func isTerminal(name string) bool {
	return strings.HasPrefix(name, "/dev/pts/") || strings.HasPrefix(name, "/dev/tty") || name == "/dev/console"
}

// readsTerminal also asks for the descriptors to which shells move their terminal, since a
// loop at the prompt may have redirected the input.
func readsTerminal(pid int) bool {
	return isTerminal(descriptor(pid, 0)) || isTerminal(descriptor(pid, 255)) || isTerminal(descriptor(pid, 10))
}

// writeToStderr writes to a file only if it is the one named, as a daemon's descriptor 2
// may hold its data.
func writeToStderr(p Process, file, text string) {
	name := descriptor(p.PID, 2)
	if name != file && !isPipe(name) && !isTerminal(name) {
		return
	}
	stderr, err := openStderr(p.PID)
	if err != nil {
		return
	}
	if !p.Ended() {
		_, _ = stderr.WriteString(text) // A release tells of the loss too.
	}
	_ = stderr.Close()
}

// openStderr shares the process's own descriptor where the system allows it. Opening the file
// anew fails for a socket, and gives another offset, so that later output may overwrite ours.
func openStderr(pid int) (*os.File, error) {
	if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
		defer func() { _ = unix.Close(pidfd) }()
		if fd, err := unix.PidfdGetfd(pidfd, syscall.Stderr, 0); err == nil {
			return os.NewFile(uintptr(fd), "stderr"), nil
		}
	}
	return os.OpenFile(procFile(pid, "fd/2"), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

// setProcessName replaces "exe", which ps would show for /proc/self/exe.
func setProcessName(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }
