package flags

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// TTL is the length of a lease. Each command that takes it has its own default.
var TTL = Flag{Name: "ttl", Group: holding}

// These are the other flags that run and acquire share.
var (
	wait         = Flag{Name: "wait", Letter: "w", Group: waiting, Help: "wait in the queue for up to this `DURATION`, or forever"}
	noWait       = Flag{Name: "no-wait", Letter: "n", Switch: true, Group: waiting, Help: "the same as --wait 0"}
	busyExitCode = Flag{Name: "busy-exit-code", Letter: "E", Default: "75", Group: waiting, Help: "exit with `N` if the lock is busy"}
	sequence     = Flag{Name: "sequence", Group: skipping, PerLock: true, Help: "do nothing if a job with a higher `N`, such as a build number, has started under the lock"}
	again        = Flag{Name: "again", Switch: true, Group: skipping, Help: "run although the period is claimed, the key is done or the sequence is outdated"}
	keep         = Flag{Name: "keep", Switch: true, Group: results, PerLock: true, Help: "make it a kept lock, which has a history and a fence"}
	label        = Flag{Name: "label", Group: results, Help: "show `KEY=VALUE` in status; may be repeated"}
	timeout      = Flag{Name: "timeout", Group: theJob, Help: "stop the job after this `DURATION`"}
)

// options combines one lock's flags with its settings.
func (l lockLine) options() (lockfile.Options, error) {
	options := lockfile.Options{TTL: l.cfg.TTL, Wait: l.cfg.Wait, Keep: l.cfg.Keep, Labels: map[string]string{}}
	if l.On(noWait) {
		if l.Has(wait) && l.cfg.Wait > 0 {
			return options, config.Usage("-n contradicts --wait", "drop one of the two")
		}
		options.Wait = 0
	}
	for _, text := range l.All(label) {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" || !utf8.ValidString(text) {
			return options, config.Usage("a --label is not KEY=VALUE in UTF-8", "write it as in --label team=payments")
		}
		options.Labels[name] = value
	}
	if err := applySlots(l.Line, &options); err != nil {
		return options, err
	}
	err := applySequence(l.Line, &options)
	return options, err
}

// applySequence checks one lock's --sequence, and enters it in options.
func applySequence(line Line, options *lockfile.Options) error {
	if !line.Has(sequence) {
		return nil
	}
	const hint = `pass a whole number that rises with each build, as in --sequence "$CI_PIPELINE_IID"`
	text := line.Text(sequence)
	n, err := strconv.ParseUint(text, 10, 64)
	switch {
	case text == "":
		return config.Usage("--sequence is empty", hint+exit.UnsetHint)
	case err != nil:
		return config.Usage("--sequence is not a whole number of at most 64 bits", hint+"; a commit or a version has no order")
	case line.Has(keep) && !options.Keep:
		return config.Usage("--keep=false contradicts --sequence", "drop it: the object has to stay, to remember the highest number")
	}
	options.Sequence = &n
	return nil
}

// locksFor returns the locks to which a flag of the whole command line applies: those
// that have a use for it. If none has, it applies to all, for the library to refuse.
func locksFor(locks []job.Lock, hasUse func(lockfile.RunOptions) bool) []*job.Lock {
	anyHasUse := slices.ContainsFunc(locks, func(lock job.Lock) bool { return hasUse(lock.Options) })
	var chosen []*job.Lock
	for i, lock := range locks {
		if hasUse(lock.Options) || !anyHasUse {
			chosen = append(chosen, &locks[i])
		}
	}
	return chosen
}

// busyCode returns the exit code for a busy lock. Where the next step counts on exit
// code 0, a busyExitCode=0 in the file or the environment was meant for some cron job.
func (l lockLine) busyCode(nextStepCountsOnIt bool) int {
	if l.cfg.BusyExitCode == 0 && nextStepCountsOnIt && !l.Has(busyExitCode) {
		return exit.Busy
	}
	return l.cfg.BusyExitCode
}

// busyHint answers somebody who expects flock's --timeout.
func (l lockLine) busyHint(waitFor time.Duration) string {
	if l.Has(timeout) && waitFor == 0 {
		return "--timeout limits the job, unlike flock's; to wait for the lock, pass --wait"
	}
	return ""
}
