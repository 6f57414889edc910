package guard

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// A borrower is a run that has no lease of its own, and counts on a guard above it to
// stop it. It holds a shared flock on that guard's directory of descriptors in /proc,
// which only the guard's own user can open. A guard that is about to leave its children
// running takes the same flock exclusively, so neither can miss the other.

// ClaimGuards keeps the guards above this process from leaving it behind, for as long as
// the returned files are open. It reports whether there are at least as many as needed,
// and assumes so if /proc does not tell.
func ClaimGuards(needed int) (claims []*os.File, guarded bool) {
	for {
		guards, complete := guardsAbove()
		for _, entry := range guards {
			claim, err := lockDescriptors(strconv.Itoa(entry), syscall.LOCK_SH)
			if errors.Is(err, syscall.EWOULDBLOCK) {
				return claims, false
			}
			if err == nil {
				claims = append(claims, claim)
			}
		}
		// An ancestor may have ended meanwhile.
		if again, completeAgain := guardsAbove(); slices.Equal(guards, again) && complete == completeAgain {
			return claims, len(guards) >= needed || !complete
		}
	}
}

// guardsAbove returns the entries in /proc of the guards among this process's ancestors,
// and whether /proc showed every ancestor.
func guardsAbove() (guards []int, complete bool) {
	for entry := findProcfs().self; ; {
		p, ok := readStat(entry)
		if p.name == Name {
			guards = append(guards, entry)
		}
		if entry = p.parent; entry == 0 {
			return guards, ok
		}
	}
}

// closedToBorrowers keeps the guard's own flock until it exits.
var closedToBorrowers *os.File

// stopLending fails while this guard has a borrower, and otherwise turns later ones away.
func stopLending() bool {
	if closedToBorrowers != nil {
		return true
	}
	var err error
	closedToBorrowers, err = lockDescriptors("self", syscall.LOCK_EX)
	return !errors.Is(err, syscall.EWOULDBLOCK)
}

func lockDescriptors(entry string, how int) (*os.File, error) {
	dir, err := os.Open("/proc/" + entry + "/fd")
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), how|syscall.LOCK_NB); err != nil {
		_ = dir.Close()
		return nil, err
	}
	return dir, nil
}
