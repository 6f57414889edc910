package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// whyNotALine explains words that are not five fields. Where they are what another
// scheduler takes, it gives the schedule to write instead.
func whyNotALine(words []string) error {
	switch {
	case slices.Equal(words, []string{"@reboot"}):
		return errors.New("@reboot has no periods: leave it to cron or systemd, and run the job under the lock with no schedule")
	case len(words) == 6 && isYears(words[5]):
		return fmt.Errorf("give five fields, with no year, as in %q", strings.Join(words[:5], " "))
	case len(words) != 6 && len(words) != 7 || !isLine(words[1:6]):
		return errUsage
	}
	if seconds, ok := secondsApart(words[0]); ok && strings.Trim(strings.Join(words[1:], ""), "*?") == "" {
		return fmt.Errorf(`five fields cannot give seconds, so write "@every %ds"`, seconds)
	}
	return fmt.Errorf("give five fields, with no seconds or year, as in %q", strings.Join(words[1:6], " "))
}

func isLine(words []string) bool {
	_, _, err := parseLine(words)
	return err == nil
}

// isYears reports whether a field begins with a year, which no weekday does.
func isYears(field string) bool {
	year, err := strconv.Atoi(field[:min(len(field), 4)])
	return err == nil && year >= 1970
}

// secondsApart reads a field of seconds that fires at even intervals.
func secondsApart(field string) (seconds int, ok bool) {
	if field == "*" {
		return 1, true
	}
	from, step, _ := strings.Cut(field, "/")
	seconds, err := strconv.Atoi(step)
	return seconds, err == nil && seconds > 0 && (from == "*" || from == "0")
}
