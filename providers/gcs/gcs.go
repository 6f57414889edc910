// Package gcs keeps locks in Google Cloud Storage. An object's version is its
// generation.
package gcs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/connection"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
)

// Config names a bucket. Credentials are Application Default Credentials.
type Config struct {
	Bucket string
	// Endpoint replaces https://storage.googleapis.com, or the host in
	// $GOOGLE_CLOUD_UNIVERSE_DOMAIN. An emulator, which is an http:// endpoint
	// or else $STORAGE_EMULATOR_HOST, is sent no credentials.
	Endpoint string
	// Logger, if set, is told when credentials cannot be renewed, minutes before any
	// request fails for that.
	Logger *slog.Logger
}

type store struct {
	name    string
	bucket  *storage.BucketHandle
	service *request.Service[string]
}

// Open returns the store that cfg describes. It does not use the network.
func Open(ctx context.Context, cfg Config) (lockfile.Store, error) {
	if err := setting.CheckBucket(cfg.Bucket); err != nil {
		return nil, err
	}
	endpoint, emulated, err := resolveEndpoint(cfg.Endpoint)
	if err != nil {
		return nil, err
	}
	transport, err := connection.NewTransport(endpoint, nil)
	if err != nil {
		return nil, err
	}
	httpClient := request.Client(transport)
	httpClient.Transport = objectsOnly{httpClient.Transport, "/storage/v1/b/" + cfg.Bucket}
	client, err := storage.NewClient(context.WithoutCancel(ctx),
		option.WithEndpoint(endpoint.String()+"/storage/v1/"),
		option.WithHTTPClient(httpClient),
		option.WithoutAuthentication(), // the service adds the token
		option.WithLogger(slog.New(slog.DiscardHandler)),
		storage.WithJSONReads(), // which no cache serves
	)
	if err != nil {
		return nil, setting.Errorf(cause.Endpoint, "the Cloud Storage client cannot be set up: check the endpoint and STORAGE_EMULATOR_HOST")
	}
	client.SetRetry(storage.WithPolicy(storage.RetryNever))

	s := &store{name: cfg.Bucket, bucket: client.Bucket(cfg.Bucket)}
	s.service = &request.Service[string]{Name: "Cloud Storage", Transport: transport, Credentials: credential.Static(""), Explain: s.explain}
	if !emulated {
		s.service.Credentials = defaultCredentials(cfg.Logger, credential.Client(transport))
	}
	return s, nil
}

const universeVariable = "GOOGLE_CLOUD_UNIVERSE_DOMAIN"

func resolveEndpoint(configured string) (endpoint *url.URL, emulated bool, err error) {
	var source, text string
	switch emulator := os.Getenv("STORAGE_EMULATOR_HOST"); {
	case configured != "":
		source, text = "the endpoint", configured
	case emulator != "":
		source, text, emulated = "STORAGE_EMULATOR_HOST", emulator, true
		if !strings.Contains(emulator, "://") {
			text = "http://" + emulator
		}
	default:
		source, text = universeVariable, "storage."+cmp.Or(os.Getenv(universeVariable), "googleapis.com")
	}
	if endpoint, err = setting.ParseEndpoint(text); err != nil {
		return nil, false, setting.Errorf(cause.Endpoint, "%s %w", source, err)
	}
	endpoint.Path = strings.TrimSuffix(endpoint.Path, "/storage/v1")
	if endpoint.Path != "" || endpoint.RawQuery != "" {
		return nil, false, setting.Errorf(cause.Endpoint, "%s must end after the host and port: the bucket is a setting of its own", source)
	}
	return endpoint, emulated || endpoint.Scheme == "http", nil
}

// objectsOnly stops the look-up of the bucket's metadata that the SDK makes
// beside the first request when its tracing is on.
type objectsOnly struct {
	next       http.RoundTripper
	bucketPath string
}

func (t objectsOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Path == t.bucketPath {
		return nil, request.Decline(req)
	}
	return t.next.RoundTrip(req)
}

func (s *store) Traits() lockfile.Traits {
	return lockfile.Traits{URL: "gs://" + s.name, Delete: lockfile.DeleteIfVersion, BlindReads: true}
}

// authorized adapts an SDK call to the service.
func authorized(call func(context.Context) error) request.Send[string] {
	return func(ctx context.Context, token string) error {
		request.SetBearer(ctx, token)
		return call(ctx)
	}
}

func (s *store) Get(ctx context.Context, key string) (lockfile.Object, error) {
	object, err := s.service.Get(ctx, "X-Goog-Generation", func(length int64) request.Send[string] {
		return authorized(func(ctx context.Context) error {
			r, err := s.bucket.Object(key).NewRangeReader(ctx, 0, cmp.Or(length, -1))
			if err != nil {
				return err
			}
			return r.Close()
		})
	})
	if err != nil || object.Opaque || !object.Modified.IsZero() {
		return object, err
	}

	// The JSON API does not promise Last-Modified on a download. If the object
	// has been written again since, this time is later, which is the safe side.
	var attrs *storage.ObjectAttrs
	r, err := s.service.Do(ctx, request.Read, authorized(func(ctx context.Context) (err error) {
		attrs, err = s.bucket.Object(key).Attrs(ctx)
		return err
	}))
	if err != nil {
		return lockfile.Object{Receipt: lockfile.Receipt{Date: r.Date()}}, err
	}
	if attrs != nil {
		object.Modified = attrs.Updated.Truncate(time.Second)
	}
	return object, nil
}

func (s *store) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	return s.write(ctx, request.Create, key, body, storage.Conditions{DoesNotExist: true})
}

func (s *store) Replace(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	condition, err := ifVersion(version)
	if err != nil {
		return lockfile.Receipt{}, err
	}
	return s.write(ctx, request.Replace, key, body, condition)
}

func ifVersion(version lockfile.Version) (storage.Conditions, error) {
	generation, err := strconv.ParseInt(string(version), 10, 64)
	if err != nil || generation <= 0 {
		return storage.Conditions{}, reply.BadVersion()
	}
	return storage.Conditions{GenerationMatch: generation}, nil
}

func (s *store) write(ctx context.Context, op request.Op, key string, body []byte, condition storage.Conditions) (lockfile.Receipt, error) {
	var generation int64
	r, err := s.service.Do(ctx, op, authorized(func(ctx context.Context) error {
		w := s.bucket.Object(key).If(condition).NewWriter(ctx)
		w.ChunkSize = 0 // one request, and no 16 MiB buffer
		w.ContentType = "application/json"
		w.CacheControl = "no-store"
		w.CRC32C, w.SendCRC32C = crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)), true
		_, writeErr := w.Write(body)
		if err := cmp.Or(w.Close(), writeErr); err != nil {
			return err
		}
		if attrs := w.Attrs(); attrs != nil {
			generation = attrs.Generation
		}
		return nil
	}))
	if err != nil {
		return lockfile.Receipt{}, err
	}
	if generation <= 0 {
		return lockfile.Receipt{}, s.service.Malformed(op, r)
	}
	return lockfile.Receipt{Version: lockfile.Version(strconv.FormatInt(generation, 10)), Date: r.Date(), Size: int64(len(body))}, nil
}

func (s *store) Delete(ctx context.Context, key string, version lockfile.Version, _ time.Time) error {
	condition, err := ifVersion(version)
	if err != nil {
		return err
	}
	r, err := s.service.Do(ctx, request.Delete, authorized(s.bucket.Object(key).If(condition).Delete))
	// The service answers 204, and emulators 200 with an empty JSON value.
	if body := string(bytes.TrimSpace(r.Body)); err == nil && body != "" && body != "null" && body != "{}" {
		return s.service.Malformed(request.Delete, r)
	}
	return err
}

func (s *store) List(ctx context.Context, prefix string) iter.Seq2[lockfile.Entry, error] {
	return request.Pages(ctx, func(ctx context.Context, token string) (request.Page, error) {
		var page request.Page
		r, err := s.service.Do(ctx, request.List, authorized(func(ctx context.Context) error {
			objects := s.bucket.Objects(ctx, &storage.Query{Prefix: prefix, Projection: storage.ProjectionNoACL})
			objects.PageInfo().Token = token
			// The iterator would run on into the next page, but the service
			// allows it one request.
			for {
				attrs, err := objects.Next()
				if err != nil {
					page.Next = objects.PageInfo().Token
					if pageWasRead := errors.Is(err, iterator.Done) || page.Next != token; pageWasRead {
						return nil
					}
					return err
				}
				page.Entries = append(page.Entries, lockfile.Entry{Key: attrs.Name, Opaque: attrs.Size > lockfile.MaxRecordSize})
			}
		}))
		if err == nil && !bytes.Contains(r.Body, []byte(`"storage#objects"`)) {
			err = s.service.Malformed(request.List, r)
		}
		return page, err
	})
}
