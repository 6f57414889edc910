package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/connection"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
)

// Config names a bucket. What it leaves open comes from the AWS SDK's usual
// variables and files.
type Config struct {
	Bucket string
	// Endpoint is the URL of a store other than AWS, or of a VPC endpoint.
	Endpoint string
	// Region defaults to the one in an AWS endpoint's name, then to the SDK's
	// setting, then to us-east-1.
	Region string
	// AccessID and AccessKey are static keys, which replace the SDK's chain.
	AccessID, AccessKey string
	// Logger, if set, is told when credentials cannot be renewed, minutes before any
	// request fails for that.
	Logger *slog.Logger
}

// Open returns the store that cfg describes. It does not use the network.
func Open(ctx context.Context, cfg Config) (lockfile.Store, error) {
	if err := cmp.Or(setting.CheckBucket(cfg.Bucket), setting.CheckKeyPair(cfg.AccessID, cfg.AccessKey, "accessId", "accessKey")); err != nil {
		return nil, err
	}
	tokens := new(http.Client) // filled in when the endpoint is known
	shared, err := loadSettings(ctx, cfg, tokens)
	if err != nil {
		return nil, err
	}

	s := &store{bucket: cfg.Bucket, traits: lockfile.Traits{URL: "s3://" + cfg.Bucket, Delete: lockfile.DeleteIfVersion}}
	var transport *connection.Transport
	s.client = s3.NewFromConfig(shared, func(o *s3.Options) {
		// Only here does the SDK show which of its endpoint settings won.
		var target *url.URL
		if target, err = s.chooseEndpoint(ctx, cfg, o); err != nil {
			return
		}
		if transport, err = connection.NewTransport(target, customRoots(shared)); err != nil {
			return
		}
		o.HTTPClient = request.Client(transport)
		o.HTTPSignerV4 = signer{o.HTTPSignerV4}
		o.RetryMaxAttempts = 0
		o.DisableClockSkewCorrection = true
		o.DisableS3ExpressSessionAuth = new(true) // a session is a request of its own
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if err != nil {
		return nil, err
	}
	*tokens = *credential.Client(transport)

	s.service = &request.Service[aws.Credentials]{Name: "S3", Transport: transport, Explain: s.explain}
	if cfg.AccessID != "" {
		s.service.Credentials = credential.Static(aws.Credentials{AccessKeyID: cfg.AccessID, SecretAccessKey: cfg.AccessKey})
	} else {
		s.service.Credentials = chainCredentials(cfg.Logger, shared.Credentials)
	}
	return s, nil
}

func loadSettings(ctx context.Context, cfg Config, tokens *http.Client) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(cfg.Region),
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}),
		config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // "auto" would ask the metadata service
		config.WithAPIOptions([]func(*middleware.Stack) error{useForTokens(tokens)}),
	}
	if cfg.AccessID != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(cfg.AccessID, cfg.AccessKey, "")))
	}
	shared, err := config.LoadDefaultConfig(ctx, options...)
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return shared, reply.Failf(lockfile.NoCredentials, "check AWS_PROFILE, and that HOME or AWS_CONFIG_FILE leads to the file that defines it",
			"cannot get credentials: there is no AWS profile %q", missing.Profile)
	}
	if _, ok := errors.AsType[config.AssumeRoleTokenProviderNotSetError](err); ok {
		return shared, reply.Failf(lockfile.NoCredentials, "put the keys from `aws configure export-credentials` in the environment, and unset AWS_PROFILE",
			"cannot get credentials: the AWS profile asks for an MFA code")
	}
	if err != nil {
		return shared, reply.Failf(lockfile.NoCredentials, "check the AWS_* variables and ~/.aws/config",
			"cannot load the AWS settings: %w", reply.Scrub(err))
	}
	return shared, nil
}

// customRoots returns the certificates of $AWS_CA_BUNDLE or the profile's
// ca_bundle, which the SDK has put in its own HTTP client; or nil.
func customRoots(shared aws.Config) *x509.CertPool {
	if client, ok := shared.HTTPClient.(*awshttp.BuildableClient); ok {
		if tls := client.GetTransport().TLSClientConfig; tls != nil {
			return tls.RootCAs
		}
	}
	return nil
}

// awsHost matches the names of S3 itself, and captures the region. Anyone can
// run a server under amazonaws.com, on an instance or behind a load balancer.
var awsHost = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[a-z0-9.-]+\.)?s3(?:-fips|-accelerate)?(?:\.dualstack)?` +
		`(?:[.-]([a-z]{2,4}(?:-[a-z]+)+-[0-9]+))?(?:\.vpce)?\.amazonaws\.com(?:\.cn)?\.?$`)
})

// chooseEndpoint settles the endpoint, the region and what follows from them, in o
// and in s. It returns the URL that requests will go to.
func (s *store) chooseEndpoint(ctx context.Context, cfg Config, o *s3.Options) (*url.URL, error) {
	if text := cmp.Or(cfg.Endpoint, aws.ToString(o.BaseEndpoint)); text != "" {
		source := "the endpoint"
		if cfg.Endpoint == "" {
			source = "the endpoint (AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3 or the profile's endpoint_url)"
		}
		endpoint, err := setting.ParseEndpoint(text)
		if err != nil {
			return nil, setting.Errorf(cause.Endpoint, "%s %w", source, err)
		}
		if endpoint.RawQuery != "" {
			return nil, setting.Errorf(cause.Endpoint, "%s must not have a query", source)
		}
		o.BaseEndpoint = new(endpoint.String())
		// The SDK refuses these beside an endpoint, which has said it all.
		o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateDisabled
		o.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateDisabled
		if match := awsHost().FindStringSubmatch(endpoint.Hostname()); match != nil {
			o.Region = cmp.Or(cfg.Region, match[1], o.Region)
		} else {
			s.traits.Delete, s.traits.Unproven = lockfile.DeleteRarely, endpoint.Scheme+"://"+endpoint.Host
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
	}
	if s.region = o.Region; !setting.IsName(s.region, "-") {
		return nil, setting.Errorf(cause.Region, "%q is not a region: set the region or AWS_REGION to one such as eu-west-1", s.region)
	}
	if s.traits.Unproven != "" {
		return url.Parse(s.traits.Unproven)
	}
	resolved, err := o.EndpointResolverV2.ResolveEndpoint(ctx, s3.EndpointParameters{
		Bucket:       &s.bucket,
		Region:       &s.region,
		Endpoint:     o.BaseEndpoint,
		UseFIPS:      new(o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack: new(o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
	})
	if err != nil {
		return nil, setting.Errorf(cause.Region, "no S3 endpoint fits this bucket and region: %w", reply.Scrub(err))
	}
	return &resolved.URI, nil
}
