package boottime

import (
	"time"

	"golang.org/x/sys/windows"
)

// GetTickCount64 counts sleep and hibernation.
func now() time.Duration { return windows.DurationSinceBoot() }
