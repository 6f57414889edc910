package duration

import (
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var durations = map[string]time.Duration{
	"0": 0, "90": 90 * time.Second, ".5": 500 * time.Millisecond, "1h30m": 90 * time.Minute, "250ms": 250 * time.Millisecond,
	"2d": 2 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour, "FOREVER": lockfile.Forever,
	"": -1, ".": -1, "d": -1, "-1s": -1, "1d-1h": -1, "1d5": -1, "1h1d": -1, "1d1d": -1, "1e3": -1, "5 m": -1, "1,5": -1, "99999d": -1, "9999999999999": -1,
}

func TestDurations(t *testing.T) {
	for text, want := range durations {
		if got, err := ParseOrForever(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: %s, %v", text, got, err)
		}
	}
}

func FuzzDuration(f *testing.F) {
	for text := range durations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(d.String()); d < 0 || d > longest || err != nil || again != d {
			t.Fatalf("%q is %s, and then %s, %v", text, d, again, err)
		}
		if goes, err := time.ParseDuration(text); err == nil && goes != d {
			t.Fatalf("%q is %s, but %s to Go", text, d, goes)
		}
	})
}
