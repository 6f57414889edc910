package calendar

import (
	"slices"
	"strings"
	"time"
)

// Due returns the first time at or after from at which a run is certainly expected on
// the schedule whose String is text, or zero if there is none or the text is not ours.
// In another host's local zone it may be later than the true time, but is not earlier.
func Due(text string, from time.Time) time.Time {
	before := from.Add(-time.Nanosecond)
	if e, ok := parseEvery(text); ok {
		_, end := e.Period(before)
		return end.UTC()
	}
	line, zoneName, _ := strings.Cut(text, " in ")
	_, dues, err := parseLine(strings.Fields(line))
	if err != nil || zoneName == "" || !dues.possible() {
		return time.Time{}
	}
	if zoneName == localZoneName() {
		return dues.next(before, time.Local).UTC()
	}
	if offsets, ok := parseLocalZone(zoneName); ok {
		return dues.dueAtEither(offsets, from)
	}
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		return time.Time{}
	}
	return dues.next(before, zone).UTC()
}

// dueAtEither is Due on a clock that may be at either offset, before and after.
func (p pattern) dueAtEither(offsets []time.Duration, from time.Time) time.Time {
	for _, offset := range offsets {
		if reading := from.Add(offset); p.firstMatch(reading).Equal(reading) {
			return from.UTC() // a due time that is already known stays as it is
		}
	}
	return p.firstMatch(from.Add(slices.Max(offsets))).Add(-slices.Min(offsets))
}
