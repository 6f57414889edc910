// Package calendar divides time into periods, by a fixed interval or a cron expression.
// It also reads a schedule back from the text that a lock stores.
package calendar

import (
	"strings"
	"time"
)

// A Schedule is what package lockfile calls one.
type Schedule interface {
	Period(t time.Time) (start, end time.Time)
	String() string
}

// Stored returns the schedule whose String is text, if it is one of this package's.
//
// Another host's local zone is known only by its offsets in winter and summer. The one
// that puts a period's start at firing is taken to hold from then on.
func Stored(text string, firing time.Time) (Schedule, bool) {
	if e, ok := parseEvery(text); ok {
		return e, true
	}
	line, zoneName, _ := strings.Cut(text, " in ")
	starts, dues, err := parseLine(strings.Fields(line))
	if err != nil || zoneName == "" {
		return nil, false
	}
	c := &cronSchedule{starts: starts, dues: dues, zone: time.Local, text: text}
	switch offsets, local := parseLocalZone(zoneName); {
	case zoneName == localZoneName():
	case local:
		offset := offsets[0]
		if reading := firing.Add(offset); !starts.firstMatch(reading).Equal(reading) {
			offset = offsets[1]
		}
		c.zone = time.FixedZone("", int(offset.Seconds()))
	default:
		c.zone, err = time.LoadLocation(zoneName)
	}
	return c, err == nil
}

// DueAfter returns when a run is certainly expected next, after the period in which t
// lies. It is zero for never.
func DueAfter(s Schedule, t time.Time) time.Time {
	if s, ok := s.(interface{ Due(time.Time) time.Time }); ok {
		return s.Due(t).UTC()
	}
	_, end := s.Period(t)
	return end.UTC()
}

// Same reports whether text, as a lock stores it, describes the periods of s.
func Same(s Schedule, text string) bool {
	if text == s.String() {
		return true
	}
	other, ok := s.(interface{ SameAs(string) bool })
	return ok && other.SameAs(text)
}

// MaxCount is as far as [Count] counts.
const MaxCount = 10_000

// Count returns how many runs are due from first, at which one is, until just before end,
// and when the last of them is.
func Count(s Schedule, first, end time.Time) (n int, last time.Time) {
	for t := first; !t.IsZero() && t.Before(end); t = DueAfter(s, t) {
		if n, last = n+1, t; n == MaxCount {
			last, _ = s.Period(end.Add(-time.Nanosecond))
			break
		}
	}
	return n, last.UTC()
}
