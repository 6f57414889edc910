package flags

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
)

// parseRun turns the words after "cloudlock run" into a Spec, on the local store.
func parseRun(t *testing.T, text string) (job.Spec, error) {
	t.Helper()
	t.Setenv("CLOUDLOCK_VENDOR", "local")
	t.Setenv("CLOUDLOCK_CONFIG", os.DevNull)
	typed := strings.Fields("run " + text)
	c, p := &cobra.Command{Use: "run"}, NewParser(typed)
	c.Flags().SetInterspersed(false)
	p.Add(c.Flags(), slices.Concat(OfRun, Global)...)
	if err := c.ParseFlags(typed[1:]); err != nil {
		return job.Spec{}, p.Explain(c, err)
	}
	line, err := p.Accept(c)
	if err != nil {
		return job.Spec{}, err
	}
	return Run(app.New(), line)
}

func TestFlagsBelongToTheLockBeforeThem(t *testing.T) {
	spec, err := parseRun(t, "--once v7 -l db --wait 1m -l dumps --slots 4 --again --label a=1 --label b=2 -- ./dump.sh secret")
	if err != nil || len(spec.Locks) != 2 {
		t.Fatal(spec.Locks, err)
	}
	db, dumps := spec.Locks[0], spec.Locks[1]
	if o := db.Options; db.Target.Name != "db" || o.Once != "v7" || !o.Again || o.Slots != 0 {
		t.Errorf("the first lock is %+v", db)
	}
	if o := dumps.Options; dumps.Target.Name != "dumps" || o.Once != "" || o.Again || o.Slots != 4 {
		t.Errorf("the second lock is %+v", dumps)
	}
	for _, lock := range spec.Locks {
		if o := lock.Options; o.Wait != time.Minute || len(o.Labels) != 2 || o.Command != "dump.sh" {
			t.Errorf("%s lacks what is for all locks: %+v", lock.Target.Name, o)
		}
	}
}

func TestLastingZeroBusyCodeIsOnlyForCronJobs(t *testing.T) {
	t.Setenv("CLOUDLOCK_BUSY_EXIT_CODE", "0")
	for text, want := range map[string]int{"": 0, "--every 1h": 0, "--once v7": 75, "--sequence 3": 75, "--once v7 -E 0": 0} {
		if spec, err := parseRun(t, "-l job "+text+" -- true"); err != nil || spec.BusyExitCode != want {
			t.Errorf("%q: got %d, %v; want %d", text, spec.BusyExitCode, err, want)
		}
	}
}

func TestBadLinesOfRun(t *testing.T) {
	for text, want := range map[string]string{
		"-l a":                                                         "no command is given",
		"-l a -c true more":                                            "-c takes one string",
		"-l a --once -- true":                                          "--once has no value",
		"-l a --keep true ./job.sh":                                    "--keep takes no value",
		"-l a --slots 2 --slots 3 -- true":                             "--slots is given twice",
		"-l a --slots 2 --shared -- true":                              "--slots contradicts --shared",
		"-l a --every 1h --once k -- true":                             "--every contradicts --once",
		"-l a --capture --id x -- true":                                "--capture contradicts --id",
		"-l a -n --wait 1m -- true":                                    "-n contradicts --wait",
		"-l a --catch-up 1h -- true":                                   "--catch-up needs a schedule",
		"-l a --once k --retries 2 -- true":                            "--once has none",
		"-l a --every 1h --catch-up 0 -- true":                         "not a positive duration",
		"-l a --every 1h --retries x -- true":                          "not a number",
		"-l a --every 1h --retry-delay 5m -- true":                     "--retry-delay needs --retries",
		"-l a --every 1h --retries 1 --retry-delay x -- true":          "not a duration",
		"-l a --every 1m --retries 2 -- true":                          "no retry could be made",
		"-l a --schedule @hourly --retries 2 --retry-delay 2h -- true": "no retry could be made",
		"-l a --every 1h --retries 1 --retry-failed=false -- true":     "contradicts --retries",
		"-l a --every 1h --catch-up 1m -n -- true":                     "--no-wait contradicts --catch-up",
		"-l a --every 1h -l b --once k --retries 1 -- true":            "is for one schedule",
		"-l a --schedule @reboot -- true":                              "with no schedule",
		"./job.sh --lock a":                                            "--lock comes after the command",
	} {
		if _, err := parseRun(t, text); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %q", text, err, want)
		}
	}
}
