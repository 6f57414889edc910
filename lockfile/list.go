package lockfile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cloudlock-cli/cloudlock/internal/scratch"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// listReaders is how many objects List reads at once.
const listReaders = 32

// List reads every lock whose name begins with prefix, with its slots and its queue,
// and returns them in the order of their URLs. It never writes. Objects too large to
// be locks are passed over unread; small ones that are no locks are listed as [Foreign].
//
// With an error, it returns the locks that it could read.
func List(ctx context.Context, store Store, prefix string, options ...Option) ([]Status, error) {
	b := newBucket(store, options)
	found := map[string]*listedLock{}
	err := b.readAll(ctx, b.prefix+prefix, func(f *file) {
		key, isSide := lockOfSideObject(f.key, f.Last().Body)
		owner, damaged := lockOfDamagedObject(f.key, f.Last().Body)
		switch {
		case damaged:
			key = owner
		case !isSide:
			key = f.key
		}
		isOutput := isSide && (f.key == key+succeededSuffix || f.key == key+failedSuffix)
		if isOutput || !strings.HasPrefix(key, b.prefix+prefix) {
			return
		}
		if found[key] == nil {
			found[key] = &listedLock{slots: map[string]Status{}}
		}
		found[key].add(key, f, damaged)
	})
	var all []Status
	for _, key := range slices.Sorted(maps.Keys(found)) {
		all = append(all, found[key].status())
	}
	return all, err
}

// A listedLock gathers one lock's objects.
type listedLock struct {
	main  Status
	slots map[string]Status
	queue object.Snapshot
	// damaged has the URLs of side objects.
	damaged []string
}

func (l *listedLock) add(key string, f *file, damaged bool) {
	if l.main.State == "" {
		// This stands unless the main object is found. A lock that is not kept has none
		// between two holders.
		l.main = Status{Lock: f.bucket.url(key), key: key, State: Free, ReadAt: f.Last().Date}
	}
	if damaged {
		l.damaged = append(l.damaged, f.url())
	}
	switch f.key {
	case key:
		l.main = f.status()
	case key + queueSuffix:
		l.queue = f.Last()
	case key + succeededSuffix, key + failedSuffix:
	default:
		f.lock, f.slot = key, strings.TrimPrefix(f.key, key+slotInfix)
		l.slots[f.slot] = f.status()
	}
}

func (l *listedLock) status() Status {
	var slots []Status
	if r := l.main.record; r != nil {
		for _, name := range r.Slots.Names() {
			one, found := l.slots[name]
			if !found {
				one = Status{Lock: l.main.Lock, key: l.main.key, Slot: name, Shared: slot.IsShared(name), State: Free, ReadAt: l.main.ReadAt}
			}
			slots = append(slots, one)
			l.damaged = slices.DeleteFunc(l.damaged, func(url string) bool { return url == one.Object() })
		}
	}
	l.main.Damaged = slices.Sorted(slices.Values(l.damaged))
	return l.main.withSlots(slots).withQueue(l.queue)
}

// readAll reads the small objects under prefix, and calls visit for one at a time.
func (b *bucket) readAll(ctx context.Context, prefix string, visit func(*file)) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(listReaders)
	var turn sync.Mutex
	var failure error
	read := func(key string) error {
		f := b.file(key)
		err := f.Read(ctx, b.policy(storePatience))
		f.view() // parsing needs no turn
		turn.Lock()
		defer turn.Unlock()
		if failure = cmp.Or(failure, err); f.Last().Body != nil {
			visit(f)
		}
		if b.Classify(err).Transient() {
			return err // the store is down; a refusal may concern one object only
		}
		return nil
	}

	// A listing that fails starts over, so keys may come twice.
	sent := make(map[string]bool)
	err := object.Retry(ctx, b, b.clock, b.policy(storePatience), func() error {
		err := b.list(ctx, prefix, func(e Entry) bool {
			if !e.Opaque && !sent[e.Key] && !scratch.IsKey(e.Key) && mayBeOurs(e.Key) {
				sent[e.Key] = true
				readers.Go(func() error { return read(e.Key) })
			}
			return ctx.Err() == nil
		})
		return cmp.Or(context.Cause(ctx), err)
	})
	outage := readers.Wait()
	return cmp.Or(err, outage, failure)
}

// mayBeOurs reports whether key could name a lock, or a side object of one.
func mayBeOurs(key string) bool {
	i := strings.LastIndex(key, sideMark)
	return checkKey(key) == nil || i > 0 && checkKey(key[:i]) == nil && checkKey(key[i:]) == nil
}
