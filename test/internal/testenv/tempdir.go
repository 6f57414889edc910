package testenv

import (
	"encoding/json"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/cloudlock-cli/cloudlock/internal/work"
)

// tempDir returns a TMPDIR whose name is short enough for a renewer's socket. When the test
// ends, so do the renewers of the locks that it left held.
func tempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "t")
	must(t, err)
	must(t, os.Chmod(dir, os.ModeSticky|0o777)) // Some tests act as other users.
	t.Cleanup(func() {
		files := os.DirFS(dir)
		holds, _ := fs.Glob(files, "cloudlock-hold-*/hold")
		for _, file := range holds {
			var hold struct{ Guard, Renewer work.Process }
			if text, err := fs.ReadFile(files, file); err == nil && json.Unmarshal(text, &hold) == nil {
				hold.Guard.Signal(syscall.SIGKILL)
				hold.Renewer.Signal(syscall.SIGKILL)
			}
		}
		_ = os.RemoveAll(dir)
	})
	return dir
}
