package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
)

func TestPeriods(t *testing.T) {
	for _, c := range []struct{ expression, at, start, end string }{
		{"CRON_TZ=UTC @daily", "2027-05-05T00:00Z", "2027-05-05T00:00Z", "2027-05-06T00:00Z"},
		{"TZ=Asia/Kolkata  0 9 * * MON-FRI", "2027-01-03T00:00Z", "2027-01-01T03:30Z", "2027-01-04T03:30Z"},
		{"CRON_TZ=UTC 0 0 * * 7", "2027-01-05T00:00Z", "2027-01-03T00:00Z", "2027-01-10T00:00Z"},
		{"CRON_TZ=UTC 0 0 * * 6-7", "2027-01-05T00:00Z", "2027-01-03T00:00Z", "2027-01-09T00:00Z"},
		{"CRON_TZ=UTC 0 0 29 2 *", "2101-01-01T00:00Z", "2096-02-29T00:00Z", "2104-02-29T00:00Z"},
		{"CRON_TZ=Asia/Tokyo @every 90m", "2027-05-05T02:00Z", "2027-05-05T01:30Z", "2027-05-05T03:00Z"},
		// 02:30 is skipped, so its period starts at the jump.
		{"CRON_TZ=Europe/Berlin 30 2 * * *", "2027-03-28T01:00Z", "2027-03-28T01:00Z", "2027-03-29T00:30Z"},
		{"CRON_TZ=Europe/Berlin 30 2 * * *", "2027-03-28T00:59Z", "2027-03-27T01:30Z", "2027-03-28T01:00Z"},
		{"CRON_TZ=America/Santiago @daily", "2027-09-05T04:00Z", "2027-09-05T04:00Z", "2027-09-06T03:00Z"},
		// 02:30 comes twice, and counts once, unless the job runs in every hour.
		{"CRON_TZ=Europe/Berlin 30 2 * * *", "2027-10-31T01:30Z", "2027-10-31T00:30Z", "2027-11-01T01:30Z"},
		{"CRON_TZ=Europe/Berlin 30 * * * *", "2027-10-31T01:30Z", "2027-10-31T01:30Z", "2027-10-31T02:30Z"},
		// The last day of a leap year, beyond the zone's table of transitions.
		{"CRON_TZ=Europe/Berlin 30 2 * * *", "2040-12-31T12:00Z", "2040-12-31T01:30Z", "2041-01-01T01:30Z"},
	} {
		s, err := schedule.Cron(c.expression)
		if err != nil {
			t.Fatal(err)
		}
		const layout = "2006-01-02T15:04Z"
		at, _ := time.Parse(layout, c.at)
		start, end := s.Period(at)
		if start.UTC().Format(layout) != c.start || end.UTC().Format(layout) != c.end {
			t.Errorf("%s at %s: from %s to %s", c.expression, c.at, start.UTC(), end.UTC())
		}
	}
}

func TestPeriodsTileTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Apia", "Africa/Casablanca"} {
		location, err := time.LoadLocation(zone)
		if err != nil {
			t.Fatal(err)
		}
		for _, fields := range []string{"*/7 * * * *", "15,45 0-3 * * *", "@weekly", "0 2 1,30 * 1"} {
			s, err := schedule.Cron("CRON_TZ=" + zone + " " + fields)
			if err != nil {
				t.Fatal(err)
			}
			for range 100 {
				near, _ := time.Date(2010+r.IntN(40), time.Month(1+r.IntN(12)), 1, 0, 0, 0, 0, location).ZoneBounds()
				at := near.Add(time.Duration(r.Int64N(int64(6*time.Hour))) - 3*time.Hour)
				start, end := s.Period(at)
				last, _ := s.Period(end.Add(-1))
				next, _ := s.Period(end)
				if start.After(at) || !end.After(at) || !last.Equal(start) || !next.Equal(end) {
					t.Fatalf("%s at %s: %s to %s, then %s and %s", s, at, start, end, last, next)
				}
			}
		}
	}
}

func TestBadSchedules(t *testing.T) {
	for expression, want := range map[string]string{
		"": "five fields", "* * * *": "five fields", "@every": "one duration", "@every 1ms": "one second", "@reboot": "no schedule",
		"*/10 * * * * *": `"@every 10s"`, "0 30 2 * * *": `as in "30 2 * * *"`, "0 30 2 ? * MON 2027": `as in "30 2 ? * MON"`,
		"30 2 * * * 2027": `as in "30 2 * * *"`, "30 2 * * * root": "(minute, hour",
		"CRON_TZ=UTC": "five fields", "TZ=UTC TZ=UTC * * * *": "five fields", "61 * * * *": "61", "0 0 30 2 *": "no date", "*/0 * * * *": "step",
		", * * * *": "no date", "CRON_TZ=Europe/Berlim @daily": "time zone", "CRON_TZ= @daily": "time zone",
		"0 0 * * monday": `"monday" is no weekday: use 0 to 7, or sun to sat`, "0 0 L * *": "1 to 31", "0 0 * * 1#2": "no weekday",
		"0 0 * 13 *": "jan to dec", "*/x * * * *": "step", "1-2-3 * * * *": "no minute", "-1 * * * *": "no minute", "0 0 0 * *": "no day",
		"99999999999999999999 * * * *": "no minute", "30~10 * * * *": "lower", "0 0 * * 8": "no weekday",
	} {
		if _, err := schedule.Cron(expression); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "strconv") {
			t.Errorf("%q: %v", expression, err)
		}
	}
	if _, err := schedule.Every(0); err == nil {
		t.Error("a period of zero is accepted")
	}
}

func ExampleEvery() {
	weekly, _ := schedule.Every(7 * 24 * time.Hour)
	start, end := weekly.Period(time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC))
	fmt.Println(start.Format(time.ANSIC), "to", end.Format(time.ANSIC))
	// Output: Thu Dec 24 00:00:00 2026 to Thu Dec 31 00:00:00 2026
}
