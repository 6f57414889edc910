package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Cron returns the periods that start when a crontab line would fire. The
// expression has five fields or is a name such as @daily. It is in local time
// unless it begins with "CRON_TZ=Zone ".
//
// A time that daylight saving skips starts its period at the jump. A time that
// it repeats counts once, except in a schedule that fires in every hour: cron
// runs those through both hours, and so both have periods.
func Cron(expression string) (lockfile.Schedule, error) {
	c, err := parseCron(strings.Fields(expression))
	if err != nil {
		return nil, fmt.Errorf("bad schedule %q: %w", expression, err)
	}
	return c, nil
}

type cronSchedule struct {
	// wall matches readings of a wall clock, written as if they were UTC.
	wall *cron.SpecSchedule
	zone *time.Location
	text string
}

func parseCron(fields []string) (*cronSchedule, error) {
	c := &cronSchedule{zone: time.Local}
	zoneName := ""
	if len(fields) > 0 && (strings.HasPrefix(fields[0], "CRON_TZ=") || strings.HasPrefix(fields[0], "TZ=")) {
		_, zoneName, _ = strings.Cut(fields[0], "=")
		zone, err := time.LoadLocation(zoneName)
		if err != nil || zoneName == "" {
			return nil, fmt.Errorf("unknown time zone %q; use a name such as Europe/Berlin or UTC", zoneName)
		}
		c.zone, fields = zone, fields[1:]
	}
	if c.zone == time.Local {
		zoneName = localZoneName()
	}

	const usage = `give five fields (minute, hour, day, month, weekday) as in "30 2 * * *", or a name such as @daily`
	named := len(fields) == 1 && strings.HasPrefix(fields[0], "@")
	if !named && len(fields) != 5 || strings.Contains(fields[0], "=") {
		return nil, errors.New(usage)
	}
	if !named {
		fields[4] = sundayAsZero(fields[4])
	}
	text := strings.Join(fields, " ")
	parsed, err := cron.ParseStandard("CRON_TZ=UTC " + text)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, usage)
	}
	var ok bool
	if c.wall, ok = parsed.(*cron.SpecSchedule); !ok {
		return nil, errors.New(usage)
	}
	if c.wall.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("no date matches it; check the day and the month")
	}
	c.text = text + " in " + zoneName
	return c, nil
}

// sundayAsZero rewrites weekday 7, which crontabs allow and the parser does not.
func sundayAsZero(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		if item == "7" || item == "7-7" {
			items[i] = "0"
		} else if from, ok := strings.CutSuffix(item, "-7"); ok {
			items[i] = from + "-6,0"
		}
	}
	return strings.Join(items, ",")
}

// localZoneName describes the local zone, whose name Go does not know, by its
// offsets in winter and summer.
func localZoneName() string {
	offset := func(month time.Month) string {
		return time.Date(time.Now().Year(), month, 1, 0, 0, 0, 0, time.Local).Format("-07:00")
	}
	return "local time (" + offset(time.January) + ", " + offset(time.July) + ")"
}

func (c *cronSchedule) String() string { return c.text }

func (c *cronSchedule) Period(t time.Time) (start, end time.Time) {
	// The parser only looks forward, so step back until a start is in view.
	back := time.Minute
	for start = c.next(t.Add(-back)); start.After(t); start = c.next(t.Add(-back)) {
		back *= 2
	}
	for end = c.next(start); !end.After(t); end = c.next(start) {
		start = end
	}
	return start, end
}

// next returns the first start of a period after t. It walks the stretches in
// which the zone's offset is constant.
func (c *cronSchedule) next(t time.Time) time.Time {
	const everyHour = 1<<24 - 1
	// Starts are whole seconds, and from is the first that is still a candidate.
	for from := t.Truncate(time.Second).Add(time.Second).In(c.zone); ; {
		began, ends := from.ZoneBounds()
		if !ends.IsZero() && !ends.After(from) {
			ends = ends.Add(24 * time.Hour) // Go ends a leap year's last stretch a day early
		}
		offset := offsetAt(from)
		reading := c.firstMatch(from.Add(offset))
		at := reading.Add(-offset).In(c.zone)

		if !ends.IsZero() && !at.Before(ends) {
			if reading.Before(ends.Add(offsetAt(ends))) {
				return ends // the clocks jump over the reading
			}
			from = ends
			continue
		}
		if !began.IsZero() && c.wall.Hour&everyHour != everyHour {
			if repeatEnds := began.Add(offsetAt(began.Add(-time.Second)) - offset); at.Before(repeatEnds) {
				from = repeatEnds // the clocks have shown this reading before
				continue
			}
		}
		return at
	}
}

// firstMatch returns the first matching reading at or after the given one.
func (c *cronSchedule) firstMatch(reading time.Time) time.Time {
	// The parser gives up after five years, and 29 February can be eight away.
	for reading = reading.UTC().Add(-time.Second); ; reading = reading.AddDate(4, 0, 0) {
		if match := c.wall.Next(reading); !match.IsZero() {
			return match
		}
	}
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
