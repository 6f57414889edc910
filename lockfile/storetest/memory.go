package storetest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Memory is a [lockfile.Store] for tests. It is as awkward as real ones may be:
// a version is a hash of the body, and times are whole seconds. Set the fields
// before use; the zero value is an empty store with a conditional delete.
type Memory struct {
	// Now is the store's clock, [time.Now] by default.
	Now func() time.Time
	// Fault, if set, stands between the caller and the store. It is given each
	// request's method name and a function that applies the request, which it may
	// call late, twice or never. What it returns is the request's error.
	Fault func(ctx context.Context, method string, apply func() error) error

	mu      sync.Mutex
	objects map[string]lockfile.Object
}

// Put writes an object unconditionally, as a person might. A nil body removes it.
func (m *Memory) Put(key string, body []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if body == nil {
		delete(m.objects, key)
		return
	}
	m.put(key, body)
}

func (m *Memory) put(key string, body []byte) lockfile.Object {
	sum := sha256.Sum256(body)
	object := lockfile.Object{Modified: m.now(), Opaque: len(body) > lockfile.MaxRecordSize}
	object.Version, object.Size = lockfile.Version(sum[:]), int64(len(body))
	if !object.Opaque {
		object.Body = append([]byte{}, body...)
	}
	if m.objects == nil {
		m.objects = map[string]lockfile.Object{}
	}
	m.objects[key] = object
	object.Date = object.Modified
	return object
}

func (m *Memory) now() time.Time {
	if m.Now == nil {
		return time.Now().Truncate(time.Second)
	}
	return m.Now().Truncate(time.Second)
}

func refusal(fault lockfile.Fault, message string) error {
	return &lockfile.StoreError{Fault: fault, Err: errors.New(message)}
}

// request runs do under the store's lock, by way of Fault.
func (m *Memory) request(ctx context.Context, method string, do func() (lockfile.Object, error)) (lockfile.Object, error) {
	if err := ctx.Err(); err != nil {
		return lockfile.Object{}, &lockfile.StoreError{Fault: lockfile.Unreachable, Err: err}
	}
	var result lockfile.Object
	apply := func() (err error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		result, err = do()
		return err
	}
	var err error
	if m.Fault == nil {
		err = apply()
	} else {
		err = m.Fault(ctx, method, apply)
	}
	if err != nil && lockfile.FaultOf(err) != lockfile.NotFound {
		return lockfile.Object{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return result, err
}

// Get implements [lockfile.Store].
func (m *Memory) Get(ctx context.Context, key string) (lockfile.Object, error) {
	return m.request(ctx, "Get", func() (lockfile.Object, error) {
		object, ok := m.objects[key]
		object.Date, object.Body = m.now(), bytes.Clone(object.Body)
		if !ok {
			return object, refusal(lockfile.NotFound, "no such object")
		}
		return object, nil
	})
}

// Create implements [lockfile.Store].
func (m *Memory) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	object, err := m.request(ctx, "Create", func() (lockfile.Object, error) {
		if _, ok := m.objects[key]; ok {
			return lockfile.Object{}, refusal(lockfile.Conflict, "the object exists")
		}
		return m.put(key, body), nil
	})
	return object.Receipt, err
}

// Replace implements [lockfile.Store].
func (m *Memory) Replace(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	object, err := m.request(ctx, "Replace", func() (lockfile.Object, error) {
		if err := m.expect(key, version); err != nil {
			return lockfile.Object{}, err
		}
		return m.put(key, body), nil
	})
	return object.Receipt, err
}

// Delete implements [lockfile.Store].
func (m *Memory) Delete(ctx context.Context, key string, version lockfile.Version, _ time.Time) error {
	_, err := m.request(ctx, "Delete", func() (lockfile.Object, error) {
		err := m.expect(key, version)
		if err == nil {
			delete(m.objects, key)
		}
		return lockfile.Object{}, err
	})
	return err
}

func (m *Memory) expect(key string, version lockfile.Version) error {
	if object, ok := m.objects[key]; !ok || object.Version != version {
		return refusal(lockfile.Conflict, "the object is not at that version")
	}
	return nil
}

// List implements [lockfile.Store].
func (m *Memory) List(ctx context.Context, prefix string) iter.Seq2[lockfile.Entry, error] {
	return func(yield func(lockfile.Entry, error) bool) {
		if _, err := m.request(ctx, "List", func() (lockfile.Object, error) { return lockfile.Object{}, nil }); err != nil {
			yield(lockfile.Entry{}, err)
			return
		}
		m.mu.Lock()
		objects := maps.Clone(m.objects)
		m.mu.Unlock()
		for _, key := range slices.Sorted(maps.Keys(objects)) {
			if strings.HasPrefix(key, prefix) && !yield(lockfile.Entry{Key: key, Opaque: objects[key].Opaque}, nil) {
				return
			}
		}
	}
}

// Traits implements [lockfile.Store].
func (m *Memory) Traits() lockfile.Traits {
	return lockfile.Traits{URL: "mem://test", Delete: lockfile.DeleteIfVersion}
}
