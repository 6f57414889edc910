//go:build !linux

package footprint

func unmapUnusedCode() {}
