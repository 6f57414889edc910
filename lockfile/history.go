package lockfile

import (
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// An Outcome is how a run ended.
type Outcome string

const (
	// Succeeded is a job that returned no error while it held the lock.
	Succeeded Outcome = "succeeded"
	// Failed is any other job, including one whose holder died.
	Failed Outcome = "failed"
	// Released is an acquired lock that was given back, with no result known.
	Released Outcome = "released"
	// Missed stands for a stretch of firings that had no run. Its StartedAt and EndedAt are
	// the first and the last of them, and it has no Host.
	Missed Outcome = "missed"
)

// A PastRun is an entry in a kept lock's history. Its times are the store's.
type PastRun struct {
	Host      string    `json:"host"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at"`
	// ExitCode is nil if the job gave none.
	ExitCode *int    `json:"exit_code,omitzero"`
	Outcome  Outcome `json:"outcome"`
	// Reason is set when the run did not end by itself.
	Reason string `json:"reason,omitzero"`
	// Sequence is the run's own, if it had one, and CIURL is as in [Holder].
	Sequence *uint64 `json:"sequence,omitzero"`
	CIURL    string  `json:"ci_url,omitzero"`
	// Age is the time since EndedAt.
	Age time.Duration `json:"-"`
}

// History returns a kept lock's last 20 runs, newest first. Each slot has its own.
func (s Status) History() []PastRun {
	var history []PastRun
	if r := s.record; r != nil {
		for _, run := range r.Runs() {
			history = append(history, *pastRun(&run, s.ReadAt))
		}
	}
	return history
}

func pastRun(r *record.Run, now time.Time) *PastRun {
	if r == nil {
		return nil
	}
	return &PastRun{
		Host: r.Host, StartedAt: r.StartedAt, EndedAt: r.EndedAt, ExitCode: r.ExitCode,
		Outcome: Outcome(r.Outcome), Reason: r.Reason, Sequence: r.Sequence, CIURL: r.CIURL, Age: max(0, now.Sub(r.EndedAt)),
	}
}
