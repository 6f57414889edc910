package footprint

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// unmapUnusedCode lets go of the program's read-only pages, most of which served to
// initialise SDKs that this run does not use. They stay in the page cache, and any
// that is needed again comes back by itself.
func unmapUnusedCode() {
	program, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return
	}
	maps, _ := os.ReadFile("/proc/self/smaps") // if it is unreadable, nothing is done
	var start, end uintptr
	for line := range strings.Lines(string(maps)) {
		var mode string
		switch {
		case strings.HasSuffix(line, " "+program+"\n"):
			if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil || strings.Contains(mode, "w") {
				end = 0
			}
		case strings.HasPrefix(line, "Anonymous:"):
			// Pages that the loader has relocated could not be read back from the file.
			if end != 0 && strings.HasSuffix(line, " 0 kB\n") {
				_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
			}
			end = 0
		}
	}
}
