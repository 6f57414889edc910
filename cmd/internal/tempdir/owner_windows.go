package tempdir

import "io/fs"

// On Windows each user has a temporary directory of their own.
func ownedByUs(fs.FileInfo) bool { return true }
