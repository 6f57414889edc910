package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Cron returns the periods that start when a crontab line would fire.
func Cron(expression string) (Schedule, error) {
	s, err := parseCron(strings.Fields(expression))
	if err != nil {
		return nil, fmt.Errorf("bad schedule %q: %w", expression, err)
	}
	return s, nil
}

// parseInterval reads the words that follow "@every".
func parseInterval(words []string) (Schedule, error) {
	d, err := time.ParseDuration(strings.Join(words, " "))
	if err != nil {
		return nil, errors.New(`@every takes one duration, as in "@every 90m"`)
	}
	return Every(d)
}

type cronSchedule struct {
	// starts is when periods start, and dues when a run can be counted on.
	starts, dues pattern
	zone         *time.Location
	text         string
}

func parseCron(words []string) (Schedule, error) {
	c := &cronSchedule{zone: time.Local}
	zoneName := ""
	if len(words) > 0 && (strings.HasPrefix(words[0], "CRON_TZ=") || strings.HasPrefix(words[0], "TZ=")) {
		_, zoneName, _ = strings.Cut(words[0], "=")
		zone, err := time.LoadLocation(zoneName)
		if err != nil || zoneName == "" {
			return nil, fmt.Errorf("unknown time zone %q; use a name such as Europe/Berlin or UTC", zoneName)
		}
		c.zone, words = zone, words[1:]
	}
	if len(words) > 0 && words[0] == "@every" {
		return parseInterval(words[1:])
	}
	if c.zone == time.Local {
		zoneName = localZoneName()
	}

	var err error
	if c.starts, c.dues, err = parseLine(words); err != nil {
		return nil, err
	}
	c.text = strings.Join(words, " ") + " in " + zoneName
	return c, nil
}

func (c *cronSchedule) String() string { return c.text }

func (c *cronSchedule) Period(t time.Time) (start, end time.Time) {
	next := func(t time.Time) time.Time { return c.starts.next(t, c.zone) }
	// A pattern only looks forward, so step back until a start is in view.
	back := time.Minute
	for start = next(t.Add(-back)); start.After(t); start = next(t.Add(-back)) {
		back *= 2
	}
	for end = next(start); !end.After(t); end = next(start) {
		start = end
	}
	return start, end
}

// Due returns the first time after t's period at which both Debian's cron and
// robfig's fire, or zero if they never do.
func (c *cronSchedule) Due(t time.Time) time.Time {
	if !c.dues.possible() {
		return time.Time{}
	}
	end := c.starts.next(t, c.zone)
	return c.dues.next(end.Add(-time.Second), c.zone)
}
