// Package library tests the Go API as another module uses it.
package library

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

const module = "github.com/cloudlock-cli/cloudlock"

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	var stderr strings.Builder
	command.Dir, command.Env, command.Stderr = dir, env, &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func TestEachProviderLinksOnlyItsOwnSDK(t *testing.T) {
	marks := map[string]string{
		"providers/gcs": "cloud.google.com/", "providers/azure": "github.com/Azure/", "providers/oss": "github.com/aliyun/", "providers/s3": "github.com/aws/",
		"internal/guard": module + "/internal/guard", "cmd": "github.com/spf13/",
	}
	for _, pkg := range []string{"lockfile", "providers/local", "providers/gcs", "providers/azure", "providers/oss", "providers/s3"} {
		deps := run(t, ".", nil, "go", "list", "-deps", module+"/"+pkg)
		for owner, mark := range marks {
			if linked := strings.Contains(deps, mark); linked != (owner == pkg) {
				t.Errorf("%s links %s: %v", pkg, mark, linked)
			}
		}
	}
}

func TestProgramInAnotherModule(t *testing.T) {
	bucket := testenv.NewBucket(t, testenv.GCS)
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// Our own requirements pin the versions, so that nothing is fetched.
	dir := t.TempDir()
	for _, file := range []string{"../../go.mod", "../../go.sum", "testdata/main.go"} {
		text, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(file)), text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	run(t, dir, nil, "go", "mod", "edit", "-module=example.com/user", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	run(t, dir, nil, "go", "build", "-ldflags=-s -w", "-o", "user.exe", ".")

	if out := run(t, dir, bucket.Env(), filepath.Join(dir, "user.exe")); out != "held\n" {
		t.Errorf("it printed %q", out)
	}
	if _, left := bucket.Read(t, "job"); left {
		t.Error("the lock was not released")
	}
	linked := run(t, dir, nil, "go", "version", "-m", "user.exe")
	for _, other := range []string{"Azure", "aliyun", "aws-sdk", "cobra"} {
		if strings.Contains(linked, other) {
			t.Errorf("it links %s", other)
		}
	}
}
