package flags

import (
	"cmp"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/duration"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
)

var (
	cronSchedule = Flag{Name: "schedule", Group: skipping, PerLock: true, Help: "at most one attempt each time that `CRON` fires, across all hosts: five fields or @daily, optionally after CRON_TZ=Zone"}
	every        = Flag{Name: "every", Group: skipping, PerLock: true, Help: "at most one attempt in each period of this `DURATION`, across all hosts"}
	retryFailed  = Flag{Name: "retry-failed", Switch: true, Group: skipping, Help: "allow another attempt in a period while none has succeeded"}
	once         = Flag{Name: "once", Group: skipping, PerLock: true, Help: "run until the job has succeeded once for `KEY`"}
)

// applyPeriod checks one lock's flags for a period or a key, and enters them in options.
func applyPeriod(line Line, options *lockfile.RunOptions) (err error) {
	given := line.given(every, cronSchedule, once)
	switch {
	case len(given) > 1:
		return config.Usage(strings.Join(given, " contradicts "), "keep one of them")
	case len(given) == 0:
		return nil
	case line.Has(keep) && !options.Keep:
		return config.Usage("--keep=false contradicts "+given[0], "drop it: the object has to stay, to remember what has run")
	}
	options.Job = line.Raw(command) + "\x00" + strings.Join(line.args, "\x00")

	switch {
	case line.Has(once):
		if options.Once = line.Text(once); options.Once == "" {
			return config.Usage("the key for --once is empty", "pass a commit or a schema version"+exit.UnsetHint)
		}
	case line.Has(every):
		options.Schedule, err = parseInterval(every.String(), line.Text(every))
	case strings.HasPrefix(line.Text(cronSchedule), everyName):
		options.Schedule, err = parseInterval(everyName, strings.TrimSpace(strings.TrimPrefix(line.Text(cronSchedule), everyName)))
	default:
		expression := line.Text(cronSchedule)
		if options.Schedule, err = schedule.Cron(expression); err != nil {
			return config.Usage(err.Error(), scheduleHint(expression))
		}
		return cmp.Or(refuseUnknownTZ(expression), refuseOtherCronZone(expression, options.Schedule))
	}
	return err
}

// everyName stands for --every in the schedules of Kubernetes and other Go programs.
const everyName = "@every"

func parseInterval(name, text string) (lockfile.Schedule, error) {
	if length, ok := strings.CutPrefix(text, everyName+" "); ok {
		return nil, config.Usage(name+" takes a duration", "write --every "+length)
	}
	if isCron(text) {
		return nil, config.Usage(name+" takes a duration", "a cron expression goes after --schedule, as in --schedule @daily")
	}
	var s lockfile.Schedule
	d, err := duration.Parse(text)
	if err == nil {
		s, err = schedule.Every(d)
	}
	if err != nil {
		return nil, config.Usage(name+" is not a valid period", err.Error())
	}
	return s, nil
}

func isCron(expression string) bool {
	_, err := schedule.Cron(expression)
	return err == nil
}

// scheduleHint answers a schedule that is a single word.
func scheduleHint(expression string) string {
	_, err := duration.Parse(expression)
	// A bare number is a duration too, but more likely the first of five fields.
	isDuration := err == nil && strings.ContainsFunc(expression, unicode.IsLetter)
	switch {
	case strings.HasPrefix(expression, "'"): // cmd.exe does not know single quotes
		return `put it in double quotes, as in --schedule "30 2 * * *"`
	case expression == "" || strings.ContainsAny(expression, " @"):
		return ""
	case isDuration:
		return "a duration goes after --every, as in --every " + expression
	case isCron("@" + expression):
		return "write it as --schedule @" + expression
	default:
		return "put the five fields in quotes, as in --schedule '30 2 * * *'"
	}
}

// refuseOtherCronZone returns an error for a $CRON_TZ that would change a lock's schedule.
// Some crons obey that variable and some only pass it on, so the zone cannot be guessed.
func refuseOtherCronZone(expression string, inEffect lockfile.Schedule) error {
	zone := os.Getenv("CRON_TZ")
	if zone == "" || strings.Contains(expression, "TZ=") {
		return nil
	}
	zoned := "CRON_TZ=" + zone + " " + expression
	theirs, err := schedule.Cron(zoned)
	ours, canCompare := inEffect.(interface{ SameAs(string) bool })
	if err == nil && (!canCompare || ours.SameAs(theirs.String())) {
		return nil
	}
	return config.Usage("$CRON_TZ is not the zone of the schedule "+inEffect.String(),
		"if cron fires in that zone, use --schedule '"+zoned+"'; Debian's cron does not, so there remove the variable")
}

// refuseUnknownTZ keeps Go from quietly taking a $TZ that it cannot load for UTC.
func refuseUnknownTZ(expression string) error {
	tz := strings.TrimPrefix(os.Getenv("TZ"), ":")
	namesOwnZone, meansUTC := strings.Contains(expression, "TZ="), tz == "" || tz == "UTC" || tz == "UTC0"
	if namesOwnZone || meansUTC || time.Local.String() != "UTC" {
		return nil
	}
	return config.Usage("$TZ names no known time zone", "set it to a name such as Europe/Berlin, or begin the schedule with CRON_TZ=Zone")
}
