package testenv

import (
	"encoding/json"
	"io/fs"
	"os"
	"strings"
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
		for _, keepers := range keepersIn(dir) {
			keepers.Guard.Signal(syscall.SIGKILL)
			keepers.Renewer.Signal(syscall.SIGKILL)
		}
		_ = os.RemoveAll(dir)
	})
	return dir
}

// Keepers are the processes that acquire has left behind, with the script that they guard.
type Keepers struct {
	Guard, Renewer work.Process
	Work           struct{ Root work.Process }
}

func keepersIn(tempDir string) (all []Keepers) {
	files := os.DirFS(tempDir)
	holds, _ := fs.Glob(files, "cloudlock-hold-*/hold")
	for _, file := range holds {
		var keepers Keepers
		if text, err := fs.ReadFile(files, file); err == nil && json.Unmarshal(text, &keepers) == nil {
			all = append(all, keepers)
		}
	}
	return all
}

// KeepersOf returns those of a running script whose environment is from [BaseEnv], or zero.
func KeepersOf(env []string, script int) Keepers {
	for _, entry := range env {
		if dir, ok := strings.CutPrefix(entry, "TMPDIR="); ok {
			for _, keepers := range keepersIn(dir) {
				if root := keepers.Work.Root; root.PID == script && !root.Ended() {
					return keepers
				}
			}
		}
	}
	return Keepers{}
}
