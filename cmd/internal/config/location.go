package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/cloudlock-cli/cloudlock/internal/lockurl"
	"github.com/cloudlock-cli/cloudlock/providers"
)

// A Scope says what a command acts on.
type Scope struct {
	// Many is set for a command that needs no lock name.
	Many bool
	// Prefix narrows such a command. It may be a URL.
	Prefix string
	// NameOptional is set for a command that uses the lock's name if there is one.
	NameOptional bool
	// Strict makes an error of a slip in the settings, such as quotes that became part of
	// a name. It is for a command that takes or pauses a lock, or vouches for the settings.
	// The others only warn, so that a lock which exists under such a name can still be
	// seen, released and destroyed.
	Strict bool
}

// A Target is a store, and a name in it.
type Target struct {
	Location providers.Location
	// BucketFromURL is set when a URL, and no setting of its own, gave the bucket.
	BucketFromURL bool
	Namespace     string
	// Name is the lock's, or the prefix for a command that acts on many.
	Name string
	// Settings lists what was set, and where.
	Settings []Setting
}

// Key returns the name or the prefix as the store has it, with the namespace.
func (t Target) Key() string {
	if t.Namespace == "" {
		return t.Name
	}
	return strings.TrimSuffix(t.Namespace, "/") + "/" + t.Name
}

// ErrNoVendor says that no setting names a store.
var ErrNoVendor = &Error{
	Problem: "no vendor is set, so there is nowhere to put the lock",
	Hint:    "pass --lock gs://BUCKET/NAME (or azblob://, oss://, s3://), try --vendor local --lock NAME on one machine, or put vendor, bucketName and lockFile in " + fileName,
}

// locate works out what a command acts on.
func (s *sources) locate(scope Scope) (Target, error) {
	if lockurl.Is(scope.Prefix) {
		return s.resolve(entry{withDirectorySlash(scope.Prefix), fromFlag, "the prefix"})
	}
	lock := s.get(lockKey)
	// A command that is told its bucket, and acts on many locks, has no use for one's URL.
	if scope.Many && s.get(bucketKey).origin == fromFlag && s.get(vendorKey).origin == fromFlag {
		lock = entry{}
	}
	t, err := s.resolve(lock)
	if scope.Many {
		t.Name, t.Namespace = scope.Prefix, s.get(namespaceKey).text
	} else if err == nil && t.Name == "" && !scope.NameOptional {
		err = &Error{Problem: "no lock name is set", Hint: lockKey.ways("NAME") + "; a URL ends in /NAME"}
	}
	return t, err
}

// resolve finds the store for one name or URL, and leaves s as it was. Nothing is
// guessed: a wrong guess would let two hosts each believe that they hold the lock.
func (s *sources) resolve(lock entry) (Target, error) {
	t := Target{Name: lock.text, Namespace: s.get(namespaceKey).text}
	vendorEntry := s.get(vendorKey)
	vendor, err := parseVendor(vendorEntry.text)
	if err != nil && vendorEntry.origin != unset {
		return t, vendorEntry.invalid(err)
	}
	if lockurl.Is(lock.text) {
		link, err := lockurl.Parse(lock.text)
		if err != nil {
			return t, lock.invalid(err)
		}
		// A URL overrides a weaker source, and has to agree with any other.
		if vendorEntry.origin >= lock.origin && string(vendor) != link.Vendor {
			return t, contradiction(vendorEntry, lock)
		}
		if bucket := s.get(bucketKey); bucket.origin >= lock.origin && !isIn(link, bucket.text) {
			return t, contradiction(bucket, lock)
		}
		vendor = providers.Vendor(link.Vendor)
		t = Target{Name: link.Name, BucketFromURL: true, Location: providers.Location{Bucket: link.Bucket}}
	}
	if vendor == "" {
		return t, ErrNoVendor
	}

	own := newSources(s.flags, s.file.forVendor(vendor))
	t.Location = providers.Location{
		Vendor: vendor, Bucket: cmp.Or(t.Location.Bucket, own.get(bucketKey).text),
		Endpoint: own.get(endpointKey).text, Region: own.get(regionKey).text,
		AccessID: own.get(accessIDKey).text, AccessKey: own.get(accessKeyKey).text,
	}
	t.Settings = own.settings(t, lock.place)
	switch {
	case t.Location.Bucket == "" && vendor != providers.Local:
		return t, &Error{Problem: "no bucket is set for " + string(vendor), Hint: bucketKey.ways("BUCKET")}
	case lockurl.Is(t.Location.Bucket):
		return t, &Error{Problem: own.get(bucketKey).place + " is a URL", Hint: "give the bucket's bare name, or pass the whole URL as --lock"}
	}
	return t, nil
}

// withDirectorySlash lets a prefix name a local directory without its last slash.
func withDirectorySlash(prefix string) string {
	if link, _ := lockurl.Parse(prefix); link.Vendor == string(providers.Local) {
		if info, err := os.Stat(filepath.Join(link.Bucket, link.Name)); err == nil && info.IsDir() {
			return prefix + "/"
		}
	}
	return prefix
}

// isIn reports whether a URL lies in the bucket. A file URL does not show where the
// directory ends and a name such as team/backup begins.
func isIn(link lockurl.URL, bucket string) bool {
	if link.Vendor != string(providers.Local) {
		return link.Bucket == bucket
	}
	dir, err := filepath.Abs(bucket)
	if err != nil {
		return false
	}
	inside, err := filepath.Rel(dir, link.Bucket)
	return err == nil && filepath.IsLocal(inside)
}

func contradiction(setting, link entry) error {
	return &Error{
		Problem: fmt.Sprintf("%s contradicts the URL given as %s", setting.place, link.place),
		Hint:    "a lock URL already gives the vendor and the bucket: drop one of the two",
	}
}

// forVendor leaves out what the file says about another vendor's store, so that
// one vendor's credentials never go to another's endpoint.
func (f propertiesFile) forVendor(vendor providers.Vendor) propertiesFile {
	link, _ := lockurl.Parse(f.values[lockKey])
	named := cmp.Or(f.values[vendorKey], link.Vendor)
	var ignored []key
	if named != "" && vendorNames[strings.ToLower(named)] != vendor {
		ignored = []key{bucketKey, endpointKey, regionKey, accessIDKey, accessKeyKey}
	} else if vendor == providers.GCP {
		// The Java library ignores these, so its files may hold anything there.
		ignored = []key{endpointKey, accessIDKey, accessKeyKey}
	}
	f.values = maps.Clone(f.values)
	for _, k := range ignored {
		delete(f.values, k)
	}
	return f
}

// A Setting is a value in effect, fit to be shown.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

func (s *sources) settings(t Target, linkPlace string) []Setting {
	var shown []Setting
	for _, k := range keys {
		given := s.get(k)
		setting := Setting{Name: k.property, Value: given.text, Source: given.place}
		switch {
		case t.BucketFromURL && k == vendorKey:
			setting.Value, setting.Source = string(t.Location.Vendor), linkPlace
		case t.BucketFromURL && k == bucketKey:
			setting.Value, setting.Source = t.Location.Bucket, linkPlace
		case setting.Value == "", k == namespaceKey && t.Namespace == "":
			continue
		case k.secret:
			setting.Value = "(hidden)"
		case k == endpointKey:
			setting.Value = withoutSecrets(setting.Value)
		}
		shown = append(shown, setting)
	}
	return shown
}

// withoutSecrets drops an endpoint's password and its query, which may be a SAS.
func withoutSecrets(endpoint string) string {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || strings.ContainsAny(u.Host+u.Path, "=;") {
		return "(hidden)"
	}
	return u.Scheme + "://" + u.Host + u.Path
}
