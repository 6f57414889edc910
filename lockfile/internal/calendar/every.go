package calendar

import (
	"errors"
	"time"
)

// Every returns periods of length d, aligned to the Unix epoch.
func Every(d time.Duration) (Schedule, error) {
	if d < time.Second || d > 100*365*24*time.Hour {
		return nil, errors.New("a period must be between one second and 100 years, such as 5m or 1d")
	}
	return every(d), nil
}

type every time.Duration

func (e every) Period(t time.Time) (start, end time.Time) {
	d := time.Duration(e)
	into := (time.Duration(t.UnixNano())%d + d) % d
	start = t.UTC().Add(-into)
	return start, start.Add(d)
}

func (e every) String() string { return "every " + time.Duration(e).String() }
