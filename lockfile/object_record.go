package lockfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

const (
	// releaseDeleteLife is how long a release's delete stays valid where it takes no
	// condition, and so how long a crash at that moment blocks the lock. A store may refuse
	// a request that is backdated so far, which only leaves a free record behind. A destroy
	// must delete, so it is not backdated.
	releaseDeleteLife = time.Minute
	// closingMargin is by how much a closing record outlasts its delete.
	closingMargin = 10 * time.Second
)

// A file is an object that holds a lock's record, as one call sees it. One
// goroutine uses it at a time.
type file struct {
	*object.Object
	bucket *bucket
	key    string
	// lock is the key of the main object, and slot is set if this is not that one.
	lock, slot string

	// writer and seq sign each attempt to write.
	writer string
	seq    uint64
	// parsed is what body says. Most reads find the same body as the last.
	body   []byte
	parsed record.View

	// hasBeenRead is set once a read has found a lock, or found that there is none.
	// A lock's objects share it.
	hasBeenRead                       *atomic.Bool
	bucketFound, proved, warnedOfSize bool
	// mainWrittenAt is the main object's time when that was last seen. They share it too.
	mainWrittenAt *atomic.Pointer[time.Time]
}

func (b *bucket) file(key string) *file {
	return &file{
		Object: object.New(b, b.clock, key), bucket: b, key: key, lock: key, writer: randomID(6),
		hasBeenRead: new(atomic.Bool), mainWrittenAt: new(atomic.Pointer[time.Time]),
	}
}

func (f *file) slotFile(name string) *file {
	s := f.bucket.file(f.key + slotInfix + name)
	s.lock, s.slot, s.hasBeenRead, s.mainWrittenAt = f.key, name, f.hasBeenRead, f.mainWrittenAt
	return s
}

// untouched reports whether nothing has been read from the object or sent to it.
func (f *file) untouched() bool { return !f.Answered() && f.seq == 0 }

// listedSlots returns the slots that the object listed when it was last seen.
func (f *file) listedSlots() []string {
	if r := f.view().Record; r != nil {
		return r.Slots.Names()
	}
	return nil
}

func (f *file) url() string { return f.bucket.url(f.key) }

// view interprets the state that was last read or written.
func (f *file) view() record.View {
	last := f.Last()
	if last.Exists && (f.body == nil || !bytes.Equal(last.Body, f.body)) {
		f.body, f.parsed = last.Body, record.Parse(last.Body)
	}
	v := f.parsed
	if !last.Exists {
		v = record.Nothing()
	}
	if f.slot != "" && v.Content == record.Unrelated {
		v.Content, v.Damage = record.Damaged, errNoRecordInSlot
	}
	v.Date, v.Modified = last.Date, last.Modified
	return v
}

// An edit is what to do with a lock. The zero value does nothing.
type edit struct {
	action action
	next   record.Record
}

type action int

const (
	nothing action = iota
	// write stores next.
	write
	// free stores next, which has no holder, or deletes the object if it can.
	free
	// erase deletes the object, whatever next would have remembered.
	erase
)

// update applies the edit that decide returns for the lock's state. It asks
// again, with the new state, if somebody else has come first. The first state is the
// one last read or written, however old, unless Forget has been called since.
func (f *file) update(ctx context.Context, p object.Policy, decide func(record.View) (edit, error)) error {
	var e edit
	err := f.Update(ctx, p, func() (change object.Change, err error) {
		v := f.view()
		if f.Answered() && !v.Garbled() {
			f.hasBeenRead.Store(true)
		}
		if e, err = decide(v); err != nil {
			return change, err
		}
		return f.change(ctx, e)
	})
	f.warnOfSize()
	if err == nil {
		f.tendAge(ctx, p.Timeout)
	}
	notDeleted, ok := errors.AsType[*object.NotDeletedError](err)
	if !ok || e.action == erase {
		return err
	}
	if !f.bucket.Classify(notDeleted).Transient() && !errors.Is(err, cause.ErrLateDelete) {
		f.bucket.log.Warn("the lock is free, but its object stays", "error", notDeleted)
	}
	return nil
}

// look reads the object afresh.
func (f *file) look(ctx context.Context, p object.Policy) error {
	f.Forget()
	return f.update(ctx, p, doNothing)
}

func doNothing(record.View) (edit, error) { return edit{action: nothing}, nil }

// inspect is update for a caller who has no lease. It does not take a missing
// bucket for a free lock.
func (f *file) inspect(ctx context.Context, decide func(record.View) (edit, error)) error {
	return f.update(ctx, f.bucket.policy(storePatience), func(v record.View) (edit, error) {
		if err := f.requireBucket(ctx); err != nil {
			return edit{}, err
		}
		return decide(v)
	})
}

// inspectOnceReleased is inspect, except that it waits while a release's delete is on its
// way. That takes one round trip, or about a minute if the releasing process has died.
func (f *file) inspectOnceReleased(ctx context.Context, decide func(record.View) (edit, error)) error {
	c := f.bucket.clock
	for polls := 0; ; polls++ {
		err := f.inspect(ctx, decide)
		v := f.view()
		releasing := is[*BusyError](err) && v.Record != nil && v.Record.State == record.Closing && v.LeaseLeft() <= releaseDeleteLife+closingMargin
		if !releasing {
			return err
		}
		f.Forget()
		if err := c.SleepUntil(ctx, c.After(c.Backoff(polls, time.Second))); err != nil {
			return err
		}
	}
}

// requireBucket tells a missing bucket from a missing lock where a read cannot.
func (f *file) requireBucket(ctx context.Context) error {
	if f.Last().Exists || f.slot != "" || f.bucketFound || !f.bucket.traits.BlindReads {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := f.bucket.list(ctx, f.key, func(Entry) bool { return false })
	if err != nil && FaultOf(err) != Denied { // listing is optional, and only a bucket that exists denies it
		return err
	}
	f.bucketFound = true
	return nil
}

// change turns an edit into the requests that this store needs for it.
func (f *file) change(ctx context.Context, e edit) (c object.Change, err error) {
	traits := f.bucket.traits
	if e.action == free && (e.next.MustStay() || traits.Delete == DeleteRarely) {
		e.action = write
	}
	c.Delete = e.action == free || e.action == erase
	// An object that is not ours cannot be closed, since it is never overwritten.
	mustClose := c.Delete && traits.Delete != DeleteIfVersion && f.view().Content == record.Ours
	if mustClose {
		c.DeleteLife = releaseDeleteLife
		if e.action == erase {
			c.DeleteLife = object.SignatureLife
		}
		closing := e.next
		closing.State, closing.TTL, closing.Holder = record.Closing, record.Span(c.DeleteLife+closingMargin), f.view().Record.Holder
		if c.Closing, err = f.encode(ctx, closing); err != nil {
			return c, err
		}
	}
	if e.action == write || e.action == free || mustClose {
		c.Body, err = f.encode(ctx, e.next)
		c.Volatile = !e.next.MustStay()
	}
	return c, err
}

// encode returns a body for next that no other write has.
func (f *file) encode(ctx context.Context, next record.Record) ([]byte, error) {
	if err := f.requireProof(ctx, &next); err != nil {
		return nil, err
	}
	f.seq = max(f.seq, next.Seq) + 1
	next = next.Signed(f.writer, f.seq).Trimmed(MaxRecordSize)
	body, err := encodeWithin(next, MaxRecordSize)
	if err == nil {
		f.body, f.parsed = body, record.View{Content: record.Ours, Record: &next}
	}
	return body, err
}

func encodeWithin(r record.Record, limit int) ([]byte, error) {
	body, err := r.Encode()
	if err == nil && len(body) > limit {
		return nil, invalid("the lock record would take %d bytes, and the limit is %d: use fewer or shorter labels", len(body), limit)
	}
	return body, err
}

func (f *file) warnOfSize() {
	size, limit := f.Last().Size, f.bucket.traits.SizeLimit
	if _, ours := f.SentAt(); ours && f.bucket.overgrown(f.Last()) && !f.warnedOfSize {
		f.warnedOfSize = true
		f.bucket.log.Warn(fmt.Sprintf("%s has grown to %d MB, and the store will refuse writes at %d MB", f.url(), size/1e6, limit/1e6),
			"hint", "destroy the lock while no job runs: that starts it afresh, and resets its fence")
	}
}
