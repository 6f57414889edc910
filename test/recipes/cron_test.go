//go:build unix

package recipes

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

// cronCommands returns what cron would give to sh for each entry, and checks the
// entry's times against its --schedule.
func cronCommands(t *testing.T, crontab string) (commands []string) {
	t.Helper()
	entry := regexp.MustCompile(`(?m)^([\d*]\S*(?: +\S+){4}) +(.*)$`)
	for _, match := range entry.FindAllStringSubmatch(crontab, -1) {
		times, command := match[1], match[2]
		if strings.Count(command, "%") != strings.Count(command, `\%`) {
			t.Errorf("cron would end this at the %%: %s", command)
		}
		if strings.Contains(command, "--schedule") {
			if schedule := find(t, `--schedule '(.*?)'`, command); schedule != times && times != "0 * * * *" {
				t.Errorf("cron fires at %q, but the schedule is %q", times, schedule)
			}
		}
		commands = append(commands, midPeriod(strings.ReplaceAll(command, `\%`, "%")))
	}
	return commands
}

// monitor starts a stand-in for healthchecks.io, and puts its URL in the named file.
// It lists the paths that it is asked for in the file "pings".
func (s *scene) monitor(name string) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		s.write(s.path("pings"), s.read("pings")+r.URL.Path+"\n")
	}))
	s.t.Cleanup(server.Close)
	s.write(s.path(name), server.URL+"\n")
}

func testCrontab(t *testing.T, text string) {
	commands := cronCommands(t, text)
	if len(commands) != 4 {
		t.Fatalf("got %d entries, want the backup, the dump, the report and the check", len(commands))
	}
	backup, dump, report, missed := commands[0], commands[1], commands[2], commands[3]
	fleet := func(t *testing.T) (*scene, func(string, ...string) *process) {
		t.Parallel()
		s := newScene(t)
		s.monitor("work/.backup-ping")
		s.stub("./backup.sh")
		s.stub("./report.sh")
		s.write(s.path("bin/pg_dump"), "#!/bin/sh\necho rows\nexit \"${STUB_EXIT:-0}\"\n")
		s.write(s.path("bin/gzip"), "#!/bin/sh\nexec cat\n")
		return s, func(command string, env ...string) *process {
			return s.start([]string{"sh", "-c", command}, append(env, "TZ=UTC")...)
		}
	}
	silent := func(t *testing.T, p *process) {
		t.Helper()
		if mail := p.exits(0); mail != "" {
			t.Errorf("cron would mail %q", mail)
		}
	}

	for _, job := range []struct{ name, command, call string }{
		{"the backup", backup, `^backup.sh db-\d{4}-\d\d-\d\d$`},
		{"the report", report, `^report.sh$`},
	} {
		t.Run("one host runs "+job.name, func(t *testing.T) {
			s, fire := fleet(t)
			first := fire(job.command, holding).untilRan(1)
			silent(t, fire(job.command))
			s.letGo()
			silent(t, first)
			silent(t, fire(job.command))
			if ran := s.ran(); len(ran) != 1 || !regexp.MustCompile(job.call).MatchString(ran[0]) {
				t.Errorf("ran %q, want one %s", ran, job.call)
			}
			s.wantReleased()
		})
	}
	t.Run("a host that skips leaves the dump alone", func(t *testing.T) {
		s, fire := fleet(t)
		silent(t, fire(dump))
		silent(t, fire(dump))
		if got := s.read("work/db.gz"); got != "rows\n" {
			t.Errorf("the dump holds %q", got)
		}
	})
	t.Run("a failure inside the pipeline is the job's", func(t *testing.T) {
		_, fire := fleet(t)
		fire(dump, failing).exits(3)
	})
	t.Run("the check is silent after a success", func(t *testing.T) {
		_, fire := fleet(t)
		silent(t, fire(backup))
		silent(t, fire(missed))
	})
	t.Run("the check mails without one", func(t *testing.T) {
		_, fire := fleet(t)
		find(t, "(?m)^(UNKNOWN)", fire(missed).exits(0))
		silent(t, fire(report))
		fire(backup, failing).exits(3)
		find(t, "(?s)^(CRITICAL).*backup.*failed", fire(missed).exits(0))
	})
	t.Run("a host that skips does not clear the alarm, and can say why it rang", func(t *testing.T) {
		s, fire := fleet(t)
		s.write(s.path("work/backup.sh"), "#!/bin/sh\necho no such table >&2\nexit 3\n")
		fire(backup).exits(3)
		silent(t, fire(backup))
		if got := s.read("pings"); got != "/start\n/3\n" {
			t.Errorf("the monitor got %q", got)
		}
		logs := strings.Replace(find(t, "`(cloudlock logs .*)`", text), "URL", find(t, `--lock (\S+)`, backup), 1)
		find(t, "(no such table)", fire(logs).exits(0))
	})
}

func TestManualWrappedLine(t *testing.T) {
	t.Parallel()
	commands := cronCommands(t, find(t, "(?s)```crontab\n(.*?)```", source(t, "docs/one-job.md")))
	if len(commands) != 1 {
		t.Fatalf("got %d entries, want one", len(commands))
	}
	s := newScene(t)
	s.stub("./backup.sh")
	for range 2 {
		command := strings.TrimPrefix(commands[0], "/usr/local/bin/")
		if mail := s.start([]string{"sh", "-c", command}, "TZ=UTC").exits(0); mail != "" {
			t.Errorf("cron would mail %q", mail)
		}
	}
	s.wantRan("backup.sh")
}
