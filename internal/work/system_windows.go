package work

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// askingSignals ends a process at once, as Windows cannot ask one on another console.
func askingSignals(syscall.Signal) []syscall.Signal { return []syscall.Signal{syscall.SIGKILL} }

func ownProgram() (string, error) { return os.Executable() }

// isolate keeps cmd from the caller's console. Go passes on no handle unasked.
func isolate(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
	return nil
}

func basicInformation(process windows.Handle) (info windows.PROCESS_BASIC_INFORMATION, err error) {
	err = windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil)
	return info, err
}

func lookUp(pid int) (entry, error) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return entry{}, ErrNoProcess
	}
	if err != nil {
		return entry{}, err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	// A process that has ended can be opened for as long as anybody has a handle to it.
	if event, _ := windows.WaitForSingleObject(process, 0); event == windows.WAIT_OBJECT_0 {
		return entry{}, ErrNoProcess
	}
	var created, exited, kernel, user windows.Filetime
	timesErr := windows.GetProcessTimes(process, &created, &exited, &kernel, &user)
	info, err := basicInformation(process)
	return entry{Process: Process{pid, time.Duration(created.Nanoseconds())}, parent: int(info.InheritedFromUniqueProcessId)}, errors.Join(timesErr, err)
}

func readTable() table {
	t := table{}
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return t // The known processes are then looked up one by one.
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	listed := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &listed); err == nil; err = windows.Process32Next(snapshot, &listed) {
		// A console's host is its first client's child, and lives as long as its last.
		name := windows.UTF16ToString(listed.ExeFile[:])
		if e, err := lookUp(int(listed.ProcessID)); err == nil && name != "conhost.exe" {
			e.name = name
			t[e.PID] = e
		}
	}
	return t
}

// startingText reads the command line and the environment from a process's memory.
func startingText(pid int) (commandLine, env string) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.PROCESS_VM_READ, false, uint32(pid))
	if err != nil {
		return "", ""
	}
	defer func() { _ = windows.CloseHandle(process) }()
	// The other process's addresses are kept as numbers, which the collector leaves alone.
	number := func(address uintptr) (n uintptr) {
		_ = windows.ReadProcessMemory(process, address, (*byte)(unsafe.Pointer(&n)), unsafe.Sizeof(n), nil)
		return n
	}
	text := func(address, size uintptr) string {
		const maxSize = 1 << 22
		units := make([]uint16, min(size, maxSize)/2)
		if len(units) == 0 || windows.ReadProcessMemory(process, address, (*byte)(unsafe.Pointer(&units[0])), uintptr(2*len(units)), nil) != nil {
			return ""
		}
		return string(utf16.Decode(units))
	}
	info, err := basicInformation(process)
	if err != nil {
		return "", ""
	}
	var layout windows.RTL_USER_PROCESS_PARAMETERS
	parameters := number(uintptr(unsafe.Pointer(info.PebBaseAddress)) + unsafe.Offsetof(windows.PEB{}.ProcessParameters))
	line := parameters + unsafe.Offsetof(layout.CommandLine)
	return text(number(line+unsafe.Offsetof(layout.CommandLine.Buffer)), uintptr(uint16(number(line)))),
		text(number(parameters+unsafe.Offsetof(layout.Environment)), number(parameters+unsafe.Offsetof(layout.EnvironmentSize)))
}

func arguments(pid int) []string {
	commandLine, _ := startingText(pid)
	args, _ := windows.DecomposeCommandLine(commandLine)
	return args
}

func environment(pid int) []string {
	_, env := startingText(pid)
	return strings.Split(env, "\x00")
}

// readsTerminal leaves the question to the shell's arguments.
func readsTerminal(int) bool { return true }
