package cron

import (
	"context"
	"io/fs"
	"os"
	"time"
)

const watchInterval = time.Second

// A watcher notices that a file has changed. It asks by the file's path, and so follows
// an editor's rename and the swap of a ConfigMap's link alike.
type watcher struct {
	path string
	// read describes the version that was read last, and is nil if there was no file.
	read fs.FileInfo
}

// newWatcher is called before the file is first read.
func newWatcher(path string) *watcher {
	w := &watcher{path: path}
	w.read = w.look()
	return w
}

func (w *watcher) look() fs.FileInfo {
	info, _ := os.Stat(w.path) // Reading the file will say what is wrong with it.
	return info
}

// awaitChange returns true when the file is to be read again, and false when ctx ends.
// A change counts once the file has been left alone for a while, because a file that is
// half written may end in half a command.
func (w *watcher) awaitChange(ctx context.Context, hangUp <-chan os.Signal) bool {
	if w.read != nil && !w.read.Mode().IsRegular() {
		<-ctx.Done() // A pipe has nothing more to give.
		return false
	}
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for before := w.read; ; {
		select {
		case <-ctx.Done():
			return false
		case <-hangUp:
			w.read = w.look()
			return true
		case <-ticker.C:
			now := w.look()
			if !sameVersion(now, w.read) && sameVersion(now, before) {
				w.read = now
				return true
			}
			before = now
		}
	}
}

func sameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}
