// Package tempdir is where commands on one host leave word for each other. The directories'
// names can be guessed, so their owner decides whether to believe what is in them.
package tempdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

const prefix = "cloudlock-"

// Variable names the environment variable that says where these directories go.
func Variable() string {
	if runtime.GOOS == "windows" {
		return "TMP"
	}
	return "TMPDIR"
}

// Path returns the place for a new directory of this name.
func Path(name string) string { return filepath.Join(os.TempDir(), prefix+name) }

// Find returns the directories whose names match a pattern. It also looks in /tmp, since a
// script may have set TMPDIR after it took its lock.
func Find(pattern string) (found []string) {
	roots := []string{filepath.Clean(os.TempDir())}
	if runtime.GOOS != "windows" {
		roots = slices.Compact(append(roots, "/tmp"))
	}
	for _, root := range roots {
		names, _ := fs.Glob(os.DirFS(root), prefix+pattern) // Only a bad pattern is an error.
		for _, name := range names {
			found = append(found, filepath.Join(root, name))
		}
	}
	return found
}

// IsOwn reports whether path is a directory of this user's.
func IsOwn(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && ownedByUs(info)
}
