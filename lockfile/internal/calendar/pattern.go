package calendar

import (
	"iter"
	"time"
)

// A set holds numbers from 0 to 63.
type set uint64

func (s set) has(n int) bool { return s&(1<<n) != 0 }

// A pattern matches readings of a wall clock, which are written as if they were
// UTC.
type pattern struct {
	minutes, hours, days, months, weekdays set
	// needsBothDays is set if the day and the weekday must match, and not just one.
	needsBothDays bool
	// catchesUp is set if a reading that the clocks skip counts at the jump, and
	// repeats if one that they show twice counts twice.
	catchesUp, repeats bool
}

// A date is all that a pattern sees of a day.
type date struct {
	month   time.Month
	day     int
	weekday time.Weekday
}

func dateOf(t time.Time) date {
	_, month, day := t.Date()
	return date{month, day, t.Weekday()}
}

// everyDate yields each day of a leap year on each weekday, all of which occur.
func everyDate() iter.Seq[date] {
	return func(yield func(date) bool) {
		for day := range 366 {
			d := dateOf(time.Date(2000, time.January, 1+day, 0, 0, 0, 0, time.UTC))
			for d.weekday = time.Sunday; d.weekday <= time.Saturday; d.weekday++ {
				if !yield(d) {
					return
				}
			}
		}
	}
}

func (p pattern) matchesDate(d date) bool {
	month, day, weekday := p.months.has(int(d.month)), p.days.has(d.day), p.weekdays.has(int(d.weekday))
	if p.needsBothDays {
		return month && day && weekday
	}
	return month && (day || weekday)
}

// possible reports whether any reading matches.
func (p pattern) possible() bool {
	for d := range everyDate() {
		if p.matchesDate(d) {
			return p.minutes != 0 && p.hours != 0
		}
	}
	return false
}

// firstMatch returns the first matching reading at or after the given one. The
// pattern must be possible.
func (p pattern) firstMatch(reading time.Time) time.Time {
	for t := reading.UTC().Add(time.Minute - 1).Truncate(time.Minute); ; {
		switch {
		case !p.months.has(int(t.Month())):
			t = time.Date(t.Year(), t.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		case !p.matchesDate(dateOf(t)):
			t = time.Date(t.Year(), t.Month(), t.Day()+1, 0, 0, 0, 0, time.UTC)
		case !p.hours.has(t.Hour()):
			t = t.Truncate(time.Hour).Add(time.Hour)
		case !p.minutes.has(t.Minute()):
			t = t.Add(time.Minute)
		default:
			return t
		}
	}
}

// next returns the first time after t at which the clocks of the zone match, or
// zero if they skip every match. It walks the stretches in which the zone's offset
// is constant.
func (p pattern) next(t time.Time, zone *time.Location) time.Time {
	// The rarest date, 29 February on a given weekday, comes within 40 years.
	horizon := t.AddDate(41, 0, 0)
	// Matches are whole seconds, and from is the first that is still a candidate.
	for from := t.Truncate(time.Second).Add(time.Second).In(zone); from.Before(horizon); {
		began, ends := from.ZoneBounds()
		if !ends.IsZero() && !ends.After(from) {
			ends = ends.Add(24 * time.Hour) // Go ends a leap year's last stretch a day early
		}
		offset := offsetAt(from)
		reading := p.firstMatch(from.Add(offset))
		at := reading.Add(-offset).In(zone)

		if !ends.IsZero() && !at.Before(ends) {
			if p.catchesUp && reading.Before(ends.Add(offsetAt(ends))) {
				return ends // the clocks jump over the reading
			}
			from = ends
			continue
		}
		if !began.IsZero() && !p.repeats {
			if repeatEnds := began.Add(offsetAt(began.Add(-time.Second)) - offset); at.Before(repeatEnds) {
				from = repeatEnds // the clocks have shown this reading before
				continue
			}
		}
		return at
	}
	return time.Time{}
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
