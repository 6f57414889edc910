//go:build !linux

package guard

import "os"

// ClaimGuards assumes that the guards are above this process. Only Linux keeps an
// orphan among its guard's descendants, where that can be checked.
func ClaimGuards(int) (claims []*os.File, guarded bool) { return nil, true }

func stopLending() bool { return true }
