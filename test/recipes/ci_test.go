//go:build unix

package recipes

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// A pipeline is a CI job, reduced to its cloudlock commands.
type pipeline struct {
	env []string
	// steps run until one fails, and then the clean-up steps run.
	steps, cleanUp []string
	// cancel is sent to a step's first process.
	cancel syscall.Signal
}

func (p *pipeline) addEnv(variables map[string]string) {
	for name, value := range variables {
		p.env = append(p.env, name+"="+value)
	}
}

func testGitHub(t *testing.T, text string) {
	var workflow struct {
		Jobs map[string]struct {
			Env   map[string]string
			Steps []struct{ If, Run string }
		}
	}
	check(t, yaml.Unmarshal([]byte(text), &workflow))
	job := workflow.Jobs["deploy"]
	p := pipeline{cancel: syscall.SIGINT, env: []string{"RUNNER_TEMP=."}}
	p.addEnv(job.Env)
	for _, step := range job.Steps {
		switch {
		case !invocation.MatchString(step.Run):
		case step.If == "always()":
			p.cleanUp = append(p.cleanUp, step.Run)
		default:
			p.steps = append(p.steps, step.Run)
		}
	}
	p.test(t)
}

func testGitLab(t *testing.T, text string) {
	var jobs map[string]struct {
		Variables   map[string]string
		Script      []string
		AfterScript []string `yaml:"after_script"`
	}
	check(t, yaml.Unmarshal([]byte(text), &jobs))
	job := jobs["deploy"]
	// The runner has one shell for the script, and sends TERM to every process.
	p := pipeline{cancel: syscall.SIGTERM, cleanUp: job.AfterScript}
	p.addEnv(job.Variables)
	for i, line := range job.Script {
		command, replacesShell := strings.CutPrefix(line, "exec ")
		if replacesShell && i < len(job.Script)-1 {
			t.Errorf("nothing would run after %q", line)
		}
		p.steps = append(p.steps, "exec "+command)
	}
	p.test(t)
}

func (p *pipeline) test(t *testing.T) {
	script := strings.Join(p.steps, "\n")
	requireTimeToRelease(t, script+"\n"+strings.Join(p.env, "\n"), 10*time.Second)
	var jobs []string
	for _, match := range regexp.MustCompile(`-- \./(\S+)`).FindAllStringSubmatch(script, -1) {
		jobs = append(jobs, match[1])
	}
	if len(jobs) == 0 {
		t.Fatal("the recipe runs no job")
	}
	runner := func(t *testing.T) *scene {
		t.Parallel()
		s := newScene(t)
		s.env = append(s.env, p.env...)
		for _, job := range jobs {
			s.stub("./" + job)
		}
		return s
	}
	finish := func(s *scene, ran ...string) {
		s.t.Helper()
		for _, step := range p.cleanUp {
			s.shell(step).exits(0)
		}
		s.wantRan(ran...)
		s.wantReleased()
	}
	// firstJob runs the steps that lead up to the first job, and starts that one.
	firstJob := func(s *scene, env string) *process {
		steps := p.steps
		for ; !strings.Contains(steps[0], jobs[0]); steps = steps[1:] {
			s.shell(steps[0]).exits(0)
		}
		return s.shell(steps[0], env)
	}

	t.Run("succeeds", func(t *testing.T) {
		s := runner(t)
		for _, step := range p.steps {
			s.shell(step).exits(0)
			if len(p.cleanUp) > 0 && len(s.held()) != 1 {
				t.Errorf("the lock is not held after %q", step)
			}
		}
		finish(s, jobs...)
	})
	t.Run("fails", func(t *testing.T) {
		s := runner(t)
		firstJob(s, failing).exits(3)
		finish(s, jobs[0])
	})
	t.Run("is cancelled", func(t *testing.T) {
		s := runner(t)
		firstJob(s, holding).untilRan(1).signal(p.cancel).exits(128 + int(p.cancel))
		finish(s, jobs[0])
	})
	t.Run("is cancelled while it waits for another", func(t *testing.T) {
		s := runner(t)
		lock := " --lock " + find(t, `(\w+://\S+)`, script+" "+strings.Join(p.env, " "))
		s.shell("cloudlock acquire --id-file other.id" + lock).exits(0)
		s.shell(p.steps[0]).untilWaiting().signal(p.cancel).exits(128 + int(p.cancel))
		for _, step := range p.cleanUp {
			s.shell(step).exits(0)
		}
		s.shell("cloudlock status --id-file other.id" + lock).exits(0)
		s.wantRan()
	})
}
