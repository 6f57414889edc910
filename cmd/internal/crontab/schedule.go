package crontab

import (
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/duration"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
)

// A Schedule says when a job fires.
type Schedule struct {
	// Text is the schedule as run's --schedule takes it, with its zone if it has one.
	Text string
	// Periods are those of the job's lock. Each firing begins one.
	Periods lockfile.Schedule
	// byDate and byWeekday are set if the job fires only when both do. A lock's periods
	// may then begin on more days, since they allow for every kind of cron.
	byDate, byWeekday lockfile.Schedule
}

// Next returns the first firing after t.
func (s Schedule) Next(t time.Time) time.Time {
	if s.byDate == nil {
		_, end := s.Periods.Period(t)
		return end
	}
	for {
		_, onDate := s.byDate.Period(t)
		_, onWeekday := s.byWeekday.Period(onDate.Add(-time.Second))
		if onWeekday.Equal(onDate) {
			return onDate
		}
		t = onWeekday.Add(-time.Second)
	}
}

// Current returns the period in which t lies, and whether a firing began it.
func (s Schedule) Current(t time.Time) (start, end time.Time, fired bool) {
	start, end = s.Periods.Period(t)
	return start, end, s.byDate == nil || s.Next(start.Add(-time.Second)).Equal(start)
}

// fieldSyntax matches a word that is a field of some cron's schedule, and no command.
var fieldSyntax = pattern(`^(?i:[\d*?][\d*?,/#LW-]*|(sun|mon|tue|wed|thu|fri|sat)([,/#-][\w,/#-]+)?)$`)

// cutSchedule reads the schedule at the start of a line, and returns the rest.
func cutSchedule(line, zone string) (s Schedule, rest string, err *Problem) {
	first, rest := cutWord(line)
	switch {
	case first == "@reboot":
		return s, "", problem("@reboot is no time, and a fleet has no single start",
			"take this line out of the file, and leave it to each host's cron, a systemd unit or an entrypoint; to run it on one host only, use cloudlock run --once KEY there")
	case first == "@every":
		length, rest := cutWord(rest)
		s, err = parseEvery(length)
		return s, rest, err
	case strings.HasPrefix(first, "@"):
		s, err = parseFields([]string{first}, zone)
		return s, rest, err
	}
	fields := []string{first, "", "", "", ""}
	for i := 1; i < len(fields); i++ {
		fields[i], rest = cutWord(rest)
	}
	if sixth, _ := cutWord(rest); fieldSyntax().MatchString(sixth) {
		return s, "", problem("the schedule has more than five fields, and there are none for seconds or years",
			`keep the minute, hour, day, month and weekday; for less than a minute, write "@every 30s"`)
	}
	s, err = parseFields(fields, zone)
	return s, rest, err
}

func parseEvery(length string) (Schedule, *Problem) {
	s := Schedule{Text: "@every " + length}
	d, err := duration.Parse(length)
	if err == nil {
		s.Periods, err = schedule.Every(d)
	}
	if err != nil {
		return s, problem("@every has no valid period", err.Error())
	}
	return s, nil
}

// scheduleBytes matches what a field can be made of. A word that does not match is
// the start of a command, and may not be shown.
var scheduleBytes = pattern(`^(@\w{1,12}|([\d*?~,/#LW-]|[A-Za-z]{3,9}\b)+)$`)

func parseFields(fields []string, zone string) (Schedule, *Problem) {
	for _, field := range fields {
		if !scheduleBytes().MatchString(field) {
			return Schedule{}, problem("the schedule has fewer than five fields, or a character that none can hold",
				`give the minute, hour, day, month and weekday, as in "30 2 * * *", or a name such as @daily`)
		}
	}
	inZone := func(fields ...string) string {
		if zone == "" {
			return strings.Join(fields, " ")
		}
		return "CRON_TZ=" + zone + " " + strings.Join(fields, " ")
	}
	s := Schedule{Text: inZone(fields...)}
	var err error
	if s.Periods, err = schedule.Cron(s.Text); err == nil && needsBothDays(fields) {
		if s.byDate, err = schedule.Cron(inZone(fields[0], fields[1], fields[2], fields[3], "*")); err == nil {
			s.byWeekday, err = schedule.Cron(inZone(fields[0], fields[1], "*", "*", fields[4]))
		}
	}
	if err != nil {
		return s, problem(err.Error(), "")
	}
	return s, nil
}

// needsBothDays reports whether Debian's cron and cronie fire only when the date and
// the weekday both match, although neither is a plain star, as for "0 0 */2 * 1".
func needsBothDays(fields []string) bool {
	if len(fields) == 1 {
		return false
	}
	date, weekday := fields[2], fields[4]
	return date != "*" && weekday != "*" && (date[0] == '*' || weekday[0] == '*')
}
