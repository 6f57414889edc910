package oss

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/aliyun/aliyun-oss-go-sdk/oss"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/connection"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
	"github.com/cloudlock-cli/cloudlock/providers/oss/appendlog"
)

// Config names a bucket. One of Endpoint and Region is enough where it implies
// the other.
type Config struct {
	Bucket string
	// Endpoint is a region's endpoint, such as oss-cn-hangzhou.aliyuncs.com, or
	// a custom domain that is bound to the bucket.
	Endpoint string
	// Region is a region's ID, such as cn-hangzhou. It defaults to the one in
	// Endpoint, then to $OSS_REGION or $ALIBABA_CLOUD_REGION_ID.
	Region string
	// AccessID and AccessKey are static keys. They default to
	// $OSS_ACCESS_KEY_ID and $OSS_ACCESS_KEY_SECRET, then to Alibaba Cloud's
	// default chain.
	AccessID, AccessKey string
	// Logger, if set, is told when credentials cannot be renewed, minutes before any
	// request fails for that.
	Logger *slog.Logger
}

// Open returns the store that cfg describes. It does not use the network.
func Open(_ context.Context, cfg Config) (lockfile.Store, error) {
	if err := setting.CheckBucket(cfg.Bucket); err != nil {
		return nil, err
	}
	if oss.CheckBucketName(cfg.Bucket) != nil {
		return nil, setting.Errorf(cause.Bucket, "%q is not a bucket's name, which is 3 to 63 lower-case letters, digits and hyphens", cfg.Bucket)
	}
	at, err := locate(cfg)
	if err != nil {
		return nil, err
	}
	target := *at.endpoint
	if at.style == subdomain {
		target.Host = cfg.Bucket + "." + target.Host
	}
	transport, err := connection.NewTransport(&target, nil)
	if err != nil {
		return nil, err
	}
	credentials, err := findCredentials(cfg, credential.Client(transport))
	if err != nil {
		return nil, err
	}
	s := &store{name: cfg.Bucket, place: at, client: request.Client(transport)}
	s.Log = appendlog.Log{Bucket: s}
	s.service = &request.Service[keys]{Name: "OSS", Transport: transport, Credentials: credentials, Explain: s.explain}
	return s, nil
}

// A place is where a bucket is served.
type place struct {
	endpoint *url.URL
	region   string
	style    style
}

// A style is how a URL names the bucket.
type style int

const (
	subdomain style = iota
	inPath
	customDomain
)

func locate(cfg Config) (place, error) {
	var at place
	if cfg.Endpoint != "" {
		var err error
		if at.endpoint, err = setting.ParseEndpoint(cfg.Endpoint); err != nil {
			return at, setting.Errorf(cause.Endpoint, "the endpoint %w", err)
		}
		if at.endpoint.Path != "" || at.endpoint.RawQuery != "" {
			return at, setting.Errorf(cause.Endpoint, "the endpoint must end after the host and port: the bucket is a setting of its own")
		}
		switch host := at.endpoint.Hostname(); {
		case setting.IsBareHost(host):
			at.style = inPath
		case strings.HasSuffix(host, ".aliyuncs.com"):
			// The console shows the endpoint with the bucket in front, too.
			if rest, ok := strings.CutPrefix(at.endpoint.Host, cfg.Bucket+"."); ok && regionOf(strings.TrimPrefix(host, cfg.Bucket+".")) != "" {
				at.endpoint.Host = rest
			}
			at.region = regionOf(at.endpoint.Hostname())
		default:
			at.style = customDomain
		}
	}
	at.region = strings.TrimPrefix(cmp.Or(cfg.Region, at.region, os.Getenv("OSS_REGION"), os.Getenv("ALIBABA_CLOUD_REGION_ID")), "oss-")
	switch {
	case at.region == "":
		return at, setting.Errorf(cause.Region, "no OSS region is named: give the bucket's, such as cn-hangzhou, or that region's endpoint")
	case !setting.IsName(at.region, "-"):
		return at, setting.Errorf(cause.Region, "%q is not a region: give one such as cn-hangzhou", at.region)
	case at.endpoint == nil:
		at.endpoint = &url.URL{Scheme: "https", Host: "oss-" + at.region + ".aliyuncs.com"}
	}
	return at, nil
}

// regionOf returns the region in oss-REGION[-internal].aliyuncs.com or in the
// dual-stack REGION.oss.aliyuncs.com, or "".
func regionOf(host string) string {
	region, ok := strings.CutSuffix(host, ".oss.aliyuncs.com")
	if !ok {
		region, ok = strings.CutPrefix(strings.TrimSuffix(host, ".aliyuncs.com"), "oss-")
	}
	if !ok || strings.Contains(region, ".") || strings.HasPrefix(region, "accelerate") {
		return ""
	}
	return strings.TrimSuffix(region, "-internal")
}
