package job

import (
	"io"
	"time"
)

// A Follower is told of each attempt that a caller makes, for a log of many jobs.
type Follower interface {
	// Outputs take the job's output in place of our own stdout and stderr.
	Outputs() (stdout, stderr io.Writer)
	Began(attempt int)
	// Ended comes once the attempt's output has been passed on.
	Ended(o Outcome, took time.Duration)
}

func (r *run) tellBegan() {
	if r.spec.Follower != nil && r.lease != nil {
		r.spec.Follower.Began(r.lease.Attempt())
	}
}

func (r *run) tellEnded(o Outcome) {
	if r.spec.Follower != nil && o.Started && !r.endTold {
		r.endTold = true
		r.spec.Follower.Ended(o, r.took)
	}
}
