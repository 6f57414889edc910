//go:build !linux

package boottime

func newTimer(ring func()) timer { return newPollingTimer(ring) }
