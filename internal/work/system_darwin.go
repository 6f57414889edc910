package work

import (
	"encoding/binary"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	ownDescriptors = "/dev/fd"
	zombie         = 5 // SZOMB
)

func entryOf(p unix.KinfoProc) entry {
	return entry{
		Process: Process{int(p.Proc.P_pid), time.Duration(p.Proc.P_starttime.Nano())},
		parent:  int(p.Eproc.Ppid), name: unix.ByteSliceToString(p.Proc.P_comm[:]),
	}
}

func lookUp(pid int) (entry, error) {
	found, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return entry{}, err
	}
	if len(found) == 0 || found[0].Proc.P_stat == zombie {
		return entry{}, ErrNoProcess
	}
	return entryOf(found[0]), nil
}

func readTable() table {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // The known processes are then looked up one by one.
	t := table{}
	for _, p := range all {
		if p.Proc.P_stat != zombie && p.Proc.P_pid != 0 {
			t[int(p.Proc.P_pid)] = entryOf(p)
		}
	}
	return t
}

// startingWords reads the count of arguments, the program's path, the arguments and the
// environment, which the system gives in that order.
func startingWords(pid int) (args, env []string) {
	const countSize = 4
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < countSize {
		return nil, nil
	}
	_, text, _ := strings.Cut(string(raw[countSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(text, "\x00"), "\x00")
	count := min(int(binary.NativeEndian.Uint32(raw)), len(words))
	return words[:count], words[count:]
}

func arguments(pid int) []string {
	args, _ := startingWords(pid)
	return args
}

func environment(pid int) []string {
	_, env := startingWords(pid)
	return env
}

// readsTerminal asks for a terminal and a process group of the shell's own, which one at
// the end of a pipeline lacks.
func readsTerminal(pid int) bool {
	const noDevice = -1
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && p.Eproc.Tdev != noDevice && int(p.Eproc.Pgid) == pid
}
