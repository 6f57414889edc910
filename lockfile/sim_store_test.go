package lockfile_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/oss/appendlog"
)

// The simulated stores, one for each way of deleting.
var simTraits = []lockfile.Traits{
	{URL: "sim://conditional", Delete: lockfile.DeleteIfVersion},
	{URL: "sim://unconditional", Delete: lockfile.DeleteRarely, Unproven: "sim"},
	{URL: "sim://log", Delete: lockfile.DeleteAfterClosing},
}

const signatureLife = 15 * time.Minute

// A server is the simulated store.
type server struct {
	traits                  lockfile.Traits
	storeOffset, serverSkew time.Duration
	// writeGap is how long after one attempt to write a name the next is throttled.
	writeGap time.Duration
	// parallel, if set, lets a process make so many requests at once. The run may then not repeat.
	parallel int

	blobs     map[string]*blob
	lastWrite map[string]time.Time
}

func newServer(traits lockfile.Traits) server {
	return server{traits: traits, blobs: map[string]*blob{}, lastWrite: map[string]time.Time{}}
}

// limitWrites makes the store Cloud Storage: one write a second to a name, across a network.
func (s *server) limitWrites() { s.writeGap = time.Second }

func (s *server) admitWrite(key string) bool {
	if time.Since(s.lastWrite[key]) < s.writeGap {
		return false
	}
	s.lastWrite[key] = time.Now()
	return true
}

// A blob is an object on the simulated server.
type blob struct {
	data     []byte
	crc      uint64
	version  lockfile.Version
	modified time.Time
	byHand   bool
	// body is the record in force, as the checks see it.
	body []byte
	// taker is the process that put the holder into that record.
	taker *process
	// closedAt is when a record that is closing became so.
	closedAt time.Time
}

func fault(kind lockfile.Fault) error {
	return &lockfile.StoreError{Fault: kind, Err: errors.New("simulated")}
}

// stamp reads the clock of one of the store's servers, which differ by under 1 s.
func (w *world) stamp(salt uint64) time.Time {
	skew := time.Duration(w.dice(salt).IntN(3)) * w.serverSkew / 2
	return time.Now().Add(w.storeOffset + skew).Truncate(time.Second)
}

// store returns the process's connection to the world's bucket.
func (p *process) store() lockfile.Store {
	if p.traits.Delete == lockfile.DeleteAfterClosing {
		return logStore{Log: appendlog.Log{Bucket: logBucket{p}}, deleter: deleter{p}}
	}
	return objectStore{deleter{p}}
}

type deleter struct{ p *process }

func (d deleter) Traits() lockfile.Traits { return d.p.traits }

func (d deleter) List(ctx context.Context, prefix string) iter.Seq2[lockfile.Entry, error] {
	return func(yield func(lockfile.Entry, error) bool) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		keys, err := send(ctx, d.p, request[[]string]{apply: func() ([]string, error) {
			return slices.Sorted(maps.Keys(d.p.blobs)), nil
		}})
		if err != nil {
			yield(lockfile.Entry{}, err)
		}
		for _, key := range keys {
			if strings.HasPrefix(key, prefix) && !yield(lockfile.Entry{Key: key}, nil) {
				return
			}
		}
	}
}

func (d deleter) Delete(ctx context.Context, key string, version lockfile.Version, signedAt time.Time) error {
	p := d.p
	conditional := p.traits.Delete == lockfile.DeleteIfVersion
	_, err := send(ctx, p, request[struct{}]{
		key: key, writes: true,
		// A proxy that repeats an unconditional delete is a stated limit.
		repeatable: conditional,
		hazardous:  !conditional,
		leaving: func() {
			if signedAt.IsZero() {
				signedAt = p.wall()
			}
		},
		apply: func() (none struct{}, err error) {
			old := p.blobs[key]
			switch {
			case conditional && (old == nil || old.version != version):
				return none, fault(lockfile.Conflict)
			case !conditional && p.stamp(1).Sub(signedAt).Abs() > signatureLife:
				return none, fault(lockfile.Denied)
			}
			p.change(p, key, nil)
			return none, nil
		},
	})
	return err
}

// objectStore has S3's versions: a hash of the body, so they can come back.
type objectStore struct{ deleter }

func versionOf(body []byte) lockfile.Version {
	sum := sha256.Sum256(body)
	return lockfile.Version(sum[:])
}

func (s objectStore) Get(ctx context.Context, key string) (lockfile.Object, error) {
	return send(ctx, s.p, request[lockfile.Object]{key: key, apply: func() (object lockfile.Object, err error) {
		object.Date = s.p.stamp(1)
		b := s.p.blobs[key]
		if b == nil {
			return object, fault(lockfile.NotFound)
		}
		object.Body, object.Version, object.Modified = b.data, b.version, b.modified
		return object, nil
	}})
}

func (s objectStore) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	return s.Replace(ctx, key, body, "")
}

func (s objectStore) Replace(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	p := s.p
	return send(ctx, p, request[lockfile.Receipt]{key: key, writes: true, repeatable: true, apply: func() (lockfile.Receipt, error) {
		if old := p.blobs[key]; old == nil && version != "" || old != nil && old.version != version {
			return lockfile.Receipt{}, fault(lockfile.Conflict)
		}
		b := &blob{data: body, body: body, version: versionOf(body), modified: p.stamp(2)}
		p.change(p, key, b)
		return lockfile.Receipt{Version: b.version, Date: p.stamp(1)}, nil
	}})
}

// logStore is the real append log, on a bucket with OSS's rules.
type logStore struct {
	appendlog.Log
	deleter
}

type logBucket struct{ p *process }

func (l logBucket) Append(ctx context.Context, key string, position int64, data []byte) (appendlog.State, error) {
	p := l.p
	return send(ctx, p, request[appendlog.State]{key: key, writes: true, repeatable: true, apply: func() (appendlog.State, error) {
		var b blob
		if old := p.blobs[key]; old != nil {
			b = *old
		}
		if b.byHand || int64(len(b.data)) != position {
			return appendlog.State{}, fault(lockfile.Conflict)
		}
		if bytes.Contains(data[:min(len(data), 32)], hexCRC(b.crc)) {
			b.body = data // its writer meant it for this log
		}
		b.data, b.crc, b.modified = append(b.data, data...), appendlog.Checksum(b.crc, data), p.stamp(2)
		p.change(p, key, &b)
		return appendlog.State{Size: int64(len(b.data)), CRC: b.crc, Date: p.stamp(1)}, nil
	}})
}

func (l logBucket) Tail(ctx context.Context, key string, n int64) (appendlog.Tail, error) {
	return send(ctx, l.p, request[appendlog.Tail]{key: key, apply: func() (tail appendlog.Tail, err error) {
		tail.Date = l.p.stamp(1)
		b := l.p.blobs[key]
		if b == nil {
			return tail, fault(lockfile.NotFound)
		}
		tail.Size, tail.CRC, tail.Modified, tail.Appendable = int64(len(b.data)), b.crc, b.modified, !b.byHand
		tail.Data = b.data[max(0, tail.Size-n):]
		return tail, nil
	}})
}

func hexCRC(crc uint64) []byte { return fmt.Appendf(nil, "%016x", crc) }
