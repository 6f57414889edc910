// Package live runs the conformance suite on a real bucket. It is apart from the
// other store tests because those cut their process off from the network.
package live

import (
	"os"
	"strings"
	"testing"

	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
	"github.com/cloudlock-cli/cloudlock/providers"
)

func TestConformance(t *testing.T) {
	url := os.Getenv("CLOUDLOCK_TEST_BUCKET")
	if url == "" {
		t.Skip("to test a real bucket, set CLOUDLOCK_TEST_BUCKET to gs://NAME, azblob://NAME, oss://NAME or s3://NAME")
	}
	scheme, bucket, _ := strings.Cut(url, "://")
	vendor, ok := map[string]providers.Vendor{
		"gs": providers.GCP, "azblob": providers.Azure, "oss": providers.Alibaba, "s3": providers.AWS, "file": providers.Local,
	}[scheme]
	if !ok {
		t.Fatal("CLOUDLOCK_TEST_BUCKET must begin with gs://, azblob://, oss://, s3:// or file://")
	}
	store, err := providers.Open(t.Context(), providers.Location{
		Vendor:    vendor,
		Bucket:    strings.TrimSuffix(bucket, "/"),
		Endpoint:  os.Getenv("CLOUDLOCK_ENDPOINT"),
		Region:    os.Getenv("CLOUDLOCK_REGION"),
		AccessID:  os.Getenv("CLOUDLOCK_ACCESS_ID"),
		AccessKey: os.Getenv("CLOUDLOCK_ACCESS_KEY"),
	})
	if err != nil {
		t.Fatal(err)
	}
	storetest.Run(t, store, storetest.Quirks{})
}
