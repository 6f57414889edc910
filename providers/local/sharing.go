package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A user is the owner of a file, with the file's group. Where files have no such
// owner, both are -1, as [os.Geteuid] is.
type user struct{ uid, gid int }

// makeFile creates one of the lock's files, which whoever may write in the lock's
// directory can read, whatever the umask. Root makes it for the owner of ownedLike.
func (f file) makeFile(name, ownedLike string) (*os.File, error) {
	dir, err := f.root.Stat(filepath.Dir(f.name))
	if err != nil {
		return nil, err
	}
	model, err := f.root.Stat(ownedLike)
	if err != nil {
		return nil, err
	}
	made, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	if info, err := made.Stat(); err == nil && sharedReading(dir) != 0 {
		_ = made.Chmod(info.Mode() | sharedReading(dir)) // not every file system has modes
	}
	handOver(made, dir, ownerOf(model).uid)
	return made, nil
}

const groupWrites, othersWrite fs.FileMode = 0o020, 0o002

// sharedReading returns the mode that lets those read who may write in dir,
// apart from its owner.
func sharedReading(dir fs.FileInfo) fs.FileMode {
	switch {
	case dir.Mode()&othersWrite != 0:
		return 0o044
	case dir.Mode()&groupWrites != 0:
		return 0o040
	}
	return 0
}

// handOver gives a new file to the group that shares dir and, if root made it,
// to uid, who would otherwise be locked out. It takes an open file because a
// name could be made to lead to another.
func handOver(made *os.File, dir fs.FileInfo, uid int) {
	switch gid := ownerOf(dir).gid; {
	case os.Geteuid() == 0 && (uid != 0 || dir.Mode()&groupWrites != 0):
		_ = made.Chown(uid, gid)
	case dir.Mode()&groupWrites != 0:
		_ = made.Chown(-1, gid) // refused unless this user is in the group
	}
}

// makeDir makes dir and its parents in root. Each belongs to the users of the
// one above it, and has that one's mode as far as mask allows.
func makeDir(root *os.Root, dir string, mask fs.FileMode) error {
	parent, err := root.Stat(filepath.Dir(dir))
	if errors.Is(err, fs.ErrNotExist) && dir != "." {
		if err = makeDir(root, filepath.Dir(dir), mask); err == nil {
			parent, err = root.Stat(filepath.Dir(dir))
		}
	}
	if err != nil {
		return err
	}
	mode := parent.Mode() & mask
	switch err := root.Mkdir(dir, mode.Perm()); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	made, err := root.Open(dir + string(filepath.Separator) + ".") // the dot admits only a directory
	if err != nil {
		return err
	}
	handOver(made, parent, ownerOf(parent).uid)
	_ = made.Chmod(mode) // not every file system has modes
	return made.Close()
}

// The masks for [makeDir].
const (
	likeParent = fs.ModePerm | fs.ModeSetgid | fs.ModeSticky
	private    = 0o700
)

// makePrivateDir is [os.MkdirAll] for the default directory, which root may be
// making in somebody's home.
func makePrivateDir(dir string) error {
	for above := filepath.Dir(dir); ; above = filepath.Dir(above) {
		root, err := os.OpenRoot(above)
		if errors.Is(err, fs.ErrNotExist) && above != filepath.Dir(above) {
			continue
		}
		if err != nil {
			return err
		}
		return errors.Join(makeDir(root, filepath.Join(".", strings.TrimPrefix(dir, above)), private), root.Close())
	}
}

// stickyDirs returns those of the file's two directories in which a user may
// replace only their own files.
func (f file) stickyDirs() []string {
	var sticky []string
	for _, dir := range []string{filepath.Dir(f.name), filepath.Dir(f.sidecar())} {
		if info, err := f.root.Stat(dir); err == nil && info.Mode()&fs.ModeSticky != 0 {
			sticky = append(sticky, f.path(dir))
		}
	}
	return sticky
}

func stickyHint(dirs []string) string {
	return "if the directory is only for locks, run `chmod a-t " + quote(dirs...) + "` as root; otherwise keep shared locks in one made by `mkdir -m 777`"
}

// sharingHint says how to open up files that are older than the directory's present
// mode or owner. It is empty if they cannot be the obstacle.
func (f file) sharingHint() string {
	dir, err := f.root.Stat(filepath.Dir(f.name))
	if err != nil || !mayWrite(dir) {
		return ""
	}
	if _, err := f.root.Lstat(filepath.Dir(f.sidecar())); err != nil {
		return ""
	}
	if dirs := f.stickyDirs(); len(dirs) > 0 {
		return stickyHint(dirs)
	}
	paths := quote(f.path(filepath.Dir(f.sidecar())))
	if info, err := f.root.Lstat(f.name); err == nil && info.Mode().IsRegular() {
		paths += " " + quote(f.path(f.name))
	}
	command := fmt.Sprintf("chown -R %d:%d %s", ownerOf(dir).uid, ownerOf(dir).gid, paths)
	switch {
	case dir.Mode()&othersWrite != 0:
		command += " && chmod -R go+r " + paths
	case dir.Mode()&groupWrites != 0:
		command += " && chmod -R g+r " + paths
	}
	return "if another user left this lock's files, run `" + command + "` as root"
}

// mayWrite goes by dir's mode alone, and is false where files have no owner.
func mayWrite(dir fs.FileInfo) bool {
	owner := ownerOf(dir)
	groups, _ := os.Getgroups() // without them, the hint is only less exact
	inGroup := owner.gid == os.Getegid() || slices.Contains(groups, owner.gid)
	switch {
	case owner.uid < 0:
		return false
	case owner.uid == os.Geteuid():
		return dir.Mode()&0o200 != 0
	case inGroup:
		return dir.Mode()&groupWrites != 0
	}
	return dir.Mode()&othersWrite != 0
}

// refuseSecondUser keeps a lock in a sticky directory to the user who has its
// sidecar. Another could run until either crashed, and then neither could take
// over from the other. Root can, and hands over what it writes.
func (f file) refuseSecondUser() error {
	me := os.Geteuid()
	sidecar, err := f.root.Lstat(f.sidecar())
	if isSecond := err == nil && me != 0 && ownerOf(sidecar).uid != me; !isSecond {
		return nil
	}
	if dirs := f.stickyDirs(); len(dirs) > 0 {
		return fail(lockfile.Denied, stickyHint(dirs),
			"user %d also uses this lock, and in the sticky directory %s neither could take it over from the other", ownerOf(sidecar).uid, dirs[0])
	}
	return nil
}
