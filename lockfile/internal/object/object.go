// Package object changes one object in a bucket by compare-and-swap, over a
// network that loses, delays and repeats requests. It knows nothing of what the
// object holds, except that no two writes may have the same body.
package object

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
)

// A Bucket sends each request once.
type Bucket interface {
	// Get reads an object. A missing one is no error.
	Get(ctx context.Context, key string) (Snapshot, error)
	// Put writes an object only if it is still as it was seen.
	Put(ctx context.Context, key string, body []byte, seen Snapshot, durability Durability) (Snapshot, error)
	// Delete removes an object. The store refuses the request once signedAt, if
	// that is set, lies [SignatureLife] in the past.
	Delete(ctx context.Context, key string, seen Snapshot, signedAt time.Time) error
	// DeleteIsConditional reports whether Delete, like Put, spares an object that
	// has changed since it was seen.
	DeleteIsConditional() bool
	// Classify says what an error from any source means for a retry.
	Classify(error) Failure
}

// A Durability says whether a new object must survive a power cut. Making sure of that
// is most of the cost of a write to a local disk.
type Durability int

// The durabilities.
const (
	Durable Durability = iota
	Volatile
)

// A Snapshot is one state of an object.
type Snapshot struct {
	Exists bool
	// Body is nil if the object is too large to be read.
	Body    []byte
	Version string
	Size    int64
	// Date and Modified are the store's clock at the reply and at the last write.
	Date, Modified time.Time
}

// An Object is one caller's knowledge of one object: what it last saw, and which
// of its own writes may have landed. One goroutine uses it at a time.
type Object struct {
	bucket Bucket
	clock  clock.Clock
	key    string

	// last is the basis of the next write, as long as fresh is set.
	last  Snapshot
	fresh bool
	// writes holds the latest attempts, oldest first.
	writes []write
	// lostReplies counts the changes that ended without saying whether they
	// were, or will yet be, applied.
	lostReplies int

	// date is the store's last Date, and dateAt is when it arrived.
	date   time.Time
	dateAt clock.Instant
	// askedAt is when the request that gave last was sent. The object came to be in that
	// state between changedAfter and changedBy, which are zero unless that was seen.
	askedAt, changedAfter, changedBy clock.Instant
	// putOff is set if the last request was a change that the store has throttled.
	putOff bool
}

type write struct {
	body   [sha256.Size]byte
	sentAt clock.Instant
	// by is the update that sent it.
	by *update
	// deleteLife is set for a closing write, as the [Change] gave it.
	deleteLife time.Duration
}

// rememberedWrites bounds memory. An older write that lands counts as a stranger's.
const rememberedWrites = 64

// New returns the object at key. It makes no request.
func New(bucket Bucket, c clock.Clock, key string) *Object {
	return &Object{bucket: bucket, clock: c, key: key}
}

// Last returns the state that was last read or written.
func (o *Object) Last() Snapshot { return o.last }

// AssumeAbsent saves the next update its read, if the guess is right.
func (o *Object) AssumeAbsent() { o.last, o.fresh = Snapshot{}, true }

// Forget makes the next update begin with a read.
func (o *Object) Forget() { o.fresh = false }

// Read fetches the object's state.
func (o *Object) Read(ctx context.Context, p Policy) error {
	o.Forget()
	return Retry(ctx, o.bucket, o.clock, p, func() error { return o.refresh(ctx, p) })
}

// SentAt returns when the last state was sent, if this caller wrote it.
func (o *Object) SentAt() (clock.Instant, bool) {
	w, ok := o.ownWrite()
	return w.sentAt, ok
}

// RoundTrip returns how long the last request took that was answered.
func (o *Object) RoundTrip() time.Duration { return max(0, o.dateAt-o.askedAt) }

// LostReplies returns how many changes have ended with no known result.
func (o *Object) LostReplies() int { return o.lostReplies }

// Answered reports whether the store has ever given a proper answer.
func (o *Object) Answered() bool { return !o.date.IsZero() }

// StoreTime returns a time that the store's clock has certainly reached, or the
// local time if the store has not answered yet.
func (o *Object) StoreTime() time.Time {
	if !o.Answered() {
		return o.clock.Wall()
	}
	elapsed := o.clock.Now() - o.dateAt
	return o.date.Add(elapsed - elapsed/50) // this host's clock may run fast
}

// ownWrite finds the attempt that produced the last state.
func (o *Object) ownWrite() (write, bool) {
	if o.last.Exists && len(o.writes) > 0 {
		body := sha256.Sum256(o.last.Body)
		for _, w := range o.writes {
			if w.body == body {
				return w, true
			}
		}
	}
	return write{}, false
}

// refresh reads the object, unless its state is already known.
func (o *Object) refresh(ctx context.Context, p Policy) error {
	if o.fresh {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	askedAt := o.clock.Now()
	o.putOff = false
	snapshot, err := o.bucket.Get(ctx, o.key)
	if err != nil {
		return err
	}
	if o.Answered() && snapshot.Version != o.last.Version {
		o.changedAfter, o.changedBy = o.askedAt, o.clock.Now()
	}
	o.saw(snapshot, askedAt)
	return nil
}

func (o *Object) put(ctx context.Context, p Policy, body []byte, durability Durability, w write) error {
	w.body, w.sentAt = sha256.Sum256(body), o.clock.Now()
	o.writes = append(o.writes[max(0, len(o.writes)-rememberedWrites+1):], w)
	return o.change(ctx, p, func(ctx context.Context) (Snapshot, error) {
		return o.bucket.Put(ctx, o.key, body, o.last, durability)
	})
}

func (o *Object) delete(ctx context.Context, p Policy, signedAt time.Time) error {
	return o.change(ctx, p, func(ctx context.Context) (Snapshot, error) {
		return Snapshot{}, o.bucket.Delete(ctx, o.key, o.last, signedAt)
	})
}

// change sends one write or delete. After any failure the next step is a read,
// since even a conflict may be with an earlier write of our own.
func (o *Object) change(ctx context.Context, p Policy, send func(context.Context) (Snapshot, error)) error {
	if p.Linger > 0 {
		var cancel context.CancelFunc
		ctx, cancel = clock.EndLater(ctx, p.Linger)
		defer cancel()
	}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	askedAt := o.clock.Now()
	snapshot, err := send(ctx)
	if err == nil {
		o.changedBy = o.clock.Now()
		o.changedAfter = (askedAt + o.changedBy) / 2 // a guess, which only times a retry
		o.saw(snapshot, askedAt)
		return nil
	}
	o.Forget()
	o.putOff = o.bucket.Classify(err) == Throttled
	if o.bucket.Classify(err) == Unknown {
		o.lostReplies++
	}
	return err
}

func (o *Object) saw(snapshot Snapshot, askedAt clock.Instant) {
	o.last, o.fresh, o.askedAt = snapshot, true, askedAt
	if !snapshot.Date.IsZero() {
		o.date, o.dateAt = snapshot.Date, o.clock.Now()
	}
}
