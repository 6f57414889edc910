package calendar

import (
	"slices"
	"strings"
	"time"
)

// SameAs reports whether text, the String of any schedule of this package, has
// the same periods. The hours in which the clocks change are not compared.
func (c *cronSchedule) SameAs(text string) bool {
	if e, ok := parseEvery(text); ok {
		return e.sameAs(c.starts, offsetsOn(everyDay(), c.zone))
	}
	other, days, theirOffsets, ok := parseStored(text)
	if !ok {
		return false
	}
	compared := map[[2]time.Duration]bool{}
	for i, ours := range offsetsOn(days, c.zone) {
		pair := [2]time.Duration{ours, theirOffsets[i]}
		if !compared[pair] && !samePeriods(c.starts, other, ours, theirOffsets[i]) {
			return false
		}
		compared[pair] = true
	}
	return true
}

// SameAs reports whether text, the String of any schedule of this package, has
// the same periods.
func (e every) SameAs(text string) bool {
	if other, ok := parseEvery(text); ok {
		return other == e
	}
	other, _, offsets, ok := parseStored(text)
	return ok && e.sameAs(other, offsets)
}

// sameAs reports whether p has e's periods at each of these offsets from UTC.
func (e every) sameAs(p pattern, offsets []time.Duration) bool {
	d := time.Duration(e)
	if d%time.Minute != 0 || minutesInWeek*time.Minute%d != 0 || !p.weekly() {
		return false
	}
	var ours week
	for minute := 0; minute < minutesInWeek; minute += int(d / time.Minute) {
		ours[minute] = true
	}
	for _, offset := range slices.Compact(offsets) {
		if p.week(offset) != ours {
			return false
		}
	}
	return true
}

// samePeriods compares two patterns, each on a clock at its offset from UTC.
func samePeriods(a, b pattern, aOffset, bOffset time.Duration) bool {
	if aOffset != bOffset {
		return a.weekly() && b.weekly() && a.week(aOffset) == b.week(bOffset)
	}
	for d := range everyDate() {
		if a.matchesDate(d) != b.matchesDate(d) {
			return false
		}
	}
	return a.minutes == b.minutes && a.hours == b.hours
}

// weekly reports whether every week matches alike.
func (p pattern) weekly() bool {
	for d := range everyDate() {
		if p.matchesDate(d) != p.matchesDate(date{time.January, 1, d.weekday}) {
			return false
		}
	}
	return true
}

const minutesInWeek = 7 * 24 * 60

// A week marks the minutes at which periods start in the Unix epoch's first week.
type week [minutesInWeek]bool

func (p pattern) week(offset time.Duration) (w week) {
	for minute := range w {
		reading := time.Unix(int64(minute)*60, 0).UTC().Add(offset)
		w[minute] = p.minutes.has(reading.Minute()) && p.hours.has(reading.Hour()) && p.matchesDate(dateOf(reading))
	}
	return w
}

func parseEvery(text string) (every, bool) {
	length, ok := strings.CutPrefix(text, "every ")
	d, err := time.ParseDuration(length)
	return every(d), ok && err == nil && d > 0
}

// parseStored reads the String of a cron schedule. It also returns the days of
// this year on which the offset of its zone is known, and those offsets.
func parseStored(text string) (p pattern, days []int, offsets []time.Duration, ok bool) {
	line, zoneName, _ := strings.Cut(text, " in ")
	p, _, err := parseLine(strings.Fields(line))
	if err != nil || zoneName == "" {
		return p, nil, nil, false
	}
	if offsets, local := parseLocalZone(zoneName); local {
		return p, firstOfJanuaryAndJuly(), offsets, true
	}
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		return p, nil, nil, false
	}
	return p, everyDay(), offsetsOn(everyDay(), zone), true
}

const offsetLayout = "-07:00"

// localZoneName describes the local zone, whose name Go does not know, by its
// offsets in winter and summer.
func localZoneName() string {
	offset := func(month time.Month) string {
		return time.Date(time.Now().Year(), month, 1, 0, 0, 0, 0, time.Local).Format(offsetLayout)
	}
	return "local time (" + offset(time.January) + ", " + offset(time.July) + ")"
}

// parseLocalZone returns the two offsets in a name from localZoneName.
func parseLocalZone(name string) (offsets []time.Duration, ok bool) {
	seasons, local := strings.CutPrefix(name, "local time (")
	january, july, _ := strings.Cut(strings.TrimSuffix(seasons, ")"), ", ")
	first, firstErr := time.Parse(offsetLayout, january)
	second, secondErr := time.Parse(offsetLayout, july)
	return []time.Duration{offsetAt(first), offsetAt(second)}, local && firstErr == nil && secondErr == nil
}

// firstOfJanuaryAndJuly and everyDay list days of the year, counting from 1.
func firstOfJanuaryAndJuly() []int {
	return []int{1, time.Date(time.Now().Year(), time.July, 1, 0, 0, 0, 0, time.UTC).YearDay()}
}

func everyDay() []int {
	days := make([]int, 365)
	for i := range days {
		days[i] = i + 1
	}
	return days
}

// offsetsOn returns the zone's offset from UTC at the start of these days of
// this year.
func offsetsOn(days []int, zone *time.Location) []time.Duration {
	year, offsets := time.Now().Year(), make([]time.Duration, len(days))
	for i, day := range days {
		offsets[i] = offsetAt(time.Date(year, time.January, day, 0, 0, 0, 0, zone))
	}
	return offsets
}
