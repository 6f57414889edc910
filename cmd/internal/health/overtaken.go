package health

import (
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// isOvertaken reports whether others have got to work since the last run of part failed,
// so that nobody need be woken for it. Most failures last until a later run of the same
// part ends well, but two kinds might never see one: nobody can ask for a reader's slot,
// and the run of a service's next leader may last for months.
func isOvertaken(lock, part lockfile.Status, settled time.Duration) bool {
	failure := part.LastRun
	if failure == nil {
		return false
	}
	rivals := []lockfile.Status{part}
	if part.Shared {
		rivals = state.Parts(lock)
	}
	return slices.ContainsFunc(rivals, func(rival lockfile.Status) bool {
		if success := rival.LastSuccess; part.Shared && success != nil && success.StartedAt.After(failure.EndedAt) {
			return true
		}
		if lock.Period != nil {
			return false // a scheduled job is known to end, and its result is what counts
		}
		// A job that fails by itself may do so again, so its successor has to last.
		return isAtWorkSince(rival, failure.EndedAt) && (wasStopped(failure) || rival.HeldFor > settled)
	})
}

// isAtWorkSince reports whether a job that started no earlier than t is running under part.
func isAtWorkSince(part lockfile.Status, t time.Time) bool {
	// The two times are rounded to whole seconds by different hosts.
	const rounding = 2 * time.Second
	return state.HolderID(part) != "" && !part.Pending && !part.Holder.AcquiredAt.Before(t.Add(-rounding))
}

// stopCodes are the exit codes of a job that HUP, INT or TERM has ended.
var stopCodes = []int{128 + 1, 128 + 2, 128 + 15}

// wasStopped reports whether a run was ended from outside, as a restart, a reboot or an
// unlock does. Only then does a run that has no exit code have a reason.
func wasStopped(run *lockfile.PastRun) bool {
	if run.ExitCode == nil {
		return run.Reason != ""
	}
	return slices.Contains(stopCodes, *run.ExitCode)
}
