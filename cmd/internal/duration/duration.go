// Package duration reads lengths of time as people write them.
package duration

import (
	"errors"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

const (
	day     = 24 * time.Hour
	longest = 100 * 365 * day
)

var errDuration = errors.New("write a duration such as 90s, 1h30m, 2d or a number of seconds, up to 100 years")

// Parse reads Go's durations, days before them ("2d", "1d12h"), and a
// bare number of seconds.
func Parse(text string) (time.Duration, error) {
	if text == "" || strings.ContainsAny(text, "+-") {
		return 0, errDuration
	}
	if isNumber(text) {
		text += "s"
	}
	var total time.Duration
	if days, rest, found := strings.Cut(text, "d"); found {
		asHours, err := time.ParseDuration(days + "h")
		if err != nil || !isNumber(days) || asHours > longest/24 {
			return 0, errDuration
		}
		total, text = asHours*24, rest+"0s"
		if rest != "" && isNumber(rest[len(rest)-1:]) {
			return 0, errDuration
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d > longest-total {
		return 0, errDuration
	}
	return total + d, nil
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789.") == "" }

// ParseOrForever is Parse for settings that may be endless.
func ParseOrForever(text string) (time.Duration, error) {
	if strings.EqualFold(text, "forever") {
		return lockfile.Forever, nil
	}
	d, err := Parse(text)
	if err != nil {
		return 0, errors.New("write a duration such as 90s, 1h30m, 2d or a number of seconds, or forever")
	}
	return d, nil
}
