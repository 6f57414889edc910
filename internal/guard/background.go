package guard

import (
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
)

// maxBackgroundCheckGap bounds the time between two looks at a job's background. A look
// reads all of /proc, and nothing tells the guard when a process leaves the session.
const maxBackgroundCheckGap = 2 * time.Second

// A background is what goes on of a job after its first process has exited by itself.
type background struct {
	awaited bool
	since   time.Duration
	checkAt time.Duration
	// misses counts the looks in a row that found nothing. One can miss a process that
	// forks and exits meanwhile.
	misses int
}

// backgroundGoesOn reports whether the job counts as running though its first process
// has exited. The timeout, the lease and signals then act on it as before.
func (w *watch) backgroundGoesOn() bool {
	if !w.spec.AwaitBackground && !w.spec.LeaveChildren {
		return false
	}
	b, now := &w.background, boottime.Now()
	if !b.awaited {
		*b = background{awaited: true, since: now}
		w.job.returnTerminal() // A shell's background commands ignore Ctrl-C, so the wrapper must get it.
	}
	switch {
	case w.spec.LeaveChildren:
		b.checkAt = now + settleTime
		return !stopLending()
	case now < b.checkAt:
	case w.job.hasBackground():
		b.misses, b.checkAt = 0, now+min(max((now-b.since)/4, settleTime), maxBackgroundCheckGap)
	default:
		b.misses, b.checkAt = b.misses+1, now+pollInterval
	}
	return b.misses < 2
}
