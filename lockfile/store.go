package lockfile

import (
	"context"
	"errors"
	"iter"
	"time"
)

// MaxRecordSize is the largest lock record, in bytes. A [Store] never reads
// more than this of an object, since anything larger cannot be a lock.
const MaxRecordSize = 16 << 10

// A Store is one bucket. It moves bytes and classifies errors; the protocol
// is not its business.
//
// A Store is safe for concurrent use. It sends each request once, returns when
// its context ends (credential look-ups included), and reports failures as a
// [*StoreError] that holds no secret.
type Store interface {
	// Get reads an object. A missing one is a [NotFound] fault, and the Object
	// then still carries the store's Date.
	Get(ctx context.Context, key string) (Object, error)

	// Create writes an object only if there is none; otherwise it is a
	// [Conflict].
	Create(ctx context.Context, key string, body []byte) (Receipt, error)

	// Replace writes an object only if it is at the given version. Another
	// version, or no object, is a [Conflict].
	Replace(ctx context.Context, key string, body []byte, version Version) (Receipt, error)

	// Delete removes an object.
	//
	// With [DeleteIfVersion] another version is a [Conflict], and signedAt is
	// ignored. With any other [DeleteMode] the version may be ignored, and the
	// request is signed as of signedAt (now, if that is zero), so that the
	// store refuses it from 15 minutes after that. A release backdates it by 14
	// minutes. A missing object gives nil, [NotFound] or [Conflict].
	Delete(ctx context.Context, key string, version Version, signedAt time.Time) error

	// List yields the objects whose keys begin with prefix, in no particular
	// order, fetching pages as it goes. An error ends the sequence. Each page
	// has a deadline of its own, so ctx need not carry one.
	List(ctx context.Context, prefix string) iter.Seq2[Entry, error]

	// Traits describes the store without making a request.
	Traits() Traits
}

// A VolatileCreator is a [Store] with a quicker create, for an object that need not
// survive a power cut. It is optional: any other Store gets a Create instead.
type VolatileCreator interface {
	// CreateVolatile is Create, except that after a power cut the object may be missing.
	CreateVolatile(ctx context.Context, key string, body []byte) (Receipt, error)
}

// A Version identifies one state of an object. Only its Store can interpret it.
type Version string

// A Receipt is what a store says about an object that it has written or read.
type Receipt struct {
	Version Version
	// Date is the store's clock when it answered: zero if it did not say, and
	// never the local clock's reading in its place.
	Date time.Time
	// Size is the number of bytes that the object takes in the store.
	Size int64
}

// An Object is the result of a read.
type Object struct {
	Receipt
	// Body is the bytes of the last write; nil if the object is Opaque.
	Body []byte
	// Modified is the store's clock at the last write; zero if it did not say.
	Modified time.Time
	// Opaque marks an object that is too large to be a lock and was not read.
	Opaque bool
}

// An Entry is one object in a listing.
type Entry struct {
	Key string
	// Opaque marks an object that the listing alone shows to be no lock.
	Opaque bool
}

// Traits are the facts about a store that the protocol adapts to.
type Traits struct {
	// URL names the bucket, such as "gs://acme-locks". A lock's URL is this, a
	// slash and its key.
	URL string
	// Delete says how far a delete can be trusted.
	Delete DeleteMode
	// Unproven is set when the store might ignore conditions on writes. It
	// names the endpoint, without secrets, and is stored in the record once the
	// endpoint has been proved.
	Unproven string
	// BlindReads is set when Get cannot tell a missing bucket from a missing
	// object.
	BlindReads bool
	// SizeLimit is set when an object grows with every write, and is the size
	// at which the store refuses more.
	SizeLimit int64
}

// A DeleteMode says how far a store's delete can be trusted.
type DeleteMode int

const (
	// DeleteRarely is for a store that may ignore the version on a delete. A
	// release leaves a small free record, and only [Lock.Destroy] deletes.
	DeleteRarely DeleteMode = iota
	// DeleteAfterClosing is for a store that ignores the version on a delete.
	// A release first closes the lock for as long as its delete could arrive.
	DeleteAfterClosing
	// DeleteIfVersion is for a store that checks the version atomically.
	DeleteIfVersion
)

// A Fault classifies a failed request. After any fault but [Unknown], the
// request changed nothing and never will.
type Fault int

const (
	// Unknown is a time-out, a reset or a 5xx: a write may have been applied,
	// or may yet be.
	Unknown Fault = iota
	// NotFound means that there is no such object.
	NotFound
	// Conflict means that a condition did not hold, or that a rival write won.
	Conflict
	// Throttled means that the store asks for fewer requests.
	Throttled
	// Unreachable means that the request was never sent.
	Unreachable
	// NoCredentials means that no credentials could be had.
	NoCredentials
	// Denied means that the store does not accept the credentials for this.
	Denied
	// NoBucket means that the bucket does not exist.
	NoBucket
	// Unusable is any other refusal that trying again will not cure, such as a
	// wrong region, a retention policy or a store that cannot lock.
	Unusable
)

// A StoreError says that the store failed, refused or cannot lock. It never
// means that the lock is busy.
type StoreError struct {
	Fault Fault
	// Err is the cause.
	Err error
	// Hint says what a person can do about it, if anything is known.
	Hint string
}

func (e *StoreError) Error() string { return e.Err.Error() }

func (e *StoreError) Unwrap() error { return e.Err }

// FaultOf classifies a non-nil error from a [Store].
func FaultOf(err error) Fault {
	if e, ok := errors.AsType[*StoreError](err); ok {
		return e.Fault
	}
	return Unknown
}
