//go:build linux

package process

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// everySecond is a crontab's entry for a job that is soon due.
func everySecond(heading, command string) string {
	return fmt.Sprintf("# cloudlock: %s\n@every 1s %s\n", heading, command)
}

// cronCommand prepares a copy that runs the file "crontab".
func (s *scene) cronCommand(flags ...string) *command {
	return s.command(testenv.Binary(s.t), slices.Concat([]string{"cron"}, flags, []string{"crontab"})...)
}

// cron starts such a copy, and stops it when the test ends.
func (s *scene) cron(flags ...string) *command {
	c := s.cronCommand(flags...).start()
	s.t.Cleanup(c.drain)
	return c
}

func (c *command) drain() {
	_ = c.Process.Signal(syscall.SIGTERM) // It may have ended.
	c.wait()
}

func (c *command) awaitMessage(text string) *command {
	c.s.t.Helper()
	c.s.eventually("the message "+text, func() bool { return strings.Contains(c.messages(), text) })
	return c
}

// firings returns the command lines of the scene's processes that are for a firing.
func (s *scene) firings() (lines []string) {
	for _, pid := range s.processes() {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "cron-firing") {
			lines = append(lines, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return lines
}

// slowJob counts its starts, and ends once the file "finish" exists.
const slowJob = `echo >>starts; until [ -e finish ]; do sleep 0.05; done; echo finished`

func TestCronLetsRunningJobsFinishAndStartsNoMore(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGKILL} {
		t.Run(sig.String(), func(t *testing.T) {
			s := newScene(t)
			fields, _ := s.dueMinutesAgo("job", "waiter")
			s.shell("cloudlock acquire --lock db --ttl 1h").expect(0)
			s.write("crontab", "CRON_TZ=UTC\n# cloudlock: job --on-success ': SECRET'\n"+fields+" "+slowJob+"\n# cloudlock: waiter --lock db\n"+fields+" "+slowJob)
			c := s.cron()
			s.await("starts")
			s.eventually("the other firing to wait", func() bool { return len(s.firings()) == 2 })
			if lines := s.firings(); strings.Contains(strings.Join(lines, ""), "SECRET") {
				t.Errorf("ps shows a job's flags: %q", lines)
			}
			s.kill(-c.pid(), sig) // A terminal signals the whole group.
			s.eventually("the waiting firing to end", func() bool { return len(s.firings()) == 1 })
			s.write("finish", "")
			if sig != syscall.SIGKILL {
				c.expect(0, "job: succeeded")
			}
			s.eventually("the job to end", func() bool { return len(s.firings()) == 0 })
			if got := c.output(); got != "job: finished\n" || s.read("starts") != "\n" {
				t.Errorf("got the output %q, and the starts %q", got, s.read("starts"))
			}
		})
	}
}

func TestCronStopsItsJobsAtASecondSignal(t *testing.T) {
	s := newScene(t)
	s.write("crontab", everySecond("job", slowJob))
	c := s.cron()
	s.await("starts")
	c.signal(syscall.SIGTERM)
	c.awaitMessage("a second signal").signal(syscall.SIGTERM)
	c.expect(143, "job: failed with exit code 143")
}

func TestCronReadsAChangedFileAndKeepsTheLastGoodOne(t *testing.T) {
	s := newScene(t)
	s.write("crontab", everySecond("job", slowJob))
	c := s.cron()
	s.await("starts")
	s.write("crontab", everySecond("job", "echo >>edited"))
	s.eventually("the file to be read again", func() bool { return strings.Count(c.messages(), "has 1 job") == 2 })
	s.write("finish", "")
	s.await("edited")
	if !strings.Contains(c.output(), "job: finished\n") {
		t.Error("the old line did not finish")
	}

	s.write("crontab", "@every 1s true\n")
	c.signal(syscall.SIGHUP)
	c.awaitMessage("crontab:1: this job has no name").awaitMessage("stays in force")
	runs := len(s.read("edited"))
	s.eventually("the last good line to go on", func() bool { return len(s.read("edited")) > runs+1 })
}

// dueMinutesAgo returns a daily schedule in UTC and its latest firing, two minutes ago.
// The named locks have had the run of the day before.
func (s *scene) dueMinutesAgo(names ...string) (fields string, due time.Time) {
	due = time.Now().UTC().Add(-2 * time.Minute).Truncate(time.Minute)
	fields = fmt.Sprintf("%d %d * * *", due.Minute(), due.Hour())
	daily, err := schedule.Cron("CRON_TZ=UTC " + fields)
	for _, name := range names {
		var lock *lockfile.Lock
		if err == nil {
			lock, err = lockfile.New(s.bucket.Store(s.t), name)
		}
		if err == nil {
			yesterday := lockfile.RunOptions{Schedule: daily, At: due.Add(-24 * time.Hour)}
			err = lock.Run(s.t.Context(), yesterday, func(context.Context, *lockfile.Lease) error { return nil })
		}
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return fields, due
}

func TestCronMakesUpOnlyFiringsThatWereOwed(t *testing.T) {
	s := newScene(t)
	fields, due := s.dueMinutesAgo("old", "late")
	line := fields + " echo $CLOUDLOCK_SCHEDULED_AT >>"
	s.write("crontab", "CRON_TZ=UTC\n# cloudlock: new\n"+line+"new\n# cloudlock: old\n"+line+"old\n# cloudlock: late --catch-up 1m\n"+line+"late\n"+everySecond("tick", "echo >>ticks"))
	copies := []*command{s.cron(), s.cron()}
	s.await("old")
	s.eventually("both copies to have looked", func() bool { return len(s.read("ticks")) > 2 })
	for _, c := range copies {
		c.drain()
	}
	s.expectFile("old", due.Format(time.RFC3339))
	if s.exists("new") || s.exists("late") {
		t.Error("a firing ran that was from before its job was entered, or past its window")
	}
	if listed := s.shell("cloudlock list").expect(0).output(); !strings.Contains(listed, "new") {
		t.Errorf("list does not know the job that has not run:\n%s", listed)
	}
}

func TestCronWaitsOutAPauseWithoutAProcess(t *testing.T) {
	s := newScene(t)
	fields, _ := s.dueMinutesAgo("job")
	s.shell("cloudlock pause --for 1h").expect(0)
	s.write("crontab", "CRON_TZ=UTC\n# cloudlock: job\n"+fields+" echo >ran\n"+everySecond("tick", "echo >>ticks"))
	s.cron()
	s.eventually("time to pass", func() bool { return len(s.read("ticks")) > 1 })
	if s.exists("ran") || slices.ContainsFunc(s.firings(), func(line string) bool { return strings.HasSuffix(line, " job ") }) {
		t.Error("the paused job has a process")
	}
	s.shell("cloudlock resume").expect(0)
	s.await("ran")
}

func TestCronWaitsForAStoreThatIsDownButNotForOneThatRefuses(t *testing.T) {
	t.Parallel()
	s := sceneWith(t, testenv.NewBucket(t, testenv.OSS))
	proxy := s.bucket.Proxy(t)
	s.env = slices.Concat(proxy.Env(), s.ownEnv())
	s.write("crontab", everySecond("job", "echo >ran"))
	proxy.SetRule(testenv.Always(testenv.Action{Status: http.StatusForbidden}))
	s.cron().expect(69)

	proxy.SetRule(testenv.Always(testenv.Action{Status: http.StatusServiceUnavailable}))
	s.cron().awaitMessage("waiting for the store")
	proxy.SetRule(nil)
	s.await("ran")
}

func TestCronRetriesAfterItsFiringIsKilled(t *testing.T) {
	s := newScene(t)
	fields, _ := s.dueMinutesAgo("job")
	s.write("job.sh", `case $CLOUDLOCK_ATTEMPT in 1) echo $PPID >guard; sleep 999;; 2) echo no; exit 3;; *) echo yes;; esac`)
	s.write("crontab", "CRON_TZ=UTC\n# cloudlock: job --retries 2 --retry-delay 1s --ttl 4s\n"+fields+" exec ./job.sh")
	c := s.cron()
	s.kill(parent(s.awaitPID("guard")), syscall.SIGKILL)
	c.awaitMessage("job: succeeded").drain()
	c.expect(0, "the process for its firing failed", "attempt 2", "failed with exit code 3", "attempt 3")
	if got := c.output(); got != "job: no\njob: yes\n" {
		t.Errorf("got the output %q", got)
	}
}

func TestCronLogsAndMailsOutputAsText(t *testing.T) {
	s := newScene(t)
	s.write("sendmail", "#!/bin/sh\n{ echo \"$@\"; cat; echo; } >mail.$$ && mv mail.$$ mail.$(grep -o 'loud\\|quiet\\|unless' mail.$$)")
	s.write("crontab", "MAILTO=ops@example.com\n"+
		everySecond("loud --capture", `cat; echo out; printf '\033[2J\rBcc: x' >&2; false | true`)+
		everySecond("quiet", "true")+everySecond("unless", "-n echo fine"))
	c := s.cron()
	mail := s.await("mail.loud")
	c.awaitMessage("quiet: succeeded").awaitMessage("unless: succeeded").drain()
	c.expect(0, "loud: started, for 2", `loud: \x1b[2J\rBcc: x`+"\n", "loud: failed with exit code 1")
	header, body, _ := strings.Cut(mail, "\n\n")
	if !strings.HasPrefix(header, "-i -t\nTo: ops@example.com\nSubject: Cron <") || !strings.Contains(header, "loud failed") || !strings.Contains(body, "out") || !strings.Contains(body, "=1B[2J") {
		t.Errorf("got the mail:\n%s", mail)
	}
	if s.exists("mail.quiet") || s.exists("mail.unless") {
		t.Error("a job was mailed that had no output, or that succeeded under -n")
	}
	if !strings.Contains(c.output(), "loud: out\n") {
		t.Errorf("got the output %q", c.output())
	}
	if stored := s.shell("cloudlock logs --lock loud").expect(0).output(); !strings.Contains(stored, "out\n") || strings.Contains(stored, "loud: out") {
		t.Errorf("the stored output is %q", stored)
	}
}

func TestCronKeepsALogInJSONFreeOfText(t *testing.T) {
	s := newScene(t)
	s.write("crontab", everySecond("job", `echo 'say "hi"' >&2`))
	c := s.cron("--log-format=json").awaitMessage("succeeded")
	c.drain()
	var messages []string
	for line := range strings.Lines(c.messages()) {
		var entry struct{ Msg, Job, Stream string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		messages = append(messages, fmt.Sprint(entry))
	}
	if !slices.Contains(messages, `{say "hi" job stderr}`) {
		t.Errorf("got %q", messages)
	}
}

func TestCronRunsAJobAsItsUserWithNothingOfOurs(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can change users")
	}
	s := newScene(t)
	s.env = append(s.env, "AWS_SECRET_ACCESS_KEY=SECRET")
	s.write("crontab", "LOGNAME=other\nA=b\n"+everySecond("job", "daemon id >/dev/stdout; pwd; env; cat /proc/$PPID/environ"))
	c := s.cron("--system").awaitMessage("job: failed")
	for _, want := range []string{"uid=1(daemon) gid=1(daemon) groups=1(daemon)\n", ": /usr/sbin\n", "HOME=/usr/sbin\n", "LOGNAME=daemon\n", "PATH=/usr/bin:/bin\n", "SHELL=/bin/sh\n", "A=b\n", "CLOUDLOCK_HELD_ID="} {
		if !strings.Contains(c.output(), want) {
			t.Errorf("the output lacks %q", want)
		}
	}
	if strings.Contains(c.output(), "SECRET") || strings.Contains(c.output(), "CLOUDLOCK_BUCKET") {
		t.Error("the job can see our environment")
	}
}

func TestCronAsInitReapsOrphans(t *testing.T) {
	s := newScene(t)
	s.write("crontab", everySecond("job --leave-children", `[ -e orphaned ] || { setsid sh -c 'until [ -e finish ]; do sleep 0.05; done' >/dev/null 2>&1 & echo >orphaned; }`))
	init := s.container(ownProc, "exec cloudlock cron crontab")
	orphans := func() []int {
		return slices.DeleteFunc(childrenOf(init.pid()), func(pid int) bool { return status(pid, "Name") != "sh" })
	}
	s.await("orphaned")
	s.eventually("the orphan to fall to us", func() bool { return len(orphans()) == 1 })
	s.write("finish", "")
	s.eventually("it to be reaped", func() bool { return len(orphans()) == 0 })
	init.signal(syscall.SIGTERM)
	init.expect(0)
}
