// Package cause names the reasons behind some of lockfile's errors. The library
// states each rule once, in its own words, and the command adds the advice that
// names a flag.
package cause

import "errors"

// Options that do not go together.
var (
	ErrEndlessRun      = errors.New("a run needs a finite lease, which is renewed for as long as the job lasts")
	ErrPeriodAndKey    = errors.New("a run is for a period or for a key, not both")
	ErrNothingToRepeat = errors.New("running again needs a period, a key or a sequence, and retrying needs a period or a key")
	ErrStepOptions     = errors.New("a step under an acquired lock has no period, key, sequence, slot, minimum hold, labels or keeping of its own")
)

// ErrEndlessLease is why an unlock cannot wait.
var ErrEndlessLease = errors.New("the lease never ends, so there is nothing to wait for")

// Objects that are not usable locks.
var (
	ErrFromJava  = errors.New("the Java cloud-lock library wrote it")
	ErrDamaged   = errors.New("its record is damaged")
	ErrUnrelated = errors.New("cloudlock did not write it")
)

// Slots.
var (
	ErrSlotCount   = errors.New("a lock has from 1 to 256 slots")
	ErrSlotName    = errors.New("a pool has up to 64 different names, each of up to 40 letters, digits, dots, underscores or hyphens")
	ErrTrackedSlot = errors.New("a lock that is taken by slot has no period, key or sequence")
	ErrNoSuchSlot  = errors.New("it has no such slot")
)
