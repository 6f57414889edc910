// Package local keeps locks in a directory on one machine. It is not for
// network file systems.
//
// The object for a key is the plain file of that name. Beside it, a directory
// named .cloudlock holds a sidecar for each name, on which writers take turns
// with flock, and which is never removed.
package local

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
)

// Config names a directory.
type Config struct {
	// Dir must exist. If it is empty, the store is $XDG_STATE_HOME/cloudlock or
	// ~/.local/state/cloudlock, which the first write creates.
	Dir string
}

type store struct {
	dir       string
	isDefault bool
}

// Open returns the store that cfg describes. It does not touch the directory.
func Open(_ context.Context, cfg Config) (lockfile.Store, error) {
	dir := cfg.Dir
	if dir == "" {
		state := os.Getenv("XDG_STATE_HOME")
		if !filepath.IsAbs(state) {
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, setting.Errorf(cause.Bucket, "there is no home directory to keep locks in: name a directory as the bucket, or set XDG_STATE_HOME")
			}
			state = filepath.Join(home, ".local", "state")
		}
		dir = filepath.Join(state, "cloudlock")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, setting.Errorf(cause.Bucket, "give the directory as an absolute path: %w", err)
	}
	return &store{dir: dir, isDefault: cfg.Dir == ""}, nil
}

func (s *store) Traits() lockfile.Traits {
	dir := "/" + strings.Trim(filepath.ToSlash(s.dir), "/")
	return lockfile.Traits{URL: "file://" + strings.TrimSuffix(dir, "/"), Delete: lockfile.DeleteIfVersion}
}

// openRoot opens the directory, which no name or symbolic link can then lead
// out of. The default directory, until it is made, is a [lockfile.NotFound].
func (s *store) openRoot(ctx context.Context, create bool) (*os.Root, error) {
	if err := ctx.Err(); err != nil {
		return nil, &lockfile.StoreError{Fault: lockfile.Unreachable, Err: err}
	}
	// The final dot makes a FIFO fail, where opening it would block.
	dir := s.dir + string(filepath.Separator) + "."
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) && s.isDefault {
		if !create {
			return nil, errNotFound()
		}
		if err = makePrivateDir(s.dir); err == nil {
			root, err = os.OpenRoot(dir)
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fail(lockfile.NoBucket, "check its name, or create it: "+mkdirCommand(s.dir), "the directory %s does not exist", s.dir)
	case errors.Is(err, syscall.ENOTDIR):
		return nil, fail(lockfile.NoBucket, "name a directory as the bucket", "%s is not a directory", s.dir)
	}
	return root, explain(s.dir, err)
}

// open returns the file for key, which the caller must close.
func (s *store) open(ctx context.Context, key string, create bool) (file, error) {
	if !fs.ValidPath(key) || key == "." || slices.ContainsFunc(strings.Split(key, "/"), isReserved) {
		return file{}, fail(lockfile.Unusable, "use a relative path with no empty, \".\", \"..\" or \""+sidecars+"\" part",
			"%q cannot name a lock in a directory", key)
	}
	name, err := filepath.Localize(key)
	if err != nil {
		return file{}, fail(lockfile.Unusable, "choose another lock name", "%q cannot name a file on this system", key)
	}
	root, err := s.openRoot(ctx, create)
	return file{root, name}, err
}

func isReserved(name string) bool { return strings.EqualFold(name, sidecars) }

func (s *store) Get(ctx context.Context, key string) (lockfile.Object, error) {
	// The clock is read first, so that a pause here cannot age what is read.
	now := time.Now()
	var object lockfile.Object
	f, err := s.open(ctx, key, false)
	if err == nil {
		defer f.close()
		object, err = f.read()
		err = f.explain(err)
	}
	object.Date = now
	if writtenMeanwhile := object.Modified.After(now) && !object.Modified.After(time.Now()); writtenMeanwhile {
		object.Date = object.Modified
	}
	return object, err
}

func (s *store) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	return s.create(ctx, key, body, true)
}

// CreateVolatile implements [lockfile.VolatileCreator]. It does not sync.
func (s *store) CreateVolatile(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	return s.create(ctx, key, body, false)
}

func (s *store) create(ctx context.Context, key string, body []byte, sync bool) (lockfile.Receipt, error) {
	f, err := s.open(ctx, key, true)
	if err != nil {
		return lockfile.Receipt{}, err
	}
	defer f.close()
	var receipt lockfile.Receipt
	err = f.ifAt(ctx, absent, func(lockfile.Object) (err error) {
		receipt, err = f.create(body, sync)
		return err
	})
	return receipt, f.explain(err)
}

func (s *store) Replace(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	var receipt lockfile.Receipt
	err := s.change(ctx, key, version, func(f file, old lockfile.Object) (err error) {
		receipt, err = f.replace(body, old.Modified)
		return err
	})
	return receipt, err
}

func (s *store) Delete(ctx context.Context, key string, version lockfile.Version, _ time.Time) error {
	return s.change(ctx, key, version, func(f file, _ lockfile.Object) error { return f.remove() })
}

// change applies a write to an object that exists at version.
func (s *store) change(ctx context.Context, key string, version lockfile.Version, apply func(file, lockfile.Object) error) error {
	if version == absent {
		return errConflict()
	}
	f, err := s.open(ctx, key, false)
	if lockfile.FaultOf(err) == lockfile.NotFound {
		return errConflict()
	}
	if err != nil {
		return err
	}
	defer f.close()
	return f.explain(f.ifAt(ctx, version, func(old lockfile.Object) error { return apply(f, old) }))
}

func (s *store) List(ctx context.Context, prefix string) iter.Seq2[lockfile.Entry, error] {
	return func(yield func(lockfile.Entry, error) bool) {
		root, err := s.openRoot(ctx, false)
		if err == nil {
			defer func() { _ = root.Close() }()
			err = fs.WalkDir(root.FS(), ".", visitor(ctx, prefix, yield))
		}
		if err != nil && lockfile.FaultOf(err) != lockfile.NotFound {
			yield(lockfile.Entry{}, explain(s.dir, err))
		}
	}
}

func visitor(ctx context.Context, prefix string, yield func(lockfile.Entry, error) bool) fs.WalkDirFunc {
	return func(key string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return &lockfile.StoreError{Fault: lockfile.Unreachable, Err: ctx.Err()}
		case errors.Is(err, fs.ErrNotExist):
			return nil // removed since its directory was read
		case err != nil || key == ".":
			return err
		case entry.IsDir():
			mayHoldMatch := strings.HasPrefix(key, prefix) || strings.HasPrefix(prefix, key+"/")
			if isReserved(path.Base(key)) || !mayHoldMatch {
				return fs.SkipDir
			}
		case strings.HasPrefix(key, prefix) && !isReserved(path.Base(key)):
			if info, err := entry.Info(); err == nil && !yield(lockfile.Entry{Key: key, Opaque: isOpaque(info)}, nil) {
				return fs.SkipAll
			}
		}
		return nil
	}
}
