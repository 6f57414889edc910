//go:build unix

package cli_test

import (
	"os/exec"
	"testing"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func TestCompletionGivesUpOnASilentStore(t *testing.T) {
	t.Parallel()
	proxy := testenv.NewBucket(t, testenv.OSS).Proxy(t)
	proxy.SetRule(testenv.Always(testenv.Action{Hang: true}))
	command := exec.CommandContext(t.Context(), testenv.Binary(t), "__complete", "unlock", "job", "--slot", "")
	command.Env = proxy.Env()
	// Any other command would time this request out, and then try again.
	if out, err := command.Output(); err != nil || string(out) != ":4\n" || len(proxy.Requests()) > 1 {
		t.Errorf("got %q and %v, after %d requests", out, err, len(proxy.Requests()))
	}
}
