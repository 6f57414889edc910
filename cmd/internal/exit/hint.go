package exit

import (
	"errors"
	"runtime"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// UnsetHint ends the fix for a value that is empty or missing.
const UnsetHint = "; is a shell variable unset?"

// These are the fixes for a bad count and a bad name of slots.
const (
	SlotCountHint = "write a number from 1 to 256, as in --slots 4"
	SlotNameHint  = "write each name once, with commas between them, as in --pool blue,green"
)

// Hint returns the fix for err, if one is known.
func Hint(err error) string {
	if e, ok := errors.AsType[hinted](err); ok {
		return e.hint
	}
	if hint := flagAdvice(err); hint != "" {
		return hint
	}
	if e, ok := errors.AsType[*config.Error](err); ok {
		return e.Hint
	}
	if e, ok := errors.AsType[*lockfile.BusyError](err); ok && e.OtherSchedule != "" {
		return "give each job its own lock, as in --lock db-sync and --lock db-nightly; if it is one job, give every host the same schedule and time zone; --again accepts a change at once"
	}
	if e, ok := errors.AsType[*lockfile.BusyError](err); ok && e.Status.Holder != nil && e.Status.Holder.Survivors != "" {
		return "kill that on " + e.Status.Holder.Host + ", as its own user; `cloudlock unlock --now` frees the lock at once, but the next job may overlap it"
	}
	if e, ok := errors.AsType[*lockfile.ForeignError](err); ok {
		return e.Hint
	}
	if e, ok := errors.AsType[*lockfile.StoreError](err); ok {
		switch {
		case e.Hint != "":
			return e.Hint
		case e.Fault == lockfile.Throttled, e.Fault == lockfile.Unknown:
			return "try again later; with run and acquire, --wait rides out a store that is failing"
		default:
			return "`cloudlock doctor` shows the settings in effect and tests the bucket"
		}
	}
	switch {
	case runtime.GOOS == "windows" && errors.Is(err, supervise.ErrNotFound):
		return `check the spelling and PATH, which under Task Scheduler is that of the task's user; a file in this directory needs .\ before it, and shell syntax needs -c`
	case runtime.GOOS == "windows" && errors.Is(err, supervise.ErrNotExecutable):
		return `name an .exe, .bat or .cmd file, or a script's interpreter, as in powershell -File .\job.ps1; -c takes a line for cmd.exe as it is`
	case errors.Is(err, supervise.ErrNotFound):
		return "check the spelling and PATH, which is short under cron; a script in this directory needs ./ before it, and shell syntax needs -c and an installed shell"
	case errors.Is(err, supervise.ErrNotExecutable):
		return "name a file that this user may execute; chmod +x makes a script one"
	}
	return ""
}

// flagAdvice returns the fix, in flags and commands, for a rule that the library
// has stated in its own words.
func flagAdvice(err error) string {
	for why, advice := range map[error]string{
		cause.ErrEndlessRun:      "pass a finite --ttl; only acquire takes forever",
		cause.ErrPeriodAndKey:    "keep one of --every, --schedule and --once",
		cause.ErrNothingToRepeat: "--retry-failed and --again go with --every, --schedule or --once; --again also takes --sequence, or a lock that has a schedule on record",
		cause.ErrStepOptions:     "with --id, drop --keep, --min-hold, --label, --every, --schedule, --once, --sequence, --slots, --pool and --shared: a step runs under the lock as acquire took it",
		cause.ErrSlotCount:       SlotCountHint,
		cause.ErrSlotName:        SlotNameHint,
		cause.ErrTrackedSlot:     "give the period, key or sequence a lock of its own, as in: cloudlock run --lock orders --schedule @daily --lock backups --slots 4 --wait 6h -- ./dump.sh",
		cause.ErrNoSuchSlot:      "`cloudlock status` shows the slots' names",
		cause.ErrEndlessLease:    "once its holder has stopped, pass --now",
		cause.ErrFromJava:        "once no Java job is running under it, run `cloudlock unlock --force`",
		cause.ErrDamaged:         "once no job is running under it, run `cloudlock destroy --force`",
	} {
		if errors.Is(err, why) {
			return advice
		}
	}
	return ""
}

type hinted struct {
	error
	hint string
}

func (e hinted) Unwrap() error { return e.error }

// WithHint returns err with a better fix than the usual one for its kind.
func WithHint(err error, hint string) error { return hinted{err, hint} }
