//go:build unix

package recipes

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

type workflowJob struct {
	Steps []struct {
		Uses, Run, If string
		With, Env     map[string]string
	}
}

// testGitHub runs a workflow's own steps and the action's, and leaves out other actions.
// Package action tests the action itself, under act.
func testGitHub(t *testing.T, text string) {
	node, err := exec.LookPath("node")
	if err != nil {
		testenv.Missing(t, err)
	}
	var workflow struct{ Jobs map[string]workflowJob }
	check(t, yaml.Unmarshal([]byte(text), &workflow))
	for _, job := range workflow.Jobs {
		pipeline{
			text: text, cancel: syscall.SIGINT,
			build: func(s *scene, number int, watch func(*process)) int { return job.build(s, node, number, watch) },
		}.test(t)
	}
}

func (j workflowJob) build(s *scene, node string, number int, watch func(*process)) int {
	var action struct{ Inputs map[string]struct{} }
	check(s.t, yaml.Unmarshal([]byte(source(s.t, "action.yml")), &action))
	scripts, err := filepath.Abs("../../action")
	check(s.t, err)
	env := []string{"RUNNER_TEMP=" + s.root}
	for _, file := range []string{"GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_ENV", "GITHUB_PATH"} {
		s.write(s.path(file), "")
		env = append(env, file+"="+s.path(file))
	}

	status := 0
	for _, step := range j.Steps {
		if !s.runs(step.If, status) || step.Env["CLOUDLOCK_UNGUARDED"] != "" {
			continue
		}
		values := []string{"${{ github.run_number }}", strconv.Itoa(number)}
		for _, output := range s.stored("GITHUB_OUTPUT", "") {
			name, value, _ := strings.Cut(output, "=")
			values = append(values, "${{ steps.lock.outputs."+name+" }}", value)
		}
		expand := strings.NewReplacer(values...).Replace
		stepEnv := append(s.stored("GITHUB_ENV", ""), env...)
		for name, value := range step.Env {
			stepEnv = append(stepEnv, name+"="+expand(value))
		}

		var argv []string
		switch {
		case step.Uses == "cloudlock-cli/cloudlock@v1":
			for name, value := range step.With {
				if _, ok := action.Inputs[name]; !ok {
					s.t.Errorf("the action has no input %q", name)
				}
				stepEnv = append(stepEnv, "INPUT_"+strings.ToUpper(name)+"="+expand(value))
			}
			argv = []string{node, scripts + "/main.js"}
			defer func() { s.start([]string{node, scripts + "/post.js"}, s.stored("GITHUB_STATE", "STATE_")...).exits(0) }()
		case step.Run == "":
			continue
		default:
			argv = []string{"bash", "-e", "-c", step.Run}
		}
		process := s.start(argv, stepEnv...)
		watch(process)
		status = cmp.Or(status, process.status())
	}
	return status
}

// runs evaluates the conditions that the recipes have, after steps that ended with a status.
func (s *scene) runs(condition string, status int) bool {
	failed := status != 0 && status != 128+int(syscall.SIGINT)
	switch condition {
	case "":
		return status == 0
	case "failure()":
		return failed
	case "failure() && steps.lock.outputs.acquired == 'true'":
		return failed && slices.Contains(s.stored("GITHUB_OUTPUT", ""), "acquired=true")
	default:
		s.t.Fatal("unknown condition:", condition)
		return false
	}
}

var storedValue = regexp.MustCompile(`(?s)(\w+)<<[\w-]{36}\n(.*?)\n[\w-]{36}\n`)

// stored returns what the action has written to one of the runner's files, as variables.
func (s *scene) stored(file, prefix string) (env []string) {
	for _, match := range storedValue.FindAllStringSubmatch(s.read(file), -1) {
		env = append(env, prefix+match[1]+"="+match[2])
	}
	return env
}
