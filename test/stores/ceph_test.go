//go:build unix

package stores

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func TestConformanceOnCeph(t *testing.T) {
	t.Parallel()
	storetest.Run(t, testenv.NewBucket(t, testenv.Ceph).Store(t), storetest.Quirks{})
}

// Waiters that arrive together race to write the queue, and a warning would show that
// one had lost its place.
func TestContentionOnCeph(t *testing.T) {
	t.Parallel()
	const callers = 10
	journal := filepath.Join(t.TempDir(), "journal")
	env := append(testenv.NewBucket(t, testenv.Ceph).Env(), "JOURNAL="+journal)
	var waiters []*process
	for range callers {
		waiters = append(waiters, startProgram(t, env, testenv.Binary(t), "run", "--lock", "lock", "--wait", "forever",
			"sh", "-c", `echo in >>"$JOURNAL"; sleep 0.05; echo out >>"$JOURNAL"`))
	}
	for _, w := range waiters {
		if o := w.finish(); o.code != 0 || strings.Contains(o.stderr, "UnknownError") {
			t.Errorf("a waiter ended with %+v", o)
		}
	}
	if got, err := os.ReadFile(journal); string(got) != strings.Repeat("in\nout\n", callers) {
		t.Errorf("want %d jobs, one at a time; got %q, %v", callers, got, err)
	}
}

func TestVersioningOnCephIsNamed(t *testing.T) {
	t.Parallel()
	b := testenv.NewBucket(t, testenv.Ceph)
	run(t, b.Env()).wantRan(t)
	b.SetVersioning(t, "Enabled")
	run(t, b.Env()).wantRefused(t, 69, "versioning")
	run(t, append(b.Env(), "CLOUDLOCK_NAMESPACE=unused")).wantRefused(t, 69, "versioning")
}

// Ceph gives the same answer to a request that lost a race and to one that failed.
func TestCephsUnknownErrorIsAConflictOnlyIfARivalHasWritten(t *testing.T) {
	t.Parallel()
	unknownError := testenv.Action{Status: http.StatusInternalServerError, Code: "UnknownError"}
	b := testenv.NewBucket(t, testenv.S3)
	p := b.Proxy(t)
	store := p.Store(t)
	first, createErr := store.Create(t.Context(), "lock", []byte("first"))
	second, replaceErr := store.Replace(t.Context(), "lock", []byte("second"), first.Version)
	if err := errors.Join(createErr, replaceErr); err != nil {
		t.Fatal(err)
	}

	p.SetRule(testenv.On(testenv.Replace, unknownError))
	for name, c := range map[string]struct {
		body    string
		version lockfile.Version
		want    lockfile.Fault
	}{
		"a rival has written":  {"third", first.Version, lockfile.Conflict},
		"nobody has written":   {"third", second.Version, lockfile.Unknown},
		"the write has landed": {"second", first.Version, lockfile.Unknown},
	} {
		if _, err := store.Replace(t.Context(), "lock", []byte(c.body), c.version); err == nil || lockfile.FaultOf(err) != c.want {
			t.Errorf("%s: got %v, want fault %d", name, err, c.want)
		}
	}

	p.SetRule(testenv.Once(testenv.Read, "lock", unknownError))
	if object, err := store.Get(t.Context(), "lock"); err != nil || object.Version != second.Version {
		t.Errorf("a read that lost a race gave %+v, %v", object, err)
	}
	p.SetRule(testenv.Always(unknownError))
	if _, err := store.Get(t.Context(), "lock"); err == nil || lockfile.FaultOf(err) != lockfile.Unknown {
		t.Errorf("a read that keeps failing gave %v", err)
	}
}
