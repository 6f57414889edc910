// Package appendlog builds create-if-absent and replace-if-version on a store
// whose only conditional write is an append at a given position.
//
// The object is a log, and its value is its last valid entry. A position can
// repeat after a delete and a new create, so a late append can land on a
// stranger's log. Each entry therefore holds the checksum of what its writer
// believed to precede it, and counts only if that belief was right.
//
// It is not API. It stands outside internal so that the simulation in lockfile can run it.
package appendlog

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A Bucket is the store under a [Log]. Its errors are [lockfile.StoreError]s.
type Bucket interface {
	// Append adds data to the object if it is appendable and position is its
	// length; position 0 creates it. Otherwise it is a [lockfile.Conflict].
	Append(ctx context.Context, key string, position int64, data []byte) (State, error)

	// Tail reads the last n bytes of the object, or all of a shorter one. A
	// missing object is [lockfile.NotFound], with the Date set.
	Tail(ctx context.Context, key string, n int64) (Tail, error)
}

// A State describes a whole object.
type State struct {
	Size int64
	// CRC is the [Checksum] of all its bytes.
	CRC uint64
	// Date is the store's clock when it answered.
	Date time.Time
}

// A Tail is the end of an object. A [Log] does not modify or keep its Data.
type Tail struct {
	State
	Data       []byte
	Modified   time.Time
	Appendable bool
}

// A Log gives a [Bucket] the Get, Create and Replace of a [lockfile.Store].
type Log struct{ Bucket Bucket }

const (
	// firstTail holds the last entry of any record that needs few escapes.
	firstTail = lockfile.MaxRecordSize + 1<<10
	// lastTail bounds the search behind stale entries. Each of those is a late
	// request that happened to name the exact length, so they are few.
	lastTail = 16 * firstTail
	// maxLine is the longest entry: a record with every byte escaped.
	maxLine = headerSize + 2*lockfile.MaxRecordSize + 1
)

// Get returns the last valid entry. An object that has none is returned as it
// is, or as opaque if it is too large to be a record.
func (l Log) Get(ctx context.Context, key string) (lockfile.Object, error) {
	// Looking further back reads a longer tail, not an earlier page, so all the
	// bytes that are judged together come from one state of the object.
	for n := int64(firstTail); ; n *= 4 {
		tail, err := l.Bucket.Tail(ctx, key, n)
		if err != nil {
			return lockfile.Object{Receipt: lockfile.Receipt{Date: tail.Date}}, err
		}
		body, found, further := lastValid(tail)
		if further && n < lastTail {
			continue
		}
		object := lockfile.Object{
			Receipt:  lockfile.Receipt{Version: endOf(tail).version(), Date: tail.Date, Size: tail.Size},
			Modified: tail.Modified,
		}
		switch {
		case found && len(body) <= lockfile.MaxRecordSize:
			object.Body = body
		case tail.Size <= lockfile.MaxRecordSize:
			object.Body = append([]byte{}, tail.Data...)
		default:
			object.Opaque = true
		}
		return object, nil
	}
}

// lastValid searches tail from its end. If it finds nothing, further says
// whether the object looks like a log with more before the tail.
func lastValid(tail Tail) (body []byte, found, further bool) {
	if !tail.Appendable {
		return nil, false, false
	}
	data, whole := tail.Data, int64(len(tail.Data)) == tail.Size
	further = !whole && bytes.HasSuffix(data, []byte("\n"))
	for end := len(data); end > 0; {
		start := bytes.LastIndexByte(data[:end-1], '\n') + 1
		if start == 0 && !whole {
			return nil, false, further && end < maxLine // the line begins before the tail
		}
		before, escaped, ok := parseEntry(data[start:end])
		if ok && Checksum(before, data[start:]) == tail.CRC {
			return unescape(escaped), true, false
		}
		further = further && (ok || end-start == 1)
		end = start
	}
	return nil, false, false
}

// Create starts a log. It cannot tell an empty appendable object from none.
func (l Log) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	return l.append(ctx, key, end{kind: atLineStart}, body)
}

// Replace appends an entry that is valid only if the log is still at version.
func (l Log) Replace(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	at, ok := parseVersion(version)
	if !ok {
		return lockfile.Receipt{}, conflict("the version is not one of this store's")
	}
	if at.kind == sealed {
		return lockfile.Receipt{}, &lockfile.StoreError{
			Fault: lockfile.Unusable,
			Err:   errors.New("the object cannot be appended to, so it cannot be replaced safely"),
			Hint:  "delete it, or choose another lock name",
		}
	}
	return l.append(ctx, key, at, body)
}

func (l Log) append(ctx context.Context, key string, at end, body []byte) (lockfile.Receipt, error) {
	data := make([]byte, 0, headerSize+len(body)+16)
	if at.kind == midLine {
		data = append(data, '\n')
	}
	data = appendEntry(data, Checksum(at.crc, data), body)
	state, err := l.Bucket.Append(ctx, key, at.size, data)
	if err != nil {
		return lockfile.Receipt{}, err
	}
	if state.CRC != Checksum(at.crc, data) {
		return lockfile.Receipt{}, conflict("another log has taken the place of the one that was read")
	}
	version := end{kind: atLineStart, size: state.Size, crc: state.CRC}.version()
	return lockfile.Receipt{Version: version, Date: state.Date, Size: state.Size}, nil
}

func conflict(message string) error {
	return &lockfile.StoreError{Fault: lockfile.Conflict, Err: errors.New(message)}
}

// An end is where the next entry would go. It is what a version encodes.
type end struct {
	kind endKind
	size int64
	crc  uint64
}

type endKind byte

const (
	atLineStart endKind = 'L'
	midLine     endKind = 'M' // after foreign bytes with no final line feed
	sealed      endKind = 'S' // not appendable; or empty, where an append would also create
)

func endOf(tail Tail) end {
	at := end{kind: atLineStart, size: tail.Size, crc: tail.CRC}
	if !tail.Appendable || len(tail.Data) == 0 {
		at.kind = sealed
	} else if tail.Data[len(tail.Data)-1] != '\n' {
		at.kind = midLine
	}
	return at
}

func (e end) version() lockfile.Version {
	text := append(make([]byte, 0, 40), byte(e.kind))
	text = append(strconv.AppendInt(text, e.size, 10), '-')
	return lockfile.Version(strconv.AppendUint(text, e.crc, 16))
}

func parseVersion(version lockfile.Version) (end, bool) {
	if version == "" {
		return end{}, false
	}
	kind := endKind(version[0])
	sizeText, crcText, _ := strings.Cut(string(version[1:]), "-")
	size, sizeErr := strconv.ParseInt(sizeText, 10, 64)
	crc, crcErr := strconv.ParseUint(crcText, 16, 64)
	known := kind == sealed || size > 0 && (kind == atLineStart || kind == midLine)
	return end{kind, size, crc}, known && sizeErr == nil && crcErr == nil
}
