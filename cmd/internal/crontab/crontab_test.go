package crontab

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

const sample = `MAILTO=ops@example.com

# cloudlock: dump --retries 2 --on-failure 'mail -s "it failed" ops' # why not
# A comment may come between.
30 2 * * * pg_dump app | gzip > /mnt/app.gz

CRON_TZ=Asia/Tokyo
MAILTO=""
#Cloudlock:team/sync
*/5 * * * * -n cd /srv/app && ./sync.sh
# cloudlock: poll
@every 90s ./poll
`

func parseOne(t *testing.T, text string) Job {
	t.Helper()
	jobs, problems := Parse(text, Options{})
	if len(jobs) != 1 || problems != nil {
		t.Fatalf("%q: got %d jobs and %+v", text, len(jobs), problems)
	}
	return jobs[0]
}

func summary(jobs []Job) (lines []string) {
	for _, j := range jobs {
		lines = append(lines, fmt.Sprintf("%d %s %q [%s] [%s] to=%s %t", j.Line, j.Name, j.Flags, j.Schedule.Text, j.Command, j.Variables.Get("MAILTO"), j.MailOnlyFailures))
	}
	return lines
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := []string{
		`5 dump ["--retries" "2" "--on-failure" "mail -s \"it failed\" ops"] [30 2 * * *] [pg_dump app | gzip > /mnt/app.gz] to=ops@example.com false`,
		`10 team/sync [] [CRON_TZ=Asia/Tokyo */5 * * * *] [cd /srv/app && ./sync.sh] to= true`,
		`12 poll [] [@every 90s] [./poll] to= false`,
	}
	for name, text := range map[string]string{
		"clean":            sample,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"byte-order mark":  byteOrderMark + sample,
		"no last line end": strings.TrimSuffix(sample, "\n"),
		"tabs":             strings.ReplaceAll(sample, " * * * ", "\t*\t*\t*\t"),
		"no-break spaces":  strings.ReplaceAll(sample, " * * * ", "\u00a0* * *\u00a0"),
		"padded":           strings.ReplaceAll(sample, "\n", " \n  "),
		"Latin-1 comment":  strings.Replace(sample, "A comment", "Caf\xe9", 1),
		"cronie's hyphen":  strings.Replace(sample, "30 2", "-30 2", 1),
	} {
		if jobs, problems := Parse(text, Options{}); problems != nil || !slices.Equal(summary(jobs), want) {
			t.Errorf("%s: got %+v and\n%s", name, problems, strings.Join(summary(jobs), "\n"))
		}
	}
}

func TestPercentSignsThatCronsCutWouldBreakAreKept(t *testing.T) {
	for _, command := range []string{
		`date '+%F'`, `date "+%F"`, "echo `date +%F`", `echo $(date +%F)`, `echo $(( (1) % 2 ))`, `echo ${name%.gz}`,
		`echo "it's $(date "+%F") at 5%"`, `echo "\"%"`, `true # it's 50%`,
	} {
		if got := parseOne(t, "# cloudlock: a\n@daily "+command).Command; got != command {
			t.Errorf("got %s, want %s", got, command)
		}
	}
}

func TestRefusals(t *testing.T) {
	const named = "# cloudlock: a\n"
	for _, row := range []struct {
		text   string
		system bool
		want   string
	}{
		{text: "@daily true", want: `1: this job has no name; write "# cloudlock: NAME" above it, or name every job with: cloudlock cron --add-names 'my jobs' > 'my jobs.new'`},
		{text: "@daily root true", system: true, want: "cloudlock cron --system --add-names"},
		{text: named + "#@daily old\n\n@daily true", want: "4: this job has no name"},
		{text: named + "@daily true\n" + named + "@daily true", want: "3: the name a is already used on line 1"},
		{text: "# cloudlock: --timeout 1h\n@daily true", want: "1: the job's name is missing"},
		{text: "# cloudlock: ../a\n@daily true", want: "1: the job's name is not valid"},
		{text: "# cloudlock: a\x1b[2J\n@daily true", want: "1: the job's name is not valid"},
		{text: "# cloudlock: nightly dump\n@daily true", want: "1: only flags may follow"},
		{text: "# cloudlock: a --ping 'SECRET\n@daily true", want: "1: a quote is not closed"},
		{text: named + "@daily date +%F SECRET", want: `2: crons differ on a bare %`},
		{text: named + `@daily echo "a" 'b' $(c) ${d} \" %`, want: `2: crons differ on a bare %`},
		{text: named + "@daily root true", want: `2: the line seems to have a user field, "root"; pass --system`},
		{text: named + "@daily /bin/job SECRET", system: true, want: "2: a user and then a command"},
		{text: named + "@daily id -Z", system: true, want: "2: a user and then a command"},
		{text: named + "*/5 * * * * * true", want: "2: the schedule has more than five fields"},
		{text: named + "0 30 2 * * MON-FRI true", want: "2: the schedule has more than five fields"},
		{text: named + "0 0 1 1 * 2030 true", want: "2: the schedule has more than five fields"},
		{text: named + "0 0 * * TOKEN=SECRET job", want: "2: the schedule has fewer than five fields"},
		{text: named + "0 0 *", want: "2: the schedule has fewer than five fields"},
		{text: named + "0 24 * * * true", want: `"24" is no hour`},
		{text: named + "0 0 31 2 */2 true", want: "no date matches"},
		{text: named + "@reboot true", want: "2: @reboot is no time"},
		{text: named + "@every true", want: "2: @every has no valid period"},
		{text: named + "@daily", want: "2: the job has no command"},
		{text: "export TOKEN=SECRET", want: "1: a crontab has no export"},
		{text: "./job SECRET", want: "1: the line is no job"},
		{text: "CRON_TZ=UTC 0 0 * * * job SECRET", want: "1: CRON_TZ names no known time zone"},
		{text: "# jobs\r@daily true\r", want: "1: the line holds a carriage return"},
		{text: "\xff\xfe#\x00", want: "0: the file is not text, or is in UTF-16"},
		{text: "A=" + strings.Repeat("x", maxLine), want: "1: the line is longer"},
		{text: strings.Repeat("\n", MaxSize+1), want: "0: the file is larger than 1 MiB"},
		{text: strings.Repeat("@daily true\n", MaxJobs+1), want: "0: the file has more than 2000 jobs"},
	} {
		_, problems := Parse(row.text, Options{Path: "my jobs", System: row.system, IsUser: func(word string) bool { return word == "root" }})
		if len(problems) != 1 {
			t.Errorf("%.60q: got %+v, want one problem", row.text, problems)
			continue
		}
		got := fmt.Sprintf("%d: %s; %s", problems[0].Line, problems[0].Text, problems[0].Hint)
		if !strings.Contains(got, row.want) || strings.Contains(got, "SECRET") {
			t.Errorf("%.60q: got %s, want %s", row.text, got, row.want)
		}
	}
}

func TestEveryProblemIsReportedInOrder(t *testing.T) {
	_, problems := Parse("@daily true\nwhat\n# cloudlock: a\n@reboot true\n61 * * * * true\n", Options{})
	var lines []int
	for _, p := range problems {
		lines = append(lines, p.Line)
	}
	if want := []int{1, 2, 4, 5, 5}; !slices.Equal(lines, want) {
		t.Errorf("got lines %v, want %v", lines, want)
	}
}

func TestACommandNamedLikeAUserIsNoUserField(t *testing.T) {
	for _, command := range []string{"backup", "backup --all", "sync && ls", "mail < report"} {
		if _, problems := Parse("# cloudlock: a\n@daily "+command, Options{IsUser: func(string) bool { return true }}); problems != nil {
			t.Errorf("%s: %+v", command, problems)
		}
	}
}

func TestAJobThatIsCommentedOutLeavesTheOthersAlone(t *testing.T) {
	if job := parseOne(t, "# cloudlock: old --timeout 1s\n#@daily old\n# cloudlock: new\n@daily new"); job.Name != "new" || len(job.Flags) > 0 {
		t.Errorf("got %+v", job)
	}
}

func TestAPeriodThatOnlyAnotherCronBeginsIsNoFiring(t *testing.T) {
	s := parseOne(t, "CRON_TZ=UTC\n# cloudlock: a\n0 0 */2 * 1 true").Schedule
	for day, want := range map[int]bool{27: false, 29: true} { // a Saturday and a Monday
		if _, _, fired := s.Current(time.Date(2027, 3, day, 0, 30, 0, 0, time.UTC)); fired != want {
			t.Errorf("day %d: fired is %t", day, fired)
		}
	}
}

func TestNamesComeFromTheMainProgram(t *testing.T) {
	for command, want := range map[string]string{
		`pg_dump app | gzip > app.gz`:                       "pg_dump-app",
		`cd /srv/app && ./sync.sh >> log 2>&1`:              "sync",
		`test -x /usr/bin/renew && perl -e 'a; b' && renew`: "renew",
		`TOKEN=secret nice -n 5 php artisan queue:prune`:    "artisan-queue-prune",
		`/usr/bin/python3 $HOME/bin/report.py --key secret`: "report",
		`[ -d /etc/daily ] && run-parts /etc/daily`:         "run-parts-daily",
		`curl https://example.com/secret`:                   "curl",
		`mysqldump -psecret app`:                            "mysqldump",
		`sh -c 'secret' > /dev/null`:                        "sh",
		`/usr/bin/flock -n /tmp/s.lock /srv/sync.sh`:        "sync",
		`flock -w 10 s.lock nice ./sync.sh`:                 "sync",
		`flock /tmp/s.lock -c 'secret'`:                     "flock",
		`"$JOB"`:                                            "job",
	} {
		if got := nameFor(command); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestAddNamesSaysToRemoveARebootLine(t *testing.T) {
	_, problems := AddNames("@reboot true\n", Options{})
	if len(problems) != 1 || !strings.HasPrefix(problems[0].Hint, "take this line out of the file") {
		t.Errorf("got %+v", problems)
	}
}

func TestAddNamesChangesNothingElse(t *testing.T) {
	const text = byteOrderMark + "@daily sync\r\n# cloudlock: sync\r\n@daily a\r\n# cloudlock: sync-2\r\n#@daily b\r\n\r\n  @hourly sync  "
	const want = byteOrderMark + "# cloudlock: sync-3\r\n@daily sync\r\n# cloudlock: sync\r\n@daily a\r\n# cloudlock: sync-2\r\n#@daily b\r\n\r\n# cloudlock: sync-4\r\n  @hourly sync  "
	if got, problems := AddNames(text, Options{}); got != want {
		t.Errorf("got %q and %+v", got, problems)
	}
}

// Whatever AddNames accepts comes out as a good file with the same jobs, to which it
// adds nothing more.
func FuzzAddNames(f *testing.F) {
	f.Add(sample, false)
	f.Add("A = 'b'\r\n0 0 */2 feb 1 root echo \"$(date +%F)\" \\% `a`\n@weekly www-data -n php x.php", true)
	f.Add("CRON_TZ=America/Santiago\n~ 0~5 29 2 */7 cd / && x\n# cloudlock: x --a \"b\\\"\"\n@every 1d y", false)
	f.Fuzz(func(t *testing.T, text string, system bool) {
		options := Options{System: system}
		before, _ := Parse(text, options)
		named, problems := AddNames(text, options)
		if problems != nil {
			return
		}
		after, problems := Parse(named, options)
		if again, _ := AddNames(named, options); problems != nil || again != named || len(after) != len(before) {
			t.Fatalf("%q became %q, with %+v", text, named, problems)
		}
		now := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
		for i, job := range after {
			old := before[i]
			if job.Command != old.Command || job.User != old.User || job.Schedule.Text != old.Schedule.Text || !reflect.DeepEqual(job.Variables, old.Variables) {
				t.Fatalf("%+v became %+v", old, job)
			}
			next := job.Schedule.Next(now)
			if start, _, fired := job.Schedule.Current(next); !next.After(now) || !fired || !start.Equal(next) {
				t.Fatalf("%s fires at %s, in the period from %s", job.Schedule.Text, next, start)
			}
		}
	})
}
