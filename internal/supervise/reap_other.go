//go:build !linux

package supervise

// reapStrays has nothing to do: only on Linux does the wrapper adopt orphans.
func reapStrays() (stop func()) { return func() {} }
