//go:build unix

package stores

import (
	"net/http"
	"testing"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func TestAnOSSThatRefusesABackdatedDeleteStillFreesTheLock(t *testing.T) {
	t.Parallel()
	p := testenv.NewBucket(t, testenv.OSS).Proxy(t)
	p.SetRule(testenv.On(testenv.Delete, testenv.Action{Status: http.StatusForbidden, Code: "RequestTimeTooSkewed"}))
	run(t, p.Env()).wantRan(t)
	run(t, p.Env()).wantRan(t)
}

// Azure drops such a dot, so two names would share a main object but not their slots.
func TestAzureRefusesANameWithAPartThatEndsInADot(t *testing.T) {
	t.Parallel()
	p := testenv.NewBucket(t, testenv.Azure).Proxy(t)
	for _, name := range []string{"backup.", "acme inc./backup"} {
		startProgram(t, p.Env(), testenv.Binary(t), "run", "--lock", name, "echo", "ran").finish().wantRefused(t, 69, "ends in a dot")
	}
	if sent := p.Requests(); len(sent) > 0 {
		t.Errorf("%d requests were sent", len(sent))
	}
}

// Azurite has no hierarchical namespace, so its answers to a directory are imitated.
func TestAzureNamesALockThatIsADirectory(t *testing.T) {
	t.Parallel()
	b := testenv.NewBucket(t, testenv.Azure)
	b.PutDirectory(t, "lock")
	run(t, b.Env()).wantRefused(t, 69, "directory", "choose another lock name")
	startProgram(t, b.Env(), testenv.Binary(t), "destroy", "--force", "--lock", "lock").finish().wantRefused(t, 69, "directory")

	for _, code := range []string{"DirectoryIsNotEmpty", "PathConflict"} {
		p := testenv.NewBucket(t, testenv.Azure).Proxy(t)
		p.SetRule(testenv.On(testenv.Create, testenv.Action{Status: http.StatusConflict, Code: code}))
		run(t, p.Env()).wantRefused(t, 69, "hierarchical namespace", "choose another lock name")
	}
}
