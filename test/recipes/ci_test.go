//go:build unix

package recipes

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// A pipeline is a CI job's recipe.
type pipeline struct {
	// text has the job's commands and settings.
	text string
	// build runs the job with a build number, and returns the exit status of the step
	// that failed. It passes each step's process to watch, and then does the clean-up.
	build func(s *scene, number int, watch func(*process)) int
	// cancel is sent to a step's processes.
	cancel syscall.Signal
	// rollback, if set, is what the job that deploys an older build adds to the environment.
	rollback []string
}

// lockProbe is the start of each job: it runs only under a lock, and then counts as held.
const lockProbe = `#!/bin/sh
cloudlock list --json file://STORE/ | grep -q '"state": *"held"' || exit 9
CLOUDLOCK_HELD_ID=probed
`

func (p pipeline) test(t *testing.T) {
	var jobs []string
	for _, match := range regexp.MustCompile(`\./(\w+\.sh)`).FindAllStringSubmatch(p.text, -1) {
		jobs = append(jobs, match[1])
	}
	if len(jobs) == 0 {
		t.Fatal("the recipe runs no job")
	}
	// A script of this name runs only after a failure.
	stubs, afterFailure := jobs, 0
	if last := len(jobs) - 1; jobs[last] == "rollback.sh" {
		jobs, afterFailure = jobs[:last], 1
	}
	runner := func(t *testing.T, env ...string) *scene {
		t.Parallel()
		s := newScene(t)
		s.env = append(s.env, env...)
		for _, job := range stubs {
			s.probingStub(job)
		}
		return s
	}
	want := func(s *scene, status, wantStatus, wantJobs int) {
		s.t.Helper()
		if status != wantStatus || len(s.ran()) != wantJobs {
			s.t.Fatalf("the build ended with %d and ran %q, want %d and %d jobs", status, s.ran(), wantStatus, wantJobs)
		}
		s.untilReleased()
	}
	unwatched := func(*process) {}

	t.Run("succeeds, and an older build does not follow", func(t *testing.T) {
		s := runner(t)
		want(s, p.build(s, 8, unwatched), 0, len(jobs))
		if !strings.Contains(p.text, "deploy.sh") {
			s.wantRan("e2e.sh " + find(t, `^e2e.sh (red|green|blue)$`, s.ran()[0]))
			return
		}
		if p.build(s, 7, unwatched) == 0 {
			t.Error("an outdated build succeeded")
		}
		s.wantRan(jobs...)
		if p.rollback != nil {
			s.env = append(s.env, p.rollback...)
			want(s, p.build(s, 7, unwatched), 0, 2*len(jobs))
		}
	})
	t.Run("fails", func(t *testing.T) {
		s := runner(t, failing)
		want(s, p.build(s, 1, unwatched), 3, 1+afterFailure)
	})
	t.Run("is cancelled", func(t *testing.T) {
		s := runner(t, holding)
		want(s, p.build(s, 1, func(step *process) {
			step.until("end or start its job", func() bool { return step.ended() || len(s.ran()) > 0 })
			p.cancelStep(step)
		}), 128+int(p.cancel), 1)
	})
	t.Run("is cancelled while it waits for another", func(t *testing.T) {
		s := runner(t)
		other := " --id-file other.id --lock " + find(t, `((?:gs|s3|azblob)://\S+)`, p.text)
		s.shell("cloudlock acquire --ttl 1h" + other).exits(0)
		if p.build(s, 1, func(step *process) { p.cancelStep(step.untilWaiting()) }) == 0 {
			t.Error("the build succeeded")
		}
		s.shell("cloudlock status" + other).exits(0)
		s.wantRan()
	})
}

func (p pipeline) cancelStep(step *process) {
	if !step.ended() {
		check(step.s.t, syscall.Kill(-step.cmd.Process.Pid, p.cancel))
	}
}

// probingStub is a stub for a job that is under a lock without being under cloudlock run.
func (s *scene) probingStub(name string) {
	s.write(s.path("work", name), strings.Replace(lockProbe, "STORE", s.path("store"), 1)+s.stubBody()+"exit \"${STUB_EXIT:-0}\"\n")
}

// untilReleased allows for --while-pid, which releases after the shell has ended.
func (s *scene) untilReleased() {
	s.t.Helper()
	for limit := time.Now().Add(patience); len(s.held()) > 0 && time.Now().Before(limit); {
		time.Sleep(100 * time.Millisecond)
	}
	s.wantReleased()
}

func testGitLab(t *testing.T, text string) {
	var jobs map[string]struct {
		Variables   map[string]string
		Script      []string
		AfterScript []string `yaml:"after_script"`
	}
	check(t, yaml.Unmarshal([]byte(text), &jobs))
	job := jobs["deploy"]
	entries := func(variables map[string]string) (env []string) {
		for name, value := range variables {
			env = append(env, name+"="+value)
		}
		return env
	}
	env := entries(job.Variables)
	script := strings.Join(job.Script, "\n")
	pipeline{
		text: script + "\n" + strings.Join(env, "\n"), cancel: syscall.SIGTERM, rollback: entries(jobs["rollback"].Variables),
		build: func(s *scene, number int, watch func(*process)) int {
			s.write(s.path("bin/rm"), "#!/bin/sh\nexec "+lookPath(t, "rm")+" \"$@\"\n")
			s.env = slices.Concat(env, s.env, []string{"CI_PIPELINE_IID=" + strconv.Itoa(number)})
			shell := s.shell(script)
			watch(shell)
			status := shell.status()
			s.shell(strings.Join(job.AfterScript, "\n")).exits(0)
			return status
		},
	}.test(t)
}
