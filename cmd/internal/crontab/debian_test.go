package crontab

import (
	"strings"
	"testing"
	"time"
)

// The results in this file are those of Debian's cron 3.0pl1-162. For commands and
// variables, its SHELL was a script that recorded what it got. For times, it ran in
// Europe/Berlin on a clock that each of its sleeps moved forward. A row whose "ours"
// is set is one in which docs/crontab.md says that we differ.

const refused = "(refused)"

func TestCommandsAgreeWithDebian(t *testing.T) {
	for _, row := range []struct{ line, debian, ours string }{
		{line: `a | b > c 2>&1; d && e &`, debian: `a | b > c 2>&1; d && e &`},
		{line: "\t tabs   and\tspaces  ", debian: " tabs   and\tspaces  "},
		{line: `date +\%F`, debian: `date +%F`},
		{line: `echo '\%s' "\%d"`, debian: `echo '%s' "%d"`},
		{line: `echo a # not a comment to cron`, debian: `echo a # not a comment to cron`},
		{line: `find . -exec rm {} \; \! x`, debian: `find . -exec rm {} \; \! x`},
		{line: `echo a\\b 'c\\d' e\\\\f g\\\%h`, debian: `echo a\b 'c\d' e\\f g\%h`},
		{line: `A=b run é`, debian: `A=b run é`},
		{line: `echo "$(date +%F)"`, debian: `echo "$(date +`, ours: `echo "$(date +%F)"`},
		{line: `cat%one%two`, debian: `cat`, ours: refused},
		{line: `echo x\\%y`, debian: `echo x\`, ours: refused},
	} {
		got := refused
		if jobs, problems := Parse("# cloudlock: a\n* * * * * root "+row.line, Options{System: true}); problems == nil {
			got = jobs[0].Command
		}
		// The spaces around a command mean nothing to the shell.
		if want := expected(strings.TrimSpace(row.debian), row.ours); got != want {
			t.Errorf("%s: got %q, want %q", row.line, got, want)
		}
	}
}

func TestVariablesAgreeWithDebian(t *testing.T) {
	for _, row := range []struct{ line, debian, ours string }{
		{line: `PLAIN=one`, debian: `PLAIN=one`},
		{line: `  SPACED  =  two words  `, debian: `SPACED=two words`},
		{line: `SINGLE='it is'`, debian: `SINGLE=it is`},
		{line: `EMPTY=""`, debian: `EMPTY=`},
		{line: `UNEXPANDED=$HOME/bin:~/x:$PLAIN`, debian: `UNEXPANDED=$HOME/bin:~/x:$PLAIN`},
		{line: `HASH=a # b`, debian: `HASH=a # b`},
		{line: `EQUALS=a=b`, debian: `EQUALS=a=b`},
		{line: `INNER=say "hi"`, debian: `INNER=say "hi"`},
		{line: `PERCENT=50%`, debian: `PERCENT=50%`},
		{line: `SLASH=a\b\\c`, debian: `SLASH=a\b\\c`},
		{line: `"QUOTED NAME"=v`, debian: `QUOTED NAME=v`},
		{line: `TAIL="a"  `, debian: `TAIL=a`},
		{line: `MIX="a" b`, debian: refused},
		{line: `MIX="a" "b"`, debian: refused},
		{line: `MIX="a`, debian: refused},
		{line: `DOUBLE=" padded "`, debian: `DOUBLE= padded`, ours: `DOUBLE= padded `},
		{line: `BARE=`, debian: refused, ours: `BARE=`},
	} {
		got := refused
		if jobs, problems := Parse(row.line+"\n# cloudlock: a\n@daily true", Options{}); problems == nil {
			got = jobs[0].Variables[0].Name + "=" + jobs[0].Variables[0].Value
		}
		if want := expected(row.debian, row.ours); got != want {
			t.Errorf("%s: got %q, want %q", row.line, got, want)
		}
	}
}

// Each of the two stretches holds a change of the clocks.
func TestFiringTimesAgreeWithDebian(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	midnight := func(month time.Month, day int) time.Time { return time.Date(2027, month, day, 0, 0, 0, 0, berlin) }
	stretches := [][2]time.Time{{midnight(3, 26), midnight(4, 2)}, {midnight(10, 29), midnight(11, 2)}}

	for _, row := range []struct{ schedule, debian, ours string }{
		{schedule: "30 2 * * *", debian: "03-26T02:30+01 03-27T02:30+01 03-28T03:00+02 03-29T02:30+02 03-30T02:30+02 03-31T02:30+02 04-01T02:30+02 10-29T02:30+02 10-30T02:30+02 10-31T02:30+02 11-01T02:30+01"},
		{schedule: "0 3 * * *", debian: "03-26T03:00+01 03-27T03:00+01 03-28T03:00+02 03-29T03:00+02 03-30T03:00+02 03-31T03:00+02 04-01T03:00+02 10-29T03:00+02 10-30T03:00+02 10-31T03:00+01 11-01T03:00+01"},
		{schedule: "*/20 2 * * sun", debian: "10-31T02:00+02 10-31T02:20+02 10-31T02:40+02 10-31T02:00+01 10-31T02:20+01 10-31T02:40+01"},
		{schedule: "15 1-3 * * 7", debian: "03-28T01:15+01 03-28T03:00+02 03-28T03:15+02 10-31T01:15+02 10-31T02:15+02 10-31T03:15+01"},
		{schedule: "0 9 * * 1-5", debian: "03-26T09:00+01 03-29T09:00+02 03-30T09:00+02 03-31T09:00+02 04-01T09:00+02 10-29T09:00+02 11-01T09:00+01"},
		{schedule: "0 9 * * MON,fri", debian: "03-26T09:00+01 03-29T09:00+02 10-29T09:00+02 11-01T09:00+01"},
		{schedule: "0 0 28 * 3", debian: "03-28T00:00+01 03-31T00:00+02"},
		{schedule: "0 0 */2 * 1", debian: "03-29T00:00+02 11-01T00:00+01"},
		{schedule: "0 0 1-31/2 * 1", debian: "03-27T00:00+01 03-29T00:00+02 03-31T00:00+02 04-01T00:00+02 10-31T00:00+02 11-01T00:00+01"},
		{schedule: "0 0 26-31 * */2", debian: "03-27T00:00+01 03-28T00:00+01 03-30T00:00+02 10-30T00:00+02 10-31T00:00+02"},
		{schedule: "0 0 3,* * 1", debian: "03-27T00:00+01 03-28T00:00+01 03-29T00:00+02 03-30T00:00+02 03-31T00:00+02 04-01T00:00+02 10-30T00:00+02 10-31T00:00+02 11-01T00:00+01"},
		{schedule: "5 */12 29 mar,oct *", debian: "03-29T00:05+02 03-29T12:05+02 10-29T00:05+02 10-29T12:05+02"},
		{schedule: "0 6-18/6 30 * *", debian: "03-30T06:00+02 03-30T12:00+02 03-30T18:00+02 10-30T06:00+02 10-30T12:00+02 10-30T18:00+02"},
		{schedule: "@daily", debian: "03-27T00:00+01 03-28T00:00+01 03-29T00:00+02 03-30T00:00+02 03-31T00:00+02 04-01T00:00+02 10-30T00:00+02 10-31T00:00+02 11-01T00:00+01"},
		{schedule: "@weekly", debian: "03-28T00:00+01 10-31T00:00+02"},
		{schedule: "@monthly", debian: "04-01T00:00+02 11-01T00:00+01"},
		{schedule: "0 12 * * sat-sun", debian: "", ours: "03-27T12:00+01 03-28T12:00+02 10-30T12:00+02 10-31T12:00+01"},
	} {
		job := parseOne(t, "CRON_TZ=Europe/Berlin\n# cloudlock: a\n"+row.schedule+" true")
		var firings []string
		for _, s := range stretches {
			for at := job.Schedule.Next(s[0]); at.Before(s[1]); at = job.Schedule.Next(at) {
				firings = append(firings, at.In(berlin).Format("01-02T15:04-07"))
			}
		}
		if got, want := strings.Join(firings, " "), expected(row.debian, row.ours); got != want {
			t.Errorf("%s:\n got %s\nwant %s", row.schedule, got, want)
		}
	}
}

func expected(debian, ours string) string {
	if ours != "" {
		return ours
	}
	return debian
}
