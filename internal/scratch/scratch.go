// Package scratch tests a store's conditional writes on a short-lived object.
package scratch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"strings"
)

const infix = ".cloudlock-probe-"

// Key returns a new key that begins with the lock's, so that a policy which
// covers the lock by prefix covers it too.
func Key(lock string) string { return lock + infix + strings.ToLower(rand.Text()[:12]) }

// IsKey reports whether key came from Key.
func IsKey(key string) bool { return strings.Contains(key, infix) }

// Body returns contents that differ from call to call, as some stores derive a
// version from them.
func Body() []byte { return []byte("cloudlock scratch object, safe to delete: " + rand.Text() + "\n") }

// ErrIgnored says that the store accepted a write that it should have refused.
var ErrIgnored = errors.New("it ignores write conditions")

// Advice is for the user of a store that fails the proof.
const Advice = "use a store that enforces conditions on writes, and no proxy that drops them; on Ceph, use a bucket without versioning"

// Prove makes four writes to a new object: a create and a replace that must each
// be applied once, and refused when repeated. It returns how many went as they
// should before the first error. put writes a new [Body] if the object is at the
// given version, and creates the object when given none.
func Prove[V ~string](put func(V) (V, error), isConflict func(error) bool) (passed int, err error) {
	var version V
	for ; passed < 4; passed += 2 {
		written, err := put(version)
		if err != nil {
			return passed, err
		}
		if _, err := put(version); !isConflict(err) {
			return passed + 1, cmp.Or(err, ErrIgnored)
		}
		version = written
	}
	return passed, nil
}
