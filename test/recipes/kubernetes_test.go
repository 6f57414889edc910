//go:build unix

package recipes

import (
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

type podSpec struct {
	ServiceAccountName string      `yaml:"serviceAccountName"`
	GracePeriod        int         `yaml:"terminationGracePeriodSeconds"`
	InitContainers     []container `yaml:"initContainers"`
	Containers         []container
}

type container struct {
	Image   string
	Command []string
	Mounts  []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// decodeWorkload reads a service account, and then the workload into spec, of
// which pod is a part.
func decodeWorkload(t *testing.T, text string, spec any, pod *podSpec) {
	t.Helper()
	var account struct{ Metadata struct{ Name string } }
	var workload struct{ Spec yaml.Node }
	documents := yaml.NewDecoder(strings.NewReader(text))
	check(t, documents.Decode(&account))
	check(t, documents.Decode(&workload))
	check(t, workload.Spec.Decode(spec))
	if pod.ServiceAccountName != account.Metadata.Name {
		t.Errorf("the pod runs as %q, not as %q", pod.ServiceAccountName, account.Metadata.Name)
	}
}

func testCronJob(t *testing.T, text string) {
	var spec struct {
		Schedule         string
		TimeZone         string `yaml:"timeZone"`
		StartingDeadline int    `yaml:"startingDeadlineSeconds"`
		Job              struct {
			Spec struct {
				ActiveDeadline int `yaml:"activeDeadlineSeconds"`
				Template       struct{ Spec podSpec }
			}
		} `yaml:"jobTemplate"`
	}
	pod := &spec.Job.Spec.Template.Spec
	decodeWorkload(t, text, &spec, pod)
	command := pod.Containers[0].Command

	if want := "--schedule=CRON_TZ=" + spec.TimeZone + " " + spec.Schedule; !slices.Contains(command, want) {
		t.Errorf("the command lacks %q", want)
	}
	starting, active := spec.StartingDeadline, spec.Job.Spec.ActiveDeadline
	if starting == 0 || active == 0 || starting+active >= 24*60*60 {
		t.Errorf("with deadlines of %d s and %d s, a retry can start in the next period", starting, active)
	}
	if line := strings.Join(command, " "); duration(t, "wait", line) <= duration(t, "timeout", line)+time.Minute {
		t.Error("the wait does not outlast a run elsewhere and its lease")
	}
	testPod(t, *pod, pod.Containers[0])
}

func testMigration(t *testing.T, text string) {
	var spec struct{ Template struct{ Spec podSpec } }
	pod := &spec.Template.Spec
	decodeWorkload(t, text, &spec, pod)
	migrate := pod.InitContainers[1]
	if _, tag, _ := strings.Cut(pod.Containers[0].Image, ":"); !slices.Contains(migrate.Command, "--once="+tag) {
		t.Errorf("the key is not the image's tag, %s", tag)
	}
	testPod(t, *pod, migrate)
}

// argv returns the container's command, with its paths in the scene: a mount's in
// the volume, and the others in the container's own image.
func (c container) argv(s *scene) (argv []string) {
	for _, word := range c.Command {
		if path.IsAbs(word) {
			place := "/images/" + strings.ReplaceAll(c.Image, ":", "-") + word
			for _, mount := range c.Mounts {
				if rest, ok := strings.CutPrefix(word, mount.Path+"/"); ok {
					place = "/volumes/" + mount.Name + "/" + rest
				}
			}
			word = s.confine(place)
		}
		argv = append(argv, midPeriod(word))
	}
	return argv
}

// testPod checks that the locked container exits 0 only once the job has succeeded.
func testPod(t *testing.T, pod podSpec, locked container) {
	line := strings.Join(locked.Command, " ")
	requireTimeToRelease(t, line, time.Duration(pod.GracePeriod)*time.Second)
	job := path.Base(locked.Command[len(locked.Command)-1])
	inject := pod.InitContainers[0]
	if !strings.Contains(source(t, ".goreleaser.yaml"), "name_template: "+inject.Image+"\n") {
		t.Errorf("a release does not publish %s", inject.Image)
	}
	cluster := func(t *testing.T) (*scene, []string) {
		t.Parallel()
		s := newScene(t)
		image := container{Image: inject.Image, Command: []string{find(t, `COPY cloudlock (\S+)`, source(t, "Dockerfile"))}}
		s.install(image.argv(s)[0])
		s.start(inject.argv(s)).exits(0)
		argv := locked.argv(s)
		s.stub(argv[len(argv)-1])
		return s, argv
	}

	t.Run("is retried until it has succeeded", func(t *testing.T) {
		s, argv := cluster(t)
		s.start(argv, failing).exits(3)
		s.start(argv, failing).exits(3)
		s.start(argv).exits(0)
		s.start(argv).exits(0)
		s.wantRan(job, job, job)
		s.wantReleased()
	})
	t.Run("waits for a success elsewhere", func(t *testing.T) {
		s, argv := cluster(t)
		first := s.start(argv, holding).untilRan(1)
		second := s.start(argv).untilWaiting()
		s.letGo()
		first.exits(0)
		second.exits(0)
		s.wantRan(job)
		s.wantReleased()
	})
	t.Run("takes over from an evicted pod", func(t *testing.T) {
		s, argv := cluster(t)
		first := s.start(argv, holding).untilRan(1)
		second := s.start(argv).untilWaiting()
		first.signal(syscall.SIGTERM).exits(143)
		second.exits(0)
		s.wantRan(job, job)
		s.wantReleased()
	})
	t.Run("does not succeed inside a dead pod's lease", func(t *testing.T) {
		s, argv := cluster(t)
		s.start(argv, holding).untilRan(1).signal(syscall.SIGKILL).exits(137)
		retry := s.start(argv).untilWaiting()
		// This stands in for the minute that the lease has left.
		object := s.path("store", find(t, `--lock=\w+://(\S+)`, line))
		check(t, os.Chtimes(object, time.Time{}, time.Now().Add(-2*time.Minute)))
		retry.exits(0)
		s.wantRan(job, job)
		s.wantReleased()
	})
}
