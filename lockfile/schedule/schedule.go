// Package schedule provides the periods for [lockfile.RunOptions.Schedule]:
// fixed intervals, and cron expressions with time zones.
package schedule

import (
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/calendar"
)

// Every returns periods of length d, aligned to the Unix epoch.
func Every(d time.Duration) (lockfile.Schedule, error) { return calendar.Every(d) }

// Cron returns the periods that start when a crontab line would fire. The
// expression has five fields or is a name such as @daily. It is in local time
// unless it begins with "CRON_TZ=Zone ". "@every 90m" is [Every].
//
// Debian's cron and robfig's, which Kubernetes uses, combine the two day fields
// differently. A period starts on any day on which either would fire.
//
// Daylight saving follows Debian's cron. If the minute or the hour begins with a
// star, periods start by what the clocks show. Otherwise a time that is skipped
// starts its period at the jump, and one that is repeated counts once, unless the
// schedule fires in every hour.
func Cron(expression string) (lockfile.Schedule, error) { return calendar.Cron(expression) }

// Due returns the first time at or after from at which a run is certainly expected
// on the schedule whose String is text, as in [lockfile.Period]. It returns zero if
// there is none, or if the text is not that of a schedule of this package.
//
// Another host's local zone is known only by its offsets in winter and summer. The
// result may then be later than the true time, but is not earlier.
func Due(text string, from time.Time) time.Time { return calendar.Due(text, from) }
