// Package soak runs real binaries against real servers while requests fail and
// processes are killed and stopped at random.
package soak
