package schedule_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
)

// A window is a stretch of time in Berlin, and the way to write a time in it.
type window struct {
	from   string
	length time.Duration
	layout string
}

var (
	// At 02:00 the clocks go to 03:00.
	spring = window{"2027-03-28 01:20", 2*time.Hour + 30*time.Minute, "15:04"}
	// At 03:00 CEST the clocks go back to 02:00 CET.
	autumn = window{"2027-10-31 01:20", 3 * time.Hour, "15:04MST"}
	// This is from Monday the 1st to Sunday the 14th.
	fortnight = window{"2027-01-31 23:59", 14 * 24 * time.Hour, "2"}
)

// These stand for a list of times.
const (
	likeDebian = "the same"
	refuses    = "refuses"
	never      = "never"
)

// firings says when Debian's cron 3.0pl1 runs a line, when robfig's does, when
// periods start, and when a run is due. The last two are Debian's times if they
// are empty. robfig's column is checked against that library.
var firings = []struct {
	in                                   window
	fields, debian, robfig, starts, dues string
}{
	// A fixed time that is skipped runs at the jump under Debian's cron alone.
	{spring, "30 2 * * *", "03:00", never, "", never},
	{spring, "0 2,3 * * *", "03:00", likeDebian, "", ""},
	{spring, "30 1-3 * * *", "01:30 03:00 03:30", "01:30 03:30", "", "01:30 03:30"},
	{spring, "30 * * * *", "01:30 03:30 04:30", likeDebian, "", ""},
	{spring, "*/30 2 * * *", "", likeDebian, "", ""},
	{spring, "0 */2 * * *", "04:00", likeDebian, "", ""},
	{spring, "*/30 0-3 * * *", "01:30 03:00 03:30", likeDebian, "", ""},
	{spring, "@hourly", "03:00 04:00", likeDebian, "", ""},

	// A fixed time that repeats counts once, although robfig's fires again.
	{autumn, "30 2 * * *", "02:30CEST", "02:30CEST 02:30CET", "", ""},
	{autumn, "0,30 2 * * *", "02:00CEST 02:30CEST", "02:00CEST 02:30CEST 02:00CET 02:30CET", "", ""},
	{autumn, "0 3 * * *", "03:00CET", likeDebian, "", ""},
	{autumn, "*/30 0-6 * * *", "01:30CEST 02:00CEST 02:30CEST 02:00CET 02:30CET 03:00CET", likeDebian, "", ""},
	{autumn, "*/45 2 * * *", "02:00CEST 02:45CEST 02:00CET 02:45CET", likeDebian, "", ""},
	{autumn, "10 */2 * * *", "02:10CEST 02:10CET", likeDebian, "", ""},
	{autumn, "@hourly", "02:00CEST 02:00CET 03:00CET", likeDebian, "", ""},
	{autumn, "0 0-23 * * *", "02:00CEST 03:00CET", "02:00CEST 02:00CET 03:00CET", "02:00CEST 02:00CET 03:00CET", ""},

	// The two day fields.
	{fortnight, "0 0 3,4 * 1", "1 3 4 8", likeDebian, "", ""},
	{fortnight, "0 0 * * 1", "1 8", likeDebian, "", ""},
	{fortnight, "0 0 */1 * 1", "1 8", likeDebian, "", ""},
	{fortnight, "0 0 *,3 * 1", "1 8", likeDebian, "", ""},
	{fortnight, "0 0 */5 * 1", "1", "1 6 8 11", "1 6 8 11", ""},
	{fortnight, "0 0 2,3 * */6", "", "2 3 6 7 13 14", "2 3 6 7 13 14", ""},
	{fortnight, "0 0 3,* * 1", "1 2 3 4 5 6 7 8 9 10 11 12 13 14", "1 8", "", "1 8"},
	{fortnight, "0 0 3 * 1,*", "1 2 3 4 5 6 7 8 9 10 11 12 13 14", "3", "", "3"},

	// Weekdays. Debian's cron takes a range that runs backwards, and never fires.
	{fortnight, "0 0 * * 1-7/2", "1 3 5 7 8 10 12 14", refuses, "", ""},
	{fortnight, "0 0 * * 6-7", "6 7 13 14", refuses, "", ""},
	{fortnight, "0 0 * * */3", "3 6 7 10 13 14", likeDebian, "", ""},
	{fortnight, "0 0 * FEB mon-Fri/2", "1 3 5 8 10 12", likeDebian, "", ""},
	{fortnight, "0 0 * * sat-sun", "", refuses, "6 7 13 14", "6 7 13 14"},
	{fortnight, "0 0 * * sat-mon", "", refuses, "1 6 7 8 13 14", "1 6 7 8 13 14"},
	{fortnight, "0 0 * nov-feb 7-1", "", refuses, "1 7 8 14", "1 7 8 14"},
	// cronie picks one day of the range at random, on each host.
	{fortnight, "0 0 * * 2~4", "2 9", refuses, "", "4 11"},
}

// times lists what next gives within the window.
func (w window) times(t *testing.T, next func(time.Time) time.Time) string {
	t.Helper()
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	from, err := time.ParseInLocation("2006-01-02 15:04", w.from, berlin)
	if err != nil {
		t.Fatal(err)
	}
	var times []string
	for at := next(from); at.Sub(from) < w.length && !at.IsZero(); at = next(at) {
		times = append(times, at.In(berlin).Format(w.layout))
	}
	return strings.Join(times, " ")
}

func mustCron(t *testing.T, expression string) lockfile.Schedule {
	t.Helper()
	s, err := schedule.Cron(expression)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func nextStart(s lockfile.Schedule) func(time.Time) time.Time {
	return func(t time.Time) time.Time {
		_, end := s.Period(t)
		return end
	}
}

func nextDue(s lockfile.Schedule) func(time.Time) time.Time {
	return s.(interface{ Due(time.Time) time.Time }).Due
}

func TestFiringTimes(t *testing.T) {
	for _, row := range firings {
		t.Run(row.in.from[:10]+" "+row.fields, func(t *testing.T) {
			expression := "CRON_TZ=Europe/Berlin " + row.fields
			check := func(column, got, want string) {
				switch want {
				case "", likeDebian:
					want = row.debian
				case never:
					want = ""
				}
				if got != want {
					t.Errorf("%s: %s; want %s", column, got, want)
				}
			}
			if theirs, err := cron.ParseStandard(expression); err != nil {
				check("robfig", refuses, row.robfig)
			} else {
				check("robfig", row.in.times(t, theirs.Next), row.robfig)
			}
			s := mustCron(t, expression)
			check("starts", row.in.times(t, nextStart(s)), row.starts)
			check("dues", row.in.times(t, nextDue(s)), row.dues)
		})
	}
}

// Away from clock changes, robfig's cron fires only when a period starts, and
// whenever a run is due.
func TestRobfigFiresBetweenStartsAndDues(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	choices := [][]string{
		{"0", "*/20", "5,50", "10/25", "7-9"},
		{"*", "3", "*/7", "22-23"},
		{"*", "?", "*/9", "31", "1-7", "2,*", "*,2", "29"},
		{"*", "*", "jan,MAR", "*/5", "2-12/3"},
		{"*", "?", "*/4", "sun", "mon-wed", "2/2", "5,*"},
	}
	for range 500 {
		expression := "CRON_TZ=Asia/Kolkata"
		for _, field := range choices {
			expression += " " + field[r.IntN(len(field))]
		}
		theirs, err := cron.ParseStandard(expression)
		if err != nil {
			t.Fatal(err)
		}
		s, at := mustCron(t, expression), time.Unix(1.8e9+r.Int64N(1e8), 0)
		fires, due := theirs.Next(at), nextDue(s)(at)
		if start, _ := s.Period(fires); !start.Equal(fires) {
			t.Errorf("%s fires at %s, in the period from %s", expression, fires, start)
		}
		if !theirs.Next(due.Add(-time.Second)).Equal(due) {
			t.Errorf("%s does not fire when it is due, at %s", expression, due)
		}
	}
}

func TestRunIsNeverDueIfOneCronNeverFires(t *testing.T) {
	// To Debian's cron, the second means the hour that is skipped each spring.
	for _, fields := range []string{"0 0 30 2 */2", "30 2 25-31 3 */7"} {
		if due := nextDue(mustCron(t, "CRON_TZ=Europe/Berlin "+fields))(time.Unix(1.8e9, 0)); !due.IsZero() {
			t.Errorf("%s is due at %s", fields, due)
		}
	}
}

func TestSpellingsOfOneSchedule(t *testing.T) {
	// Each group is one schedule, written as a lock stores it.
	groups := [][]string{
		{"@daily in UTC", "0 0 * * * in Etc/UTC", "@midnight in local time (+00:00, +00:00)", "00 0 1-31 jan-dec 0-6 in UTC", "every 24h0m0s", "0 9 * * * in Asia/Tokyo"},
		{"@daily in Europe/Berlin", "0 0 * * * in Europe/Paris", "0 0 ? * * in local time (+01:00, +02:00)"},
		{"@daily in Europe/London"},
		{"*/5 * * * * in UTC", "0-55/5 * * * * in Europe/Berlin", "*/5 * * * * in local time (+05:45, +05:45)", "every 5m0s"},
		{"*/5 * * * 1-5 in UTC", "*/5 * * * MON-FRI in UTC"},
		{"*/5 * * 1-11 * in UTC"},
		{"*/7 * * * * in UTC"},
		{"every 7m0s"},
		{"every 30s"},
		{"* * * * * in UTC", "every 1m0s"},
		{"@hourly in Europe/Berlin", "every 1h0m0s", "30 * * * * in Asia/Kolkata"},
		{"@hourly in Asia/Kolkata"},
		{"0 0 * * thu in UTC", "every 168h0m0s"},
		{"@weekly in UTC", "0 0 * * sun in UTC", "0 0 * * 7 in UTC"},
		{"@monthly in UTC", "0 0 1 * * in local time (+00:00, +00:00)"},
		{"@monthly in Asia/Tokyo"},
		{"0 0 1 * 1 in UTC"},
		// These zones have the same offsets, but change them on different days.
		{"30 2 * * * in Europe/Athens"},
		{"30 2 * * * in Africa/Cairo"},
		{"", "in UTC", "every", "every 0s", "@daily in Mars/Olympus", "@daily in local time (x, y)", "@daily"},
	}
	for i, group := range groups[:len(groups)-1] {
		for _, text := range group {
			s := scheduleStoredAs(t, text)
			if s == nil {
				continue
			}
			if s.String() != text {
				t.Errorf("%q is stored as %q", text, s)
			}
			for _, other := range slices.Concat(groups...) {
				if got := s.(interface{ SameAs(string) bool }).SameAs(other); got != slices.Contains(groups[i], other) {
					t.Errorf("%q is the same as %q: %v", text, other, got)
				}
			}
		}
	}
}

// scheduleStoredAs returns nil for another host's local time.
func scheduleStoredAs(t *testing.T, text string) lockfile.Schedule {
	t.Helper()
	if fields, zone, ok := strings.Cut(text, " in "); ok {
		if strings.HasPrefix(zone, "local") {
			return nil
		}
		return mustCron(t, "CRON_TZ="+zone+" "+fields)
	}
	d, _ := time.ParseDuration(strings.TrimPrefix(text, "every "))
	s, err := schedule.Every(d)
	if err != nil {
		t.Fatal(err)
	}
	return s
}
