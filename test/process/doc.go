// Package process tests the real binary with real processes: what becomes of a
// job when its wrapper, guard, store or terminal misbehaves. The tests run on
// Linux.
package process
