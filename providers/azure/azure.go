// Package azure keeps locks in Azure Blob Storage. A blob's version is its ETag.
//
// Blob leases are not used: they last 15 to 60 seconds, or for ever.
package azure

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/connection"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
)

// Config names a container.
//
// What it leaves open comes from $AZURE_STORAGE_CONNECTION_STRING, then from
// $AZURE_STORAGE_ACCOUNT with $AZURE_STORAGE_KEY or $AZURE_STORAGE_SAS_TOKEN.
// With no key and no SAS, credentials are DefaultAzureCredential's.
type Config struct {
	Container string
	// Endpoint is the account's URL, which may carry a SAS.
	Endpoint string
	// Account is the account's name, if Endpoint does not give it.
	Account string
	// Key is the account's key, in base64.
	Key string
	// Logger, if set, is told when credentials cannot be renewed, minutes before any
	// request fails for that.
	Logger *slog.Logger
}

type store struct {
	container string
	account   account
	sharedKey *blob.SharedKeyCredential
	options   blockblob.ClientOptions
	service   *request.Service[string]
}

// Open returns the store that cfg describes. It does not use the network.
func Open(_ context.Context, cfg Config) (lockfile.Store, error) {
	if err := setting.CheckBucket(cfg.Container); err != nil {
		return nil, err
	}
	account, err := resolveAccount(cfg)
	if err != nil {
		return nil, err
	}
	transport, err := connection.NewTransport(account.url, nil)
	if err != nil {
		return nil, err
	}
	s := &store{container: cfg.Container, account: account}
	s.options.ClientOptions = azcore.ClientOptions{
		Transport:       request.Client(transport),
		Retry:           policy.RetryOptions{MaxRetries: -1},
		PerCallPolicies: []policy.Policy{apiVersion("2023-11-03")},
	}
	s.service = &request.Service[string]{Name: "Azure Blob Storage", Transport: transport, Credentials: credential.Static(""), Explain: s.explain}
	switch {
	case account.key != "":
		if s.sharedKey, err = blob.NewSharedKeyCredential(account.name, account.key); err != nil {
			return nil, fmt.Errorf("%s is not base64: copy one of the storage account's access keys again", account.keySetting)
		}
	case account.sas != "":
	case account.url.Scheme == "http":
		s.service.Credentials = noTokensInClear()
	default:
		s.service.Credentials = defaultCredentials(cfg.Logger, cloudOf(account.url.Hostname()), credential.Client(transport))
	}
	return s, nil
}

// apiVersion pins the REST version. The SDK asks for the newest, which regions
// and emulators refuse until they have it.
type apiVersion string

func (v apiVersion) Do(req *policy.Request) (*http.Response, error) {
	const header = "x-ms-version" // as the SDK spells it, which is not canonical
	req.Raw().Header[header] = []string{string(v)}
	return req.Next()
}

func (s *store) Traits() lockfile.Traits {
	return lockfile.Traits{URL: "azblob://" + s.container, Delete: lockfile.DeleteIfVersion}
}

type call func(context.Context, *blockblob.Client) error

// onBlob adapts an SDK call on one blob to the service.
func (s *store) onBlob(key string, do call) request.Send[string] {
	if err := checkName(key); err != nil {
		return func(context.Context, string) error { return err }
	}
	return s.onPath(s.container+"/"+key, "", do)
}

// checkName refuses a name that the service would take for another: it drops the dots at
// the end of each part, and resolves "..", even to a place outside the container.
func checkName(key string) error {
	parts := strings.FieldsFunc(key, func(r rune) bool { return r == '/' || r == '\\' })
	switch {
	case len(parts) == 0:
		return reply.Failf(lockfile.Unusable, "choose another lock name", "%q is not a blob's name", key)
	case slices.ContainsFunc(parts, func(part string) bool { return strings.HasSuffix(part, ".") }):
		return reply.Failf(lockfile.Unusable, "leave that dot out of the name of the lock, its namespace or its slot",
			"a part of %q ends in a dot, which Azure would drop", key)
	}
	return nil
}

func (s *store) onPath(path, query string, do call) request.Send[string] {
	u := *s.account.url
	u.Path += "/" + path
	u.RawQuery = strings.Trim(s.account.sas+"&"+query, "&")
	return func(ctx context.Context, token string) error {
		request.SetBearer(ctx, token)
		client, err := s.newClient(u.String())
		if err != nil {
			return err
		}
		return do(ctx, client)
	}
}

func (s *store) newClient(url string) (*blockblob.Client, error) {
	options := s.options
	if s.sharedKey != nil {
		return blockblob.NewClientWithSharedKeyCredential(url, s.sharedKey, &options)
	}
	return blockblob.NewClientWithNoCredential(url, &options)
}

// download sends a GET for the first length bytes, or for all if length is 0.
func download(length int64) call {
	return func(ctx context.Context, client *blockblob.Client) error {
		resp, err := client.DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Count: length}})
		if err != nil || resp.Body == nil {
			return err
		}
		return resp.Body.Close()
	}
}

func (s *store) Get(ctx context.Context, key string) (lockfile.Object, error) {
	var answer *http.Response
	object, err := s.service.Get(policy.WithCaptureResponse(ctx, &answer), "ETag",
		func(length int64) request.Send[string] { return s.onBlob(key, download(length)) })
	if err == nil && answer != nil && strings.EqualFold(answer.Header.Get("X-Ms-Meta-Hdi_isfolder"), "true") {
		// As an empty object it would earn the advice to destroy it.
		return lockfile.Object{}, reply.Failf(lockfile.Unusable, directoryHint, "it is a directory, as it is once a lock has been named %s/...", key)
	}
	return object, err
}

func (s *store) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	return s.write(ctx, request.Create, key, body, &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)})
}

func (s *store) Replace(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	condition, err := ifVersion(version)
	if err != nil {
		return lockfile.Receipt{}, err
	}
	return s.write(ctx, request.Replace, key, body, condition)
}

func ifVersion(version lockfile.Version) (*blob.ModifiedAccessConditions, error) {
	if version == "" || version == "*" {
		return nil, reply.BadVersion()
	}
	return &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(version))}, nil
}

func (s *store) write(ctx context.Context, op request.Op, key string, body []byte, condition *blob.ModifiedAccessConditions) (lockfile.Receipt, error) {
	return s.service.Put(ctx, op, len(body), s.onBlob(key, func(ctx context.Context, client *blockblob.Client) error {
		_, err := client.Upload(ctx, streaming.NopCloser(bytes.NewReader(body)), &blockblob.UploadOptions{
			HTTPHeaders:      &blob.HTTPHeaders{BlobContentType: new("application/json"), BlobCacheControl: new("no-store")},
			AccessConditions: &blob.AccessConditions{ModifiedAccessConditions: condition},
		})
		return err
	}))
}

func (s *store) Delete(ctx context.Context, key string, version lockfile.Version, _ time.Time) error {
	condition, err := ifVersion(version)
	if err != nil {
		return err
	}
	_, err = s.service.Do(ctx, request.Delete, s.onBlob(key, func(ctx context.Context, client *blockblob.Client) error {
		_, err := client.Delete(ctx, &blob.DeleteOptions{AccessConditions: &blob.AccessConditions{ModifiedAccessConditions: condition}})
		return err
	}))
	return err
}

// A listing is the reply to List Blobs.
type listing struct {
	XMLName xml.Name `xml:"EnumerationResults"`
	Blobs   []struct {
		Name struct {
			Text    string `xml:",chardata"`
			Encoded bool   `xml:",attr"`
		}
		Size int64  `xml:"Properties>Content-Length"`
		Type string `xml:"Properties>ResourceType"`
	} `xml:"Blobs>Blob"`
	NextMarker string
}

// List sends List Blobs as a download of the container's URL, which the blob
// client signs like any other. The SDK's container package would link Apache
// Arrow.
func (s *store) List(ctx context.Context, prefix string) iter.Seq2[lockfile.Entry, error] {
	return request.Pages(ctx, func(ctx context.Context, marker string) (request.Page, error) {
		query := url.Values{"restype": {"container"}, "comp": {"list"}}
		if prefix != "" {
			query.Set("prefix", prefix)
		}
		if marker != "" {
			query.Set("marker", marker)
		}
		r, err := s.service.Do(ctx, request.List, s.onPath(s.container, query.Encode(), download(0)))
		if err != nil {
			return request.Page{}, err
		}
		var list listing
		if xml.Unmarshal(r.Body, &list) != nil {
			return request.Page{}, s.service.Malformed(request.List, r)
		}
		page := request.Page{Next: list.NextMarker}
		for _, b := range list.Blobs {
			key := b.Name.Text
			if b.Name.Encoded {
				if key, err = url.PathUnescape(key); err != nil {
					return request.Page{}, s.service.Malformed(request.List, r)
				}
			}
			if b.Type != "directory" {
				page.Entries = append(page.Entries, lockfile.Entry{Key: key, Opaque: b.Size > lockfile.MaxRecordSize})
			}
		}
		return page, nil
	})
}
