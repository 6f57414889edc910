// Package turn keeps apart the runs that borrow one holder's lock, by the rules of the
// lock itself. They are all on the holder's machine, so a flock does that: it costs no
// request, and ends with its process.
package turn

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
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
	Slot string
	// in is the scope in which it was taken.
	in    string
	mark  mark
	files []*lockedFile
}

// A mark tells the runs inside a turn's job where they contend. A turn at the whole lock
// opens a new scope, so that they wait for each other and not for it. A turn at a part
// leaves them in its own scope, beside the holders of the other parts.
type mark struct {
	Hold, Scope, Part string
	// Depth is the number of turns at the same hold around this one.
	Depth int
}

// These parts are not slots.
const wholePart, readerPart = "whole", "reader"

func (m mark) String() string { return fmt.Sprintf("%s:%s:%s:%d", m.Hold, m.Scope, m.Part, m.Depth) }

// marksAround returns those of the runs and the scripts around this process, outermost first.
func marksAround(hold string) (marks []mark) {
	for entry := range strings.FieldsSeq(os.Getenv(Variable)) {
		if fields := strings.Split(entry, ":"); len(fields) == 4 {
			depth, _ := strconv.Atoi(fields[3])
			marks = append(marks, mark{fields[0], fields[1], fields[2], depth})
		}
	}
	for _, s := range scriptsAround() {
		for _, t := range s.Turns {
			marks = append(marks, t.Mark)
		}
	}
	marks = slices.DeleteFunc(marks, func(m mark) bool { return m.Hold != hold })
	slices.SortStableFunc(marks, func(a, b mark) int { return a.Depth - b.Depth })
	return marks
}

// scopeWithin returns the scope in which a process inside the marks contends, and the parts
// that those marks have there.
func scopeWithin(marks []mark) (scope string, parts []string) {
	for _, m := range marks {
		if m.Part == wholePart {
			scope, parts = m.Scope, nil
		} else {
			parts = append(parts, m.Part)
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
	around := marksAround(hold)
	scope, partsAround := scopeWithin(around)
	whole := !r.Shared && len(r.Slots) == 0
	slots := slices.DeleteFunc(slices.Clone(r.Slots), func(slot string) bool { return slices.Contains(partsAround, digest(slot)) })
	if whole && len(partsAround) > 0 || len(r.Slots) > 0 && len(slots) == 0 {
		return nil, ErrWaitsForItself
	}

	main, err := tryLock(digest(hold, scope), whole)
	if main == nil {
		return nil, err
	}
	t := &Turn{in: scope, mark: mark{hold, scope, readerPart, len(around)}, files: []*lockedFile{main}}
	switch taken := scriptParts(hold, scope); {
	case slices.Contains(taken, wholePart), whole && len(taken) > 0:
	case whole:
		t.mark.Scope, t.mark.Part = rand.Text(), wholePart
		return t, nil
	case r.Shared:
		return t, nil
	default:
		if err = t.trySlots(slots); t.Slot != "" {
			return t, nil
		}
	}
	main.release()
	return nil, err
}

// trySlots gives the turn the first of the slots that is free, if one is.
func (t *Turn) trySlots(slots []string) error {
	for _, slot := range slots {
		own, err := tryLock(digest(t.mark.Hold, t.in, slot), true)
		switch {
		case err != nil:
			return err
		case own == nil:
		case slices.Contains(scriptParts(t.mark.Hold, t.in), digest(slot)):
			own.release()
		default:
			t.Slot, t.mark.Part, t.files = slot, digest(slot), append(t.files, own)
			return nil
		}
	}
	return nil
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
