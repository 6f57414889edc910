// Package boottime reads a monotonic clock that keeps counting while the
// machine is suspended, which Go's own does not. All processes of a machine
// share its origin, so one can hand a deadline to another.
package boottime

import "time"

// Now returns the time since an arbitrary instant, usually the machine's boot.
func Now() time.Duration { return now() }
