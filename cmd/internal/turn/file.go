package turn

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A lockedFile exists only while it is in use. Whoever is the last to hold it removes it.
type lockedFile struct {
	path string
	file *os.File
}

// tryLock returns nil if the file of that name is locked against the caller.
func tryLock(name string, exclusive bool) (*lockedFile, error) {
	path := filepath.Join(directory(), "cloudlock-turn-"+name)
	for {
		file, err := open(path)
		if err != nil {
			return nil, err
		}
		if locked, err := flock(file, exclusive); !locked {
			_ = file.Close()
			return nil, err
		}
		if f := (&lockedFile{path, file}); f.isInPlace() {
			return f, nil
		}
		_ = file.Close()
	}
}

// open lets the runs of other users take their turns too. Linux refuses them O_CREAT on
// an existing file in /tmp.
func open(path string) (*os.File, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			_ = file.Chmod(0o644) // whatever the umask
		}
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		if file, err = os.OpenFile(path, os.O_RDONLY|noFollow, 0); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
}

// isInPlace reports whether the file has not been removed since it was opened.
func (f *lockedFile) isInPlace() bool {
	opened, err := f.file.Stat()
	named, nameErr := os.Stat(f.path)
	return err == nil && nameErr == nil && os.SameFile(opened, named)
}
