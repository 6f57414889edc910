//go:build unix

package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openDir(t *testing.T, dir string) lockfile.Store {
	t.Helper()
	s, err := Open(t.Context(), Config{Dir: dir})
	must(t, err)
	return s
}

func create(t *testing.T, s lockfile.Store, key string) lockfile.Version {
	t.Helper()
	receipt, err := s.(lockfile.VolatileCreator).CreateVolatile(t.Context(), key, []byte("body"))
	must(t, err)
	return receipt.Version
}

func wantFault(t *testing.T, what string, err error, want lockfile.Fault) {
	t.Helper()
	if err == nil || lockfile.FaultOf(err) != want {
		t.Errorf("%s: got %v (fault %d), want fault %d", what, err, lockfile.FaultOf(err), want)
	}
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("%s holds %v (%v)", dir, entries, err)
	}
}

func TestNoNameLeavesTheDirectory(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	must(t, os.Symlink(outside, filepath.Join(dir, "link")))
	must(t, os.Mkdir(filepath.Join(dir, "trap"), 0o777))
	must(t, os.Symlink(outside, filepath.Join(dir, "trap", sidecars)))
	s := openDir(t, dir)
	for _, key := range []string{
		"", ".", "../" + filepath.Base(outside) + "/lock", outside + "/lock", "a//b", "link/lock", "trap/lock",
		".cloudlock/a.lock", "a/.CloudLock/b", "nul\x00",
	} {
		_, err := s.Create(t.Context(), key, []byte("body"))
		wantFault(t, "create of "+key, err, lockfile.Unusable)
	}
	wantEmpty(t, outside)
}

func TestWhatIsNotAPlainFileIsOpaque(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "directory"), 0o777))
	must(t, syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o666))
	must(t, os.Symlink("nowhere", filepath.Join(dir, "link")))
	s := openDir(t, dir)
	for _, key := range []string{"directory", "fifo", "link"} {
		if object, err := s.Get(t.Context(), key); err != nil || !object.Opaque || object.Version == "" {
			t.Errorf("%s: got %+v, %v", key, object, err)
		}
		_, err := s.Create(t.Context(), key, []byte("body"))
		wantFault(t, "create over a "+key, err, lockfile.Conflict)
	}
	_, err := openDir(t, filepath.Join(dir, "fifo")).Get(t.Context(), "lock")
	wantFault(t, "a FIFO as the directory", err, lockfile.NoBucket)
	_, err = s.Create(t.Context(), "fifo/lock", []byte("body"))
	wantFault(t, "a FIFO as a parent", err, lockfile.Unusable)
}

func TestTheSameBytesNeverHaveTheSameVersion(t *testing.T) {
	s := openDir(t, t.TempDir())
	seen := map[lockfile.Version]bool{}
	for range 200 {
		version := create(t, s, "lock")
		if seen[version] {
			t.Fatalf("the version %s came twice", version)
		}
		seen[version] = true
		must(t, s.Delete(t.Context(), "lock", version, time.Time{}))
	}
}

func TestNestedStoresWaitForOneSidecarUntilTheirDeadline(t *testing.T) {
	dir := t.TempDir()
	outer, inner := openDir(t, dir), openDir(t, filepath.Join(dir, "team"))
	version := create(t, outer, "team/lock")
	turn := flock.New(filepath.Join(dir, "team", sidecars, "lock.lock"))
	must(t, turn.Lock())
	for key, s := range map[string]lockfile.Store{"team/lock": outer, "lock": inner} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		wantFault(t, "delete of "+key, s.Delete(ctx, key, version, time.Time{}), lockfile.Unreachable)
		cancel()
	}
	must(t, turn.Close())
	must(t, inner.Delete(t.Context(), "lock", version, time.Time{}))
}

func TestACreateTornByAPowerCutDoesNotBlockTheLock(t *testing.T) {
	dir := t.TempDir()
	s := openDir(t, dir)
	create(t, s, "lock")
	must(t, os.Truncate(filepath.Join(dir, "lock"), 0))
	_, err := s.Get(t.Context(), "lock")
	wantFault(t, "read", err, lockfile.NotFound)
	create(t, s, "lock")

	// Somebody's own empty file is another matter.
	must(t, os.Remove(filepath.Join(dir, "lock")))
	must(t, os.WriteFile(filepath.Join(dir, "lock"), nil, 0o666))
	_, err = s.Create(t.Context(), "lock", []byte("body"))
	wantFault(t, "create", err, lockfile.Conflict)
}

// Only an unsynced create stays linked to its draft.
func TestOnlyALockWithNothingToRememberIsCreatedWithoutASync(t *testing.T) {
	dir := t.TempDir()
	for name, keep := range map[string]bool{"kept": true, "plain": false} {
		lock, err := lockfile.New(openDir(t, dir), name)
		must(t, err)
		must(t, lock.Run(t.Context(), lockfile.RunOptions{Options: lockfile.Options{Keep: keep}}, func(context.Context, *lockfile.Lease) error {
			if _, err := os.Stat(filepath.Join(dir, sidecars, name+".new")); (err == nil) == keep {
				t.Errorf("the draft of the %s lock: %v", name, err)
			}
			return nil
		}))
	}
}

func TestTheDefaultDirectoryIsMadeByTheFirstCreate(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", "")
	s := openDir(t, "")
	if got, want := s.Traits().URL, "file://"+home+"/.local/state/cloudlock"; got != want {
		t.Errorf("the URL is %s, want %s", got, want)
	}
	object, err := s.Get(t.Context(), "lock")
	if wantFault(t, "read", err, lockfile.NotFound); object.Date.IsZero() {
		t.Error("the read gives no Date")
	}
	for entry, err := range s.List(t.Context(), "") {
		t.Errorf("listed %v, %v", entry, err)
	}
	_, err = s.Replace(t.Context(), "lock", nil, "1")
	wantFault(t, "replace", err, lockfile.Conflict)
	wantEmpty(t, home)

	create(t, s, "lock")
	if body, err := os.ReadFile(home + "/.local/state/cloudlock/lock"); string(body) != "body" {
		t.Errorf("the file holds %q (%v)", body, err)
	}

	t.Setenv("HOME", "")
	if _, err := Open(t.Context(), Config{}); err == nil {
		t.Error("a directory was guessed without a home")
	}
}

func TestTooManyOpenFilesIsNamedAndMayPass(t *testing.T) {
	s := openDir(t, t.TempDir())
	create(t, s, "first") // so that the runtime has opened its own
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	_, err := s.Create(t.Context(), "lock", []byte("body"))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	wantFault(t, "create", err, lockfile.Unreachable)
	if failure, ok := errors.AsType[*lockfile.StoreError](err); !ok || !strings.Contains(failure.Hint, "ulimit -n") {
		t.Errorf("got %#v, want a hint about the limit", err)
	}
}

func TestSideObjectsStandBesideTheirLock(t *testing.T) {
	s := openDir(t, t.TempDir())
	// A slot's name may end as the store's own files do.
	keys := []string{"a", "a.cloudlock-output-last", "a.cloudlock-queue", "a.cloudlock-slot-..", "a.cloudlock-slot-b", "a.cloudlock-slot-b.lock", "a.cloudlock-slot-b.new"}
	versions := map[string]lockfile.Version{}
	for _, key := range keys {
		versions[key] = create(t, s, key)
	}
	var listed []string
	for entry, err := range s.List(t.Context(), "a") {
		must(t, err)
		listed = append(listed, entry.Key)
	}
	if !slices.Equal(listed, keys) {
		t.Errorf("listed %q, want %q", listed, keys)
	}
	for _, key := range keys {
		must(t, s.Delete(t.Context(), key, versions[key], time.Time{}))
	}
}
