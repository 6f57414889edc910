package words

import (
	"testing"
	"time"
)

func TestDurations(t *testing.T) {
	for d, want := range map[time.Duration][2]string{
		-time.Second:                  {"0s", "0s"},
		90 * time.Second:              {"1m30s", "90s"},
		time.Hour + 59*time.Second:    {"1h", "61m"},
		47*time.Hour + 40*time.Minute: {"47h40m", "48h"},
		61 * time.Hour:                {"2d13h", "3d"},
	} {
		if got := [2]string{Brief(d), Rough(d)}; got != want {
			t.Errorf("%v: got %q; want %q", d, got, want)
		}
	}
}
