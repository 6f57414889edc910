package flags

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/duration"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var (
	catchUp    = Flag{Name: "catch-up", Group: skipping, Help: "start up to this `DURATION` after the firing and never later, waiting out a pause, a busy lock or an outage"}
	retries    = Flag{Name: "retries", Group: skipping, Help: "make up to `N` more attempts, across all hosts, after a failure or a holder's death"}
	retryDelay = Flag{Name: "retry-delay", Default: "1m", Group: skipping, Help: "the `DURATION` before each retry"}
)

// applyCatchUpAndRetries checks those flags, and enters them for the lock that has the schedule.
func applyCatchUpAndRetries(line Line, locks []job.Lock) error {
	given := line.given(catchUp, retries, retryDelay)
	if len(given) == 0 {
		return nil
	}
	i := slices.IndexFunc(locks, func(lock job.Lock) bool { return lock.Options.Schedule != nil })
	switch {
	case i < 0 && line.Has(once):
		return config.Usage(given[0]+" needs a schedule, and --once has none", "drop it: the next caller retries a key that has failed, and --wait 10m has it wait for that")
	case i < 0:
		return config.Usage(given[0]+" needs a schedule", "say when the job is due, as in --schedule '30 2 * * *' or --every 1h")
	case len(locksFor(locks, job.HasPeriodOrKey)) > 1:
		return config.Usage(given[0]+" is for one schedule, but two locks have a schedule or a key", "keep --schedule, --every or --once on one --lock only")
	case line.On(noWait):
		return config.Usage("--no-wait contradicts "+given[0], "drop --no-wait: such a caller waits until its run is made or its time is up")
	}
	options := &locks[i].Options
	if err := applyCatchUp(line, options); err != nil {
		return err
	}
	return applyRetries(line, options)
}

func applyCatchUp(line Line, options *lockfile.RunOptions) (err error) {
	switch text := line.Text(catchUp); {
	case !line.Has(catchUp):
	case strings.EqualFold(text, "forever"):
		options.CatchUp = lockfile.Forever
	default:
		if options.CatchUp, err = duration.Parse(text); err != nil || options.CatchUp == 0 {
			return config.Usage(fmt.Sprintf("--catch-up: %q is not a positive duration", text), "write how late the run may start, as in --catch-up 1h")
		}
	}
	return nil
}

func applyRetries(line Line, options *lockfile.RunOptions) error {
	if !line.Has(retries) {
		if line.Has(retryDelay) {
			return config.Usage("--retry-delay needs --retries", "say how many, as in --retries 2 --retry-delay 5m")
		}
		return nil
	}
	count, err := strconv.ParseUint(line.Text(retries), 10, 16)
	if err != nil {
		return config.Usage(fmt.Sprintf("--retries: %q is not a number from 0 to 65535", line.Text(retries)), "write how many attempts may follow the first, as in --retries 2")
	}
	delay, err := duration.Parse(line.Text(retryDelay))
	switch {
	case err != nil:
		return config.Usage(fmt.Sprintf("--retry-delay: %q is not a duration", line.Text(retryDelay)), "write the pause before each retry, as in --retry-delay 5m")
	case count == 0:
		return nil
	case line.Has(retryFailed) && !line.On(retryFailed):
		return config.Usage("--retry-failed=false contradicts --retries", "drop one of the two")
	}
	if longest := longestPeriod(options.Schedule); delay >= longest {
		return config.Usage(fmt.Sprintf("no retry could be made, since the next firing comes before a --retry-delay of %s has passed", words.BriefLimit(delay)),
			"pass a shorter one, as in --retry-delay "+words.BriefLimit((longest/4).Truncate(time.Second)))
	}
	options.Retries, options.RetryDelay = int(count), max(delay, time.Nanosecond) // to the library, zero would mean its default
	return nil
}

// longestPeriod samples a schedule from a fixed date, so that a line which is accepted
// today is not refused tomorrow.
func longestPeriod(s lockfile.Schedule) (longest time.Duration) {
	at := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for range 64 {
		start, end := s.Period(at)
		if longest, at = max(longest, end.Sub(start)), end; at.Year() > 2030 {
			break
		}
	}
	return longest
}
