//go:build !linux

package work

import (
	"context"
	"syscall"
	"time"
)

const clockTick = time.Millisecond

// clock is the one on which start times count.
func clock() time.Duration { return time.Duration(time.Now().UnixNano()) }

// Only Linux can mark a process that is running, wait for one that is not a child in
// the network poller, and reach another's descriptors.

func limitFor(Process) uint64               { return 0 }
func setLimit(Process, uint64)              {}
func hasLimit(int, uint64) bool             { return false }
func (Process) awaitEnd(context.Context)    {}
func descriptor(int, int) string            { return "" }
func isPipe(string) bool                    { return false }
func writeToStderr(Process, string, string) {}
func (Process) standInFor(syscall.Signal)   {}
func setProcessName(string)                 {}
