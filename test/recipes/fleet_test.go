//go:build unix

package recipes

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

var fiveFields = regexp.MustCompile(`(?m)^[\d*]\S*( \S+){4} `)

// everySecond makes each job of a crontab due during a test.
func everySecond(crontab string) string {
	return fiveFields.ReplaceAllString(strings.ReplaceAll(crontab, "--retries", "--retry-delay 0 --retries"), "@every 1s ")
}

// untilEachRan returns once each of the programs has run under a lock.
func (p *process) untilEachRan(programs ...string) *process {
	p.s.t.Helper()
	return p.until("run every job", func() bool {
		return !slices.ContainsFunc(programs, func(name string) bool { return !strings.Contains(p.s.read("ran"), name) })
	})
}

// fleetScene has a configured store, and the programs that examples/cron/fleet calls.
func fleetScene(t *testing.T) *scene {
	s := newScene(t)
	s.env = append(s.env, "CLOUDLOCK_CONFIG="+configFile)
	for _, program := range []string{"pg_dump", "gzip", "sendmail", "./report.sh", "./sync.sh", "./backup.sh"} {
		s.stub(program)
	}
	return s
}

func testFleetCrontab(t *testing.T, text string) {
	s := fleetScene(t)
	s.write(s.path("work/fleet"), text)
	s.shell(find(t, "`(cloudlock cron .*)`", text) + " --run dump").exits(0)
	find(t, "(pg_dump app)", s.read("ran"))
}

func testCronService(t *testing.T, text string) {
	setting := func(name string) string { return find(t, `(?m)^`+name+`=(.*)$`, text) }
	if mode := setting("KillMode"); mode != "mixed" {
		t.Errorf("KillMode is %s, but only cloudlock should get the TERM", mode)
	}
	find(t, `(src: examples/systemd/cloudlock-cron.service)`, source(t, ".goreleaser.yaml"))

	s := fleetScene(t)
	argv := strings.Fields(s.confine(strings.Replace(setting("ExecStart"), "$OPTIONS", "", 1)))
	s.write(argv[len(argv)-1], everySecond(source(t, "examples/cron/fleet")))
	s.start(argv).untilEachRan("pg_dump", "report.sh", "sync.sh").signal(syscall.SIGTERM).exits(0)
	s.wantReleased()
}

func testCronDeployment(t *testing.T, text string) {
	var spec struct{ Template struct{ Spec podSpec } }
	pod := &spec.Template.Spec
	decodeWorkload(t, text, &spec, pod)
	var configMap struct{ Data struct{ Jobs string } }
	check(t, yaml.Unmarshal([]byte(text[strings.LastIndex(text, "---"):]), &configMap))
	inject, cron := pod.InitContainers[0], pod.Containers[0]
	if duration(t, "timeout", strings.Join(cron.Command, " ")) >= time.Duration(pod.GracePeriod)*time.Second {
		t.Error("a job can outlast the pod's grace period")
	}

	s := fleetScene(t)
	image := container{Image: inject.Image, Command: []string{find(t, `COPY cloudlock (\S+)`, source(t, "Dockerfile"))}}
	s.install(image.argv(s)[0])
	s.start(inject.argv(s)).exits(0)
	argv := cron.argv(s)
	s.write(argv[len(argv)-1], everySecond(configMap.Data.Jobs))
	s.start(argv).untilEachRan("backup.sh db-2", "sync.sh").signal(syscall.SIGTERM).exits(0)
	s.wantReleased()
}

// The last of the README's lines does not end, so TestManual cannot type them.
func TestReadmeCron(t *testing.T) {
	t.Parallel()
	lines := strings.Split(find(t, "(?s)## One crontab for a fleet.*?```sh\n(.*?)\n```", source(t, "README.md")), "\n")
	lines[len(lines)-1] = "exec " + lines[len(lines)-1]
	p := newScene(t).shell(strings.Replace(strings.Join(lines, "\n"), "@every 10s", "@every 1s", 1))
	p.until("run its job", func() bool { return strings.Contains(p.output(), "succeeded") }).signal(syscall.SIGINT).exits(0)
}

func TestManualCrontabs(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	for _, block := range regexp.MustCompile("(?s)```crontab\n(.*?)```").FindAllStringSubmatch(source(t, "docs/cron.md")+source(t, "docs/crontab.md"), -1) {
		s.write(s.path("work/jobs"), block[1])
		find(t, "(NEXT RUN)", s.shell("cloudlock cron --list jobs").exits(0))
	}
}
