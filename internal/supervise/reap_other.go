//go:build !linux

package supervise

// ReapStrays has nothing to do: only on Linux does the wrapper adopt orphans.
func ReapStrays() (stop func()) { return func() {} }
