package guard

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A JobObject holds the guard, the job and every descendant.
type JobObject windows.Handle

type procEntry struct{}

// NewJobObject returns a job object whose processes are killed when it is
// closed, as it is by the death of the calling process.
func NewJobObject() (JobObject, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	o := JobObject(handle)
	if err := o.setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		o.Close()
		return 0, err
	}
	return o, nil
}

// enterJobObject puts the caller in a new job object, whose closing kills nobody. A query
// needs a handle, and the guard has none to the wrapper's: that would keep it from closing.
func enterJobObject() (JobObject, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	return JobObject(handle), windows.AssignProcessToJobObject(handle, windows.CurrentProcess())
}

// Add puts a process in the job object.
func (o JobObject) Add(p *os.Process) error {
	var assignErr error
	err := p.WithHandle(func(handle uintptr) {
		assignErr = windows.AssignProcessToJobObject(windows.Handle(o), windows.Handle(handle))
	})
	return errors.Join(err, assignErr)
}

// Spare lets the processes outlive the job object.
func (o JobObject) Spare() error { return o.setLimits(0) }

// Kill kills the processes and names the survivors.
func (o JobObject) Kill() (survivors []string) {
	_ = windows.TerminateJobObject(windows.Handle(o), killedExitCode)
	return killUntil(o.killRound, func() bool {
		members, err := o.members()
		return err == nil && len(members) == 0
	})
}

// Close closes the job object.
func (o JobObject) Close() { _ = windows.CloseHandle(windows.Handle(o)) }

const killedExitCode = 128 + uint32(syscall.SIGKILL)

func (o JobObject) setLimits(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(windows.Handle(o), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// pids lists the processes other than the caller, or the first 1024 of them.
func (o JobObject) pids() ([]uintptr, error) {
	list := new(struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		pids             [1024]uintptr
	})
	err := windows.QueryInformationJobObject(windows.Handle(o), windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	if err != nil && !errors.Is(err, windows.ERROR_MORE_DATA) {
		return nil, err
	}
	return slices.DeleteFunc(list.pids[:list.listed], func(pid uintptr) bool { return int(pid) == os.Getpid() }), nil
}

func (o JobObject) members() ([]process, error) {
	pids, err := o.pids()
	var members []process
	for _, pid := range pids {
		// The console's host ends when its last client, the guard, does.
		if name := imageName(uint32(pid)); name != "conhost.exe" {
			members = append(members, process{pid: int(pid), name: name})
		}
	}
	return members, err
}

func (o JobObject) killRound() []process {
	members, _ := o.members()
	handles := map[uintptr]windows.Handle{}
	for _, p := range members {
		if handle, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(p.pid)); err == nil {
			handles[uintptr(p.pid)] = handle
		}
	}
	// An open handle keeps a PID from being reused, so those that are listed
	// a second time are the job's.
	pids, _ := o.pids()
	for pid, handle := range handles {
		if slices.Contains(pids, pid) {
			_ = windows.TerminateProcess(handle, killedExitCode)
		}
		_ = windows.CloseHandle(handle)
	}
	return members
}

func imageName(pid uint32) string {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return ""
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var path [windows.MAX_PATH]uint16
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(handle, 0, &path[0], &size) != nil {
		return ""
	}
	return filepath.Base(windows.UTF16ToString(path[:size]))
}
