//go:build unix

package recipes

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// shimFlag makes the test binary stand in front of cloudlock. The arguments that
// follow are the real binary, the scene's directory, and cloudlock's own.
const shimFlag = "-as-cloudlock"

func runShim(binary, root string, args []string) {
	args, env := localize(root, args, os.Environ())
	fmt.Fprintln(os.Stderr, "shim:", syscall.Exec(binary, append([]string{"cloudlock"}, args...), env))
	os.Exit(1)
}

var lockURL = regexp.MustCompile(`^(--lock=|-l|CLOUDLOCK_LOCK=|)(?:gs|s3|azblob|oss|file):///?([^/]+)(.*)$`)

// localize points a call at the store under root. It works on what the shell has
// expanded, so no quoting or variable gets past it.
//
// A store is named by a flag, a variable, a URL or the properties file. The file
// is always the scene's. If anything else might name one, --vendor=local is added:
// it beats the variable, and cloudlock refuses a cloud URL that contradicts it.
func localize(root string, args, env []string) (newArgs, newEnv []string) {
	store := filepath.Join(root, "store")
	bucket := func(name string) string {
		dir := filepath.Join(store, name)
		_ = os.MkdirAll(dir, 0o755) // cloudlock reports a missing one
		return dir
	}
	named := false
	rewrite := func(word string) string {
		named = named || strings.Contains(word, ":/")
		url := lockURL.FindStringSubmatch(word)
		if url == nil || strings.Contains(word, "file://"+store) {
			return word
		}
		bucket(filepath.Dir(url[2] + url[3]))
		return url[1] + "file://" + bucket(url[2]) + url[3]
	}
	setting := func(name, value string) string {
		switch name {
		case "--vendor", "CLOUDLOCK_VENDOR":
			named = true
			return "local"
		case "--bucket", "CLOUDLOCK_BUCKET":
			return bucket(value)
		case "--config", "CLOUDLOCK_CONFIG":
			return filepath.Join(root, configFile)
		}
		return value
	}

	for i, arg := range args {
		if name, value, ok := strings.Cut(arg, "="); ok {
			arg = name + "=" + setting(name, value)
		}
		if i > 0 {
			arg = setting(args[i-1], arg)
		}
		newArgs = append(newArgs, rewrite(arg))
	}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "CLOUDLOCK_") && name != "CLOUDLOCK_HELD_LOCK" {
			entry = rewrite(name + "=" + setting(name, value))
		}
		newEnv = append(newEnv, entry)
	}
	if !slices.ContainsFunc(newEnv, func(entry string) bool { return strings.HasPrefix(entry, "CLOUDLOCK_CONFIG=") }) {
		newEnv = append(newEnv, "CLOUDLOCK_CONFIG="+filepath.Join(root, emptyConfigFile))
	}
	if named {
		newArgs = slices.Insert(newArgs, 0, "--vendor=local")
	}
	return newArgs, newEnv
}

func TestEveryWayToNameAStoreEndsInTheScene(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"cloudlock run --lock gs://b/k",
		"cloudlock run --lock=s3://b/k",
		"cloudlock run -lazblob://b/k",
		"cloudlock run -l file:///b/k",
		"CLOUDLOCK_LOCK=oss://b/k cloudlock run",
		"cloudlock run --vendor GCP --bucket b --lock k",
		"CLOUDLOCK_VENDOR=aws CLOUDLOCK_BUCKET=b cloudlock run --lock k",
		"cloudlock run --config elsewhere.properties --bucket=b --lock k",
	} {
		s := newScene(t)
		s.shell(line + ` -c 'echo "$CLOUDLOCK_HELD_LOCK" > held'`).exits(0)
		if got, want := s.read("work/held"), "file://"+s.path("store/b/k")+"\n"; got != want {
			t.Errorf("%s held %q, want %q", line, got, want)
		}
	}
}

func TestAURLThatIsNotRewrittenIsRefused(t *testing.T) {
	t.Parallel()
	newScene(t).shell("cloudlock status --lock GS://b/k").exits(64)
}
