//go:build !linux

package guard

import "os"

// ClaimGuards assumes that there is a guard above this process. Only Linux keeps an
// orphan among its guard's descendants, where that can be checked.
func ClaimGuards() (claims []*os.File, guarded bool) { return nil, true }

func stopLending() bool { return true }
