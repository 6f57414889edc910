package guard

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// sigContinue stands for CONT, which Windows lacks: nothing is ever suspended.
const sigContinue = syscall.Signal(0)

var systemEndingSignals []syscall.Signal

// A job is the guard's child with its descendants, which all inherit two job
// objects: the one that the wrapper put the guard in, and inside that the guard's own.
type job struct {
	changed chan struct{}
	exit    chan int
	pid     int
	state   jobState
	tree    JobObject
}

func inheritedLink(args []string) (*Link, error) {
	if len(args) != 2 {
		return nil, syscall.EINVAL
	}
	var pipes [2]*os.File
	for i, arg := range args {
		handle, err := strconv.ParseUint(arg, 10, 64)
		if err != nil {
			return nil, err
		}
		if err := windows.SetHandleInformation(windows.Handle(handle), windows.HANDLE_FLAG_INHERIT, 0); err != nil {
			return nil, err
		}
		pipes[i] = os.NewFile(uintptr(handle), Name)
	}
	return &Link{In: pipes[0], Out: pipes[1]}, nil
}

func newJob() (*job, error) {
	// Console events reach every process of the console.
	Catch(make(chan os.Signal, 1), EndingSignals)
	return &job{changed: make(chan struct{}, 1), exit: make(chan int, 1)}, nil
}

// ShellOptions come between cmd.exe and a script. They make it run exactly the
// text between the outer quotes.
var ShellOptions = []string{"/d", "/s", "/c"}

func (j *job) start(spec Spec) (int, error) {
	var err error
	if j.tree, err = enterJobObject(); err != nil {
		return 0, err
	}
	// In a group of its own, the job can be sent Ctrl-Break alone.
	sys := &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if last := len(spec.Args) - 1; last > len(ShellOptions) && slices.Equal(spec.Args[last-len(ShellOptions):last], ShellOptions) {
		// cmd.exe does not undo the usual escaping of arguments.
		sys.CmdLine = windows.ComposeCommandLine(spec.Args[:last]) + ` "` + spec.Args[last] + `"`
	}
	child, err := os.StartProcess(spec.Path, spec.Args, &os.ProcAttr{
		Env: spec.Env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: sys,
	})
	if err != nil {
		return 0, err
	}
	j.pid = child.Pid
	go func() {
		state, _ := child.Wait()
		j.exit <- state.ExitCode()
		j.changed <- struct{}{}
	}()
	return j.pid, nil
}

func (j *job) poll() jobState {
	select {
	case j.state.exitCode = <-j.exit:
		j.state.ended = true
	default:
	}
	if j.state.ended {
		members, err := j.tree.members()
		j.state.empty = err == nil && len(members) == 0
	}
	return j.state
}

// signal sends Ctrl-Break, the only request to stop that Windows can direct at
// a process group.
func (j *job) signal(sig syscall.Signal, _ bool) {
	// For a group without its leader it would hit the whole console.
	if !j.state.ended && sig != sigContinue {
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(j.pid))
	}
}

func (j *job) askToEnd(sig syscall.Signal, spareGroup bool) []string {
	members, _ := j.tree.members()
	if !spareGroup {
		j.signal(sig, true)
	}
	return names(members)
}

func (j *job) kill(empty func() bool) (survivors []string) {
	return killUntil(j.tree.killRound, empty)
}

// returnTerminal does nothing: a console has no foreground group.
func (j *job) returnTerminal() {}

// A console is shared, so there is nothing to hand over.
func (j *job) hasTerminal() bool                       { return false }
func (j *job) descendantWantsTerminal() syscall.Signal { return 0 }
