package boottime

import (
	"time"

	"golang.org/x/sys/unix"
)

// On macOS CLOCK_MONOTONIC_RAW is mach_continuous_time, which counts sleep.
func now() time.Duration {
	var ts unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC_RAW, &ts); err != nil {
		panic("reading CLOCK_MONOTONIC_RAW: " + err.Error())
	}
	return time.Duration(ts.Nano())
}
