package testenv

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers"
)

// A Kind is a kind of store, and the server that stands in for it.
type Kind string

// The kinds of store.
const (
	GCS   Kind = "gcs"   // fake-gcs-server, which ignores the condition on a delete
	Azure Kind = "azure" // Azurite
	OSS   Kind = "oss"   // package ossfake
	S3    Kind = "s3"    // versitygw, as an endpoint that is not AWS
	AWS   Kind = "aws"   // versitygw under an amazonaws.com name; its conditional delete is racy
	MinIO Kind = "minio" // a second S3, which applies a replace to a missing object
	Ceph  Kind = "ceph"  // a third, which refuses an ETag in quotes
	Local Kind = "local"
)

// Kinds has one Kind for each provider.
var Kinds = []Kind{GCS, Azure, OSS, S3, Local}

// A Bucket is one test's bucket.
type Bucket struct {
	Kind Kind
	// Name is the bucket's name, or the directory.
	Name string

	server  *server
	baseEnv []string
}

// NewBucket returns an empty bucket. If its server is not installed the test is
// skipped; with CLOUDLOCK_TEST_REQUIRE_SERVERS=1 or CI=true it fails.
func NewBucket(t testing.TB, k Kind) *Bucket {
	t.Helper()
	b := &Bucket{Kind: k, Name: "b" + randomName(), baseEnv: BaseEnv(t)}
	if k == Local {
		b.Name = t.TempDir()
		return b
	}
	var err error
	b.server, err = map[Kind]func() (*server, error){GCS: startGCS, Azure: startAzure, OSS: startOSS, S3: startS3, AWS: startS3, MinIO: startMinIO, Ceph: startCeph}[k]()
	if absent, ok := errors.AsType[missingError](err); ok {
		program := absent.program
		if _, noInstaller := exec.LookPath(program.Installer()); program.Optional() && noInstaller != nil && os.Getenv("CI") != "true" {
			skip(t, fmt.Errorf("%s is installed with %s, which is missing", program.Name, program.Installer()))
		}
		missing(t, err)
	}
	must(t, err)
	switch k {
	case GCS:
		b.call(t, http.MethodPost, "/storage/v1/b", nil, fmt.Appendf(nil, `{"name": %q}`, b.Name))
	case Azure:
		b.call(t, http.MethodPut, "/"+b.server.id+"/"+b.Name+"?restype=container", nil, nil)
	case OSS:
		b.server.oss.CreateBucket(b.Name)
	default:
		b.call(t, http.MethodPut, "/"+b.Name, nil, nil)
	}
	if k == AWS {
		process.sandbox.routes.Store(awsHost(b.server.addr), b.server.addr)
	}
	return b
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awsHost is the name under which the sandbox reaches a loopback address.
func awsHost(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return awsDomain + ":" + port
}

// Location returns the settings that reach the bucket.
func (b *Bucket) Location() providers.Location {
	if b.Kind == Local {
		return providers.Location{Vendor: providers.Local, Bucket: b.Name}
	}
	return b.locationAt("http", b.server.addr)
}

func (b *Bucket) locationAt(scheme, addr string) providers.Location {
	loc := providers.Location{Bucket: b.Name, Endpoint: scheme + "://" + addr, AccessID: b.server.id, AccessKey: b.server.key}
	switch b.Kind {
	case GCS:
		loc.Vendor, loc.AccessID, loc.AccessKey = providers.GCP, "", ""
	case Azure:
		loc.Vendor, loc.Endpoint = providers.Azure, loc.Endpoint+"/"+b.server.id
	case OSS:
		loc.Vendor, loc.Region = providers.Alibaba, ossRegion
	case AWS:
		loc.Vendor, loc.Region, loc.Endpoint = providers.AWS, awsRegion, scheme+"://"+awsHost(addr)
	default:
		loc.Vendor, loc.Region = providers.AWS, awsRegion
	}
	return loc
}

// Env returns [BaseEnv] with the variables that point cloudlock at the bucket.
func (b *Bucket) Env() []string { return b.envFor(b.Location()) }

func (b *Bucket) envFor(loc providers.Location) []string {
	return slices.Clip(slices.Concat(b.baseEnv, slices.DeleteFunc([]string{
		"CLOUDLOCK_VENDOR=" + string(loc.Vendor),
		"CLOUDLOCK_BUCKET=" + loc.Bucket,
		"CLOUDLOCK_ENDPOINT=" + loc.Endpoint,
		"CLOUDLOCK_REGION=" + loc.Region,
		"CLOUDLOCK_ACCESS_ID=" + loc.AccessID,
		"CLOUDLOCK_ACCESS_KEY=" + loc.AccessKey,
	}, func(v string) bool { return strings.Index(v, "=") == len(v)-1 })))
}

// Store opens the bucket in this process.
func (b *Bucket) Store(t testing.TB) lockfile.Store {
	t.Helper()
	return open(t, b.Location())
}

func open(t testing.TB, loc providers.Location) lockfile.Store {
	t.Helper()
	store, err := providers.Open(t.Context(), loc)
	must(t, err)
	return store
}

// EnableVersioning turns on versioning for an [OSS] bucket.
func (b *Bucket) EnableVersioning() { b.server.oss.EnableVersioning(b.Name) }

// SetVersioning gives a [Ceph] bucket's versioning a status: Enabled or Suspended.
func (b *Bucket) SetVersioning(t testing.TB, status string) {
	t.Helper()
	b.call(t, http.MethodPut, "/"+b.Name+"?versioning", nil, []byte("<VersioningConfiguration><Status>"+status+"</Status></VersioningConfiguration>"))
}

// Put writes an object unconditionally, as a user would by hand.
func (b *Bucket) Put(t testing.TB, key string, body []byte) {
	t.Helper()
	switch b.Kind {
	case Local:
		path := filepath.Join(b.Name, key)
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		draft := filepath.Join(t.TempDir(), "draft") // so that no reader sees half of it
		must(t, os.WriteFile(draft, body, 0o666))
		must(t, os.Rename(draft, path))
	case GCS:
		b.call(t, http.MethodPost, "/upload/storage/v1/b/"+b.Name+"/o?uploadType=media&name="+url.QueryEscape(key), nil, body)
	case Azure:
		b.call(t, http.MethodPut, b.path(key), http.Header{"X-Ms-Blob-Type": {"BlockBlob"}}, body)
	default:
		b.call(t, http.MethodPut, b.path(key), nil, body)
	}
}

// PutHuge makes an object of zeros, far too large to be a lock, and returns its
// size: 5 GB that take no space, except in fake-gcs-server, which holds 8 MB.
func (b *Bucket) PutHuge(t testing.TB, key string) int64 {
	t.Helper()
	const size = 5 << 30
	switch b.Kind {
	case Local:
		b.Put(t, key, nil)
		must(t, os.Truncate(filepath.Join(b.Name, key), size))
	case GCS:
		b.Put(t, key, make([]byte, 8<<20))
		return 8 << 20
	case Azure:
		b.call(t, http.MethodPut, b.path(key), http.Header{"X-Ms-Blob-Type": {"PageBlob"}, "X-Ms-Blob-Content-Length": {fmt.Sprint(int64(size))}}, nil)
	case OSS:
		b.server.oss.PutZeros(b.Name, key, size)
	default:
		b.Put(t, key, []byte{0})
		must(t, os.Truncate(filepath.Join(b.server.dir, b.Name, key), size))
	}
	return size
}

// Read returns an object's bytes, which on OSS are the whole log, and whether
// there is such an object.
func (b *Bucket) Read(t testing.TB, key string) ([]byte, bool) {
	t.Helper()
	if b.Kind == Local {
		body, err := os.ReadFile(filepath.Join(b.Name, key))
		if !errors.Is(err, os.ErrNotExist) {
			must(t, err)
		}
		return body, err == nil
	}
	path := b.path(key)
	if b.Kind == GCS {
		path += "?alt=media"
	}
	if resp := b.call(t, http.MethodGet, path, nil, nil, http.StatusNotFound); resp.status != http.StatusNotFound {
		return resp.body, true
	}
	return nil, false
}

// Remove deletes an object, if there is one.
func (b *Bucket) Remove(t testing.TB, key string) {
	t.Helper()
	if b.Kind == Local {
		must(t, os.RemoveAll(filepath.Join(b.Name, key)))
		return
	}
	b.call(t, http.MethodDelete, b.path(key), nil, nil, http.StatusNotFound)
}

func (b *Bucket) path(key string) string {
	switch b.Kind {
	case GCS:
		return "/storage/v1/b/" + b.Name + "/o/" + url.PathEscape(key)
	case Azure:
		return "/" + b.server.id + "/" + b.Name + "/" + httpbinding.EscapePath(key, false)
	}
	return "/" + b.Name + "/" + httpbinding.EscapePath(key, false)
}

func (b *Bucket) call(t testing.TB, method, path string, header http.Header, body []byte, allowed ...int) response {
	t.Helper()
	resp, err := b.server.send(method, path, header, body)
	must(t, err)
	if resp.status/100 != 2 && !slices.Contains(allowed, resp.status) {
		t.Fatalf("%s %s: %d %s", method, path, resp.status, resp.body)
	}
	return resp
}
