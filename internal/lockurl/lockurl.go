// Package lockurl reads a lock's URL, for the command and for the library.
package lockurl

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// A URL gives a vendor, a bucket and a name, which may be empty.
type URL struct {
	// Vendor is the text of a providers.Vendor.
	Vendor       string
	Bucket, Name string
}

var vendors = map[string]string{"gs": "GCP", "azblob": "AZURE", "oss": "ALIBABA", "s3": "AWS", "file": "LOCAL"}

// Is reports whether text is meant as a URL. It also accepts a known scheme with
// too few slashes, so that the slip is reported instead of naming some other lock.
func Is(text string) bool {
	scheme, _, found := strings.Cut(text, ":/")
	_, known := vendors[strings.ToLower(scheme)]
	return strings.Contains(text, "://") || found && known
}

// Parse takes the name as written, with no percent-decoding, as the vendors' own
// tools do. Its errors do not repeat the text, which may hold a token.
func Parse(text string) (URL, error) {
	scheme, rest, found := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	vendor, known := vendors[scheme]
	if !found || !known {
		return URL{}, errors.New("a lock URL looks like gs://BUCKET/NAME, azblob://CONTAINER/NAME, oss://BUCKET/NAME, s3://BUCKET/NAME or file:///DIR/NAME")
	}
	if scheme == "file" {
		return parseFile(filepath.ToSlash(rest))
	}
	bucket, name, _ := strings.Cut(rest, "/")
	if bucket == "" || strings.ContainsAny(bucket, "@:?") || carriesSettings(name) && !IsInherited(text) {
		return URL{}, fmt.Errorf("write %s://BUCKET/NAME; keys, endpoint and region have settings of their own", scheme)
	}
	return URL{Vendor: vendor, Bucket: bucket, Name: name}, nil
}

// parseFile reads what follows file://. On Windows that may begin with a drive, with or
// without the third slash.
func parseFile(rest string) (URL, error) {
	if onDrive := strings.TrimPrefix(rest, "/"); strings.HasSuffix(filepath.VolumeName(onDrive), ":") && filepath.IsAbs(onDrive) {
		rest = onDrive
	} else if !strings.HasPrefix(rest, "/") {
		example := "file:///var/lock/backup"
		if runtime.GOOS == "windows" {
			example = "file:///C:/locks/backup"
		}
		return URL{}, errors.New("a file URL has three slashes and an absolute path, as in " + example)
	}
	dir, name := path.Split(rest)
	return URL{Vendor: vendors["file"], Bucket: filepath.Clean(dir), Name: name}, nil
}

// IsInherited reports whether cloudlock itself gave the URL to this job or hook, so
// that all of it is known to be a lock's name.
func IsInherited(text string) bool {
	return text == os.Getenv("CLOUDLOCK_HELD_LOCK") || text == os.Getenv("CLOUDLOCK_RUN_LOCK")
}

// carriesSettings recognises the query of a signed URL, or of another tool's bucket
// URL. Taken for part of the name, it would choose another lock and put a secret in
// every log. Any other question mark belongs to the name.
func carriesSettings(name string) bool {
	const parameters = `sig|region|endpoint|profile|storage_account|[\w-]*(signature|credential|token|secret|password|access_?key)[\w-]*`
	_, query, found := strings.Cut(name, "?")
	return found && regexp.MustCompile(`(?i)(^|&)(`+parameters+`)=`).MatchString(query)
}
