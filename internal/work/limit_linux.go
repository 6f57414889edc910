package work

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// markable are the resource limits that can carry a mark. A running process's environment
// cannot be changed, but its limits can, and they pass through fork, exec, setsid and env -i.
// Linux ignores the first two, and the third is then thousands of years. Scripts that
// call each other take one each.
var markable = []int{unix.RLIMIT_LOCKS, unix.RLIMIT_RSS, unix.RLIMIT_RTTIME}

// limitFor returns the mark of a process's descendants, which all its locks share.
func limitFor(root Process) uint64 {
	namespace, _ := os.Readlink("/proc/self/ns/pid") // Containers' PIDs can be seen from outside.
	sum := sha256.Sum256(fmt.Append(nil, namespace, root))
	return 1<<62 | binary.BigEndian.Uint64(sum[:])>>3
}

// setLimit marks a process, if it is this user's and has a limit to spare. Otherwise only
// its ancestry shows it to be part of the work.
func setLimit(p Process, mark uint64) {
	if hasLimit(p.PID, mark) {
		return
	}
	for _, resource := range markable {
		var limit unix.Rlimit
		if unix.Prlimit(p.PID, resource, nil, &limit) == nil && limit.Cur == unix.RLIM_INFINITY && !p.Ended() {
			limit.Cur = mark
			_ = unix.Prlimit(p.PID, resource, &limit, nil)
			return
		}
	}
}

// hasLimit reads /proc, which unlike prlimit also shows another user's limits.
func hasLimit(pid int, mark uint64) bool {
	limits, _ := os.ReadFile(procFile(pid, "limits"))
	return bytes.Contains(limits, strconv.AppendUint(nil, mark, 10))
}
