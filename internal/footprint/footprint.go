// Package footprint gives back the memory that only start-up needed.
package footprint

import "runtime/debug"

// Shrink is for a process that will mostly sleep from now on.
func Shrink() {
	debug.SetGCPercent(25)
	debug.FreeOSMemory()
	unmapUnusedCode()
}
