// Package setting checks the settings that the cloud providers share.
package setting

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
)

// Errorf returns the error for a setting that is missing or malformed.
func Errorf(which cause.Setting, format string, args ...any) error {
	return &cause.SettingError{Setting: which, Err: fmt.Errorf(format, args...)}
}

// CheckBucket refuses a name that no vendor allows, and that would change the
// meaning of a URL. Finer rules are left to the store.
func CheckBucket(name string) error {
	if name == "" {
		return Errorf(cause.Bucket, "no bucket is named")
	}
	if !IsName(name, "._-$") || strings.Trim(name, ".") == "" {
		return Errorf(cause.Bucket, "the bucket's name is not valid: give the name alone, and put any path in the lock's name") // it may be a pasted secret
	}
	return nil
}

// CheckKeyPair refuses half a pair of static keys, and keys that cannot go in a
// header. The names are those of the two settings.
func CheckKeyPair(id, key, idName, keyName string) error {
	switch {
	case id != "" && key == "":
		return fmt.Errorf("%s is set but %s is not: set both, or neither to use the machine's identity", idName, keyName)
	case id == "" && key != "":
		return fmt.Errorf("%s is set but %s is not: set both, or neither to use the machine's identity", keyName, idName)
	case strings.ContainsAny(id+key, "\r\n\x00"):
		return fmt.Errorf("%s or %s holds a line break: remove it", idName, keyName)
	}
	return nil
}

// IsName reports whether s consists of ASCII letters, digits and the characters
// in extra.
func IsName(s, extra string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		isLetter, isDigit := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z', '0' <= r && r <= '9'
		return !isLetter && !isDigit && !strings.ContainsRune(extra, r)
	})
}

// ParseEndpoint reads an endpoint setting; one without a scheme means https.
// Its errors complete the sentence "the endpoint …" and never quote the value,
// which may hold a secret.
func ParseEndpoint(s string) (*url.URL, error) {
	if before, _, _ := strings.Cut(s, "?"); !strings.Contains(before, "://") {
		s = "https://" + s
	}
	u, err := url.Parse(s)
	switch {
	case err != nil || u.Hostname() == "":
		return nil, errors.New("is not a URL: write it as https://HOST or https://HOST:PORT")
	case u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("must begin with https:// or http://")
	case u.User != nil:
		return nil, errors.New("must not hold a user name or password: keys belong in accessId and accessKey")
	}
	if port := u.Port(); port != "" {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, errors.New("has a port outside 1 to 65535")
		}
	}
	u.Host = strings.ToLower(u.Host)
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
	u.Fragment, u.RawFragment, u.ForceQuery = "", "", false
	return u, nil
}

// IsBareHost reports whether host is an address or a one-word name such as
// localhost, under which a bucket can have no name of its own.
func IsBareHost(host string) bool {
	return net.ParseIP(host) != nil || !strings.Contains(host, ".")
}
