// Package scratch names and fills the short-lived objects on which a store is
// tested.
package scratch

import (
	"crypto/rand"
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
