package job

import (
	"log/slog"
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/alert"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A Spec is a command line of run, checked and with its settings applied.
type Spec struct {
	Locking
	// Process is the job, and how to stop it.
	Process supervise.Spec
	// NotFoundHint, if set, is the fix for a command that is not found.
	NotFoundHint string
	// Reentrant lets the job use the locks that a run around this one holds.
	Reentrant bool
	// Capture stores the end of the job's output under the first lock.
	Capture bool
	Hooks   config.Hooks
	// Monitor is nil without --ping.
	Monitor *alert.Monitor
	// Env, if set, takes the place of our environment in the job's.
	Env []string
	// Follower is nil unless the job is a crontab's.
	Follower Follower
}

// hasPeriodOrKey reports whether a success would record some work as done.
func (s Spec) hasPeriodOrKey() bool {
	return slices.ContainsFunc(s.Locks, func(lock Lock) bool { return HasPeriodOrKey(lock.Options) })
}

func (s Spec) hasRetries() bool {
	return slices.ContainsFunc(s.Locks, func(lock Lock) bool { return lock.Options.Retries > 0 })
}

// A Locking says which locks a caller takes, and how. run and acquire share it.
type Locking struct {
	// Locks are in one store, in the order given.
	Locks []Lock
	// BusyExitCode and SkipExitCode are those of a caller that does not get to run.
	BusyExitCode, SkipExitCode int
	// BusyHint, if set, is shown with a busy lock.
	BusyHint string
	// OutdatedLevel is that of the message about an outdated sequence.
	OutdatedLevel slog.Level
}

// A Lock is one lock of the command line.
type Lock struct {
	Target  config.Target
	Options lockfile.RunOptions
}

func (l Locking) targets() []config.Target {
	var targets []config.Target
	for _, lock := range l.Locks {
		targets = append(targets, lock.Target)
	}
	return targets
}

// HasPeriodOrKey reports whether a run with these options is for a period or a key.
func HasPeriodOrKey(o lockfile.RunOptions) bool { return o.Schedule != nil || o.Once != "" }

// IsTracked reports whether the lock remembers what has run with such options, so
// that there may be nothing to do.
func IsTracked(o lockfile.RunOptions) bool { return HasPeriodOrKey(o) || o.Sequence != nil }
