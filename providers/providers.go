// Package providers opens a [lockfile.Store] on any supported vendor.
//
// It links every vendor's SDK. A program that needs one vendor can import that
// vendor's package alone.
package providers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/azure"
	"github.com/cloudlock-cli/cloudlock/providers/gcs"
	"github.com/cloudlock-cli/cloudlock/providers/local"
	"github.com/cloudlock-cli/cloudlock/providers/oss"
	"github.com/cloudlock-cli/cloudlock/providers/s3"
)

// A Vendor is a kind of store.
type Vendor string

// The supported vendors.
const (
	GCP     Vendor = "GCP"     // Google Cloud Storage
	Azure   Vendor = "AZURE"   // Azure Blob Storage
	Alibaba Vendor = "ALIBABA" // Alibaba Cloud OSS
	AWS     Vendor = "AWS"     // Amazon S3, and stores that speak its API
	Local   Vendor = "LOCAL"   // a directory on this machine
)

// A Location names a bucket and says how to reach it. Each vendor's package
// describes what its fields default to.
type Location struct {
	Vendor Vendor
	// Bucket is the bucket, the Azure container or the local directory.
	Bucket string
	// Endpoint is the service's URL. Without a scheme it means https.
	Endpoint string
	// Region applies to [Alibaba] and [AWS].
	Region string
	// AccessID and AccessKey are static keys; for [Azure], the account's name
	// and key. Without them the vendor's usual credential chain applies.
	AccessID, AccessKey string
	// Logger, if set, is told when credentials cannot be renewed, minutes before any
	// request fails for that.
	Logger *slog.Logger
}

// Open returns the store at loc. It does not use the network, and ctx does not
// bound the store's life.
//
// An error that is not a [*lockfile.StoreError] means that a setting is missing
// or malformed.
func Open(ctx context.Context, loc Location) (lockfile.Store, error) {
	switch loc.Vendor {
	case GCP:
		if loc.AccessID != "" || loc.AccessKey != "" {
			return nil, errors.New("vendor GCP takes no static keys: remove accessId and accessKey, and set GOOGLE_APPLICATION_CREDENTIALS or use the machine's identity")
		}
		return gcs.Open(ctx, gcs.Config{Bucket: loc.Bucket, Endpoint: loc.Endpoint, Logger: loc.Logger})
	case Azure:
		return azure.Open(ctx, azure.Config{Container: loc.Bucket, Endpoint: loc.Endpoint, Account: loc.AccessID, Key: loc.AccessKey, Logger: loc.Logger})
	case Alibaba:
		return oss.Open(ctx, oss.Config{Bucket: loc.Bucket, Endpoint: loc.Endpoint, Region: loc.Region, AccessID: loc.AccessID, AccessKey: loc.AccessKey, Logger: loc.Logger})
	case AWS:
		return s3.Open(ctx, s3.Config{Bucket: loc.Bucket, Endpoint: loc.Endpoint, Region: loc.Region, AccessID: loc.AccessID, AccessKey: loc.AccessKey, Logger: loc.Logger})
	case Local:
		return local.Open(ctx, local.Config{Dir: loc.Bucket})
	}
	return nil, fmt.Errorf("unknown vendor %q: the vendors are GCP, AZURE, ALIBABA, AWS and LOCAL", loc.Vendor)
}
