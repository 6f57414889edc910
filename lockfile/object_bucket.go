package lockfile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/lookup"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
)

const (
	requestTimeout = 10 * time.Second
	// storePatience is how long failures are retried. With the last request's
	// time-out and a clean-up it stays under 30 s.
	storePatience = 12 * time.Second
	// releasePatience is the same for a release, which a lease's end backs up.
	releasePatience = 5 * time.Second
	// linger is how long a write in flight may go on after a cancellation.
	linger = 2 * time.Second
)

// A bucket presents a [Store] as an [object.Bucket]. It logs each request, and
// makes sure that each failure is a [*StoreError].
type bucket struct {
	settings
	store  Store
	traits Traits
}

func newBucket(store Store, options []Option) *bucket {
	return &bucket{settings: newSettings(options), store: store, traits: store.Traits()}
}

func (b *bucket) url(key string) string { return b.traits.URL + "/" + key }

// policy returns the usual way to retry, for the given time from now.
func (b *bucket) policy(patience time.Duration) object.Policy {
	return object.Policy{Timeout: requestTimeout, Until: b.clock.After(patience), MaxPause: time.Second}
}

// A verb names a request in the log and in errors.
type verb string

const (
	reading  verb = "read"
	writing  verb = "write"
	deleting verb = "delete"
	listing  verb = "list"
)

// A requestError is a request that failed or got an improper reply, as opposed
// to a conclusion that this package drew from proper ones.
type requestError struct {
	verb verb
	url  string
	err  error
}

func (e *requestError) Error() string { return fmt.Sprintf("cannot %s %s: %s", e.verb, e.url, e.err) }

func (e *requestError) Unwrap() error { return e.err }

func (b *bucket) request(ctx context.Context, v verb, key string, send func() error) error {
	began := b.clock.Now()
	err := send()
	b.log.DebugContext(ctx, string(v), "lock", b.url(key), "took", b.clock.Now()-began, "error", err)
	switch failure, classified := errors.AsType[*StoreError](err); {
	case err == nil:
		return nil
	case !classified:
		err = &StoreError{Fault: Unknown, Err: err}
	case failure.Fault == Conflict && (v == reading || v == listing):
		// A read has no condition, so there is no race that another try could win.
		err = &StoreError{Fault: Unusable, Err: err, Hint: failure.Hint}
	}
	return &requestError{verb: v, url: b.url(key), err: err}
}

func (b *bucket) Get(ctx context.Context, key string) (object.Snapshot, error) {
	var found object.Snapshot
	err := b.request(ctx, reading, key, func() error {
		o, err := b.store.Get(ctx, key)
		if err == nil && o.Body == nil && !o.Opaque {
			o.Body = []byte{}
		}
		found = object.Snapshot{Exists: err == nil, Body: o.Body, Version: string(o.Version), Size: o.Size, Date: o.Date, Modified: o.Modified}
		switch {
		case err != nil && FaultOf(err) != NotFound:
			return err
		case o.Date.IsZero(), found.Exists && o.Modified.IsZero():
			return b.noClock()
		}
		return nil
	})
	return found, err
}

func (b *bucket) Put(ctx context.Context, key string, body []byte, seen object.Snapshot, durability object.Durability) (object.Snapshot, error) {
	var r Receipt
	err := b.request(ctx, writing, key, func() (err error) {
		switch quick, hasQuick := b.store.(VolatileCreator); {
		case seen.Exists:
			r, err = b.store.Replace(ctx, key, body, Version(seen.Version))
		case hasQuick && durability == object.Volatile:
			r, err = quick.CreateVolatile(ctx, key, body)
		default:
			r, err = b.store.Create(ctx, key, body)
		}
		return err
	})
	return object.Snapshot{Exists: true, Body: body, Version: string(r.Version), Size: r.Size, Date: r.Date, Modified: r.Date}, err
}

func (b *bucket) Delete(ctx context.Context, key string, seen object.Snapshot, signedAt time.Time) error {
	return b.request(ctx, deleting, key, func() error { return b.store.Delete(ctx, key, Version(seen.Version), signedAt) })
}

func (b *bucket) DeleteIsConditional() bool { return b.traits.Delete == DeleteIfVersion }

func (*bucket) Classify(err error) object.Failure {
	if !is[*StoreError](err) {
		return object.Final
	}
	if errors.Is(err, lookup.ErrPending) {
		return object.Pending
	}
	switch FaultOf(err) {
	case Unknown:
		return object.Unknown
	case Conflict, NotFound:
		return object.Conflict
	case Throttled:
		return object.Throttled
	case Unreachable:
		return object.Unreachable
	default:
		return object.Refused
	}
}

// list calls visit for each object under prefix, until that returns false.
func (b *bucket) list(ctx context.Context, prefix string, visit func(Entry) bool) error {
	return b.request(ctx, listing, prefix, func() error {
		for entry, err := range b.store.List(ctx, prefix) {
			if err != nil || !visit(entry) {
				return err
			}
		}
		return nil
	})
}

func (b *bucket) noClock() error {
	return &StoreError{
		Fault: Unusable,
		Err:   fmt.Errorf("%s cannot lock: its replies lack the Date or Last-Modified by which leases are timed", b.traits.URL),
		Hint:  "use a store that sends both headers, and no proxy that drops them",
	}
}
