// Package turn keeps apart the runs that borrow one holder's lock, by the rules of the
// lock itself. They are all on the holder's machine, so a flock does that: it costs no
// request, and ends with its process.
package turn

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"slices"
	"strings"
)

// Variable lists the turns of the runs around a process.
const Variable = "CLOUDLOCK_HELD_TURNS"

// ErrWaitsForItself means that only the end of a turn around the caller could give it one.
var ErrWaitsForItself = errors.New("a run around this one has the turn")

// A Request asks for a turn at the whole of a lock, unless it has Shared or Slots.
type Request struct {
	// Hold names what is borrowed. Only requests for the same Hold contend.
	Hold   string
	Shared bool
	// Slots are those of which any one will do.
	Slots []string
}

// A Turn lasts until it is ended, or until every process that has its files has died.
type Turn struct {
	// Slot is the one that it is for, if the request had Slots.
	Slot  string
	mark  mark
	files []*lockedFile
}

// A mark tells the runs inside a turn's job where they contend. A turn at the whole lock
// opens a new scope, so that they wait for each other and not for it. A turn at a part
// leaves them in its own scope, beside the holders of the other parts.
type mark struct{ hold, scope, part string }

// These parts are not slots.
const wholePart, readerPart = "whole", "reader"

func (m mark) String() string { return m.hold + ":" + m.scope + ":" + m.part }

// marksAround returns the scope in which this process contends for a hold, and the parts
// that the runs around it have there.
func marksAround(hold string) (scope string, parts []string) {
	for entry := range strings.FieldsSeq(os.Getenv(Variable)) {
		switch fields := strings.Split(entry, ":"); {
		case len(fields) != 3 || fields[0] != hold:
		case fields[2] == wholePart:
			scope, parts = fields[1], nil
		default:
			parts = append(parts, fields[2])
		}
	}
	return scope, parts
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// Try takes a turn if that needs no wait, and otherwise returns nil.
func Try(r Request) (*Turn, error) {
	hold := digest(r.Hold)
	scope, partsAround := marksAround(hold)
	whole := !r.Shared && len(r.Slots) == 0
	slots := slices.DeleteFunc(slices.Clone(r.Slots), func(slot string) bool { return slices.Contains(partsAround, digest(slot)) })
	if whole && len(partsAround) > 0 || len(r.Slots) > 0 && len(slots) == 0 {
		return nil, ErrWaitsForItself
	}

	main, err := tryLock(digest(hold, scope), whole)
	switch {
	case main == nil:
		return nil, err
	case whole:
		return &Turn{mark: mark{hold, rand.Text(), wholePart}, files: []*lockedFile{main}}, nil
	case r.Shared:
		return &Turn{mark: mark{hold, scope, readerPart}, files: []*lockedFile{main}}, nil
	}
	for _, slot := range slots {
		var own *lockedFile
		if own, err = tryLock(digest(hold, scope, slot), true); err != nil {
			break
		}
		if own != nil {
			return &Turn{Slot: slot, mark: mark{hold, scope, digest(slot)}, files: []*lockedFile{main, own}}, nil
		}
	}
	main.release()
	return nil, err
}

// Files returns the open files that hold the turn.
func (t *Turn) Files() (files []*os.File) {
	for _, f := range t.files {
		files = append(files, f.file)
	}
	return files
}

// End gives up the turn.
func (t *Turn) End() {
	for _, f := range t.files {
		f.release()
	}
}

// Environment returns the value of [Variable] for a job that runs in these turns.
func Environment(turns []*Turn) string {
	entries := strings.Fields(os.Getenv(Variable))
	for _, t := range turns {
		entries = append(entries, t.mark.String())
	}
	return strings.Join(entries, " ")
}
