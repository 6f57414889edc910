package supervise

import (
	"os"
	"syscall"
)

// A jobControl has little to do on Windows, where processes share a console
// without taking turns and nothing suspends them.
type jobControl struct{ signals chan os.Signal }

func newJobControl(func(syscall.Signal)) *jobControl { return &jobControl{} }

func (*jobControl) isForGroup(syscall.Signal) bool                            { return true }
func (*jobControl) startsInForeground() bool                                  { return false }
func (*jobControl) jobStarted(int, bool)                                      {}
func (*jobControl) sawCtrlC() bool                                            { return false }
func (*jobControl) jobSuspended(syscall.Signal)                               {}
func (*jobControl) wrapperSignalled(syscall.Signal)                           {}
func (*jobControl) shareKeyboardSignal(syscall.Signal, <-chan syscall.Signal) {}
func (*jobControl) close()                                                    {}
