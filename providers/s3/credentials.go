package s3

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/service/signin"
	"github.com/aws/aws-sdk-go-v2/service/sso"
	ssotypes "github.com/aws/aws-sdk-go-v2/service/sso/types"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

const credentialsHint = "set accessId and accessKey, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the machine or pod an IAM role"

// useForTokens sends the token services' requests through client. Giving client
// to the whole SDK would break $AWS_CA_BUNDLE, and lose the short time-outs with
// which the SDK finds that there is no metadata service.
func useForTokens(client *http.Client) func(*middleware.Stack) error {
	divert := middleware.DeserializeMiddlewareFunc("cloudlock:tokens",
		func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
			switch awsmiddleware.GetServiceID(ctx) {
			case sts.ServiceID, sso.ServiceID, ssooidc.ServiceID, signin.ServiceID:
				resp, metadata, err := smithyhttp.NewClientHandlerWithOptions(client).Handle(ctx, in.Request)
				return middleware.DeserializeOutput{RawResponse: resp}, metadata, err
			}
			return next.HandleDeserialize(ctx, in)
		})
	return func(stack *middleware.Stack) error { return stack.Deserialize.Add(divert, middleware.After) }
}

func chainCredentials(log *slog.Logger, chain aws.CredentialsProvider) *credential.Cache[aws.Credentials] {
	return credential.NewCache(log, func(ctx context.Context) (aws.Credentials, time.Time, error) {
		if cache, ok := chain.(*aws.CredentialsCache); ok {
			cache.Invalidate() // it would serve the old ones up to their last instant
		}
		c, err := chain.Retrieve(ctx)
		if err != nil {
			return c, time.Time{}, chainError(chain, err)
		}
		if !c.CanExpire {
			return c, time.Time{}, nil
		}
		return c, c.Expires, nil
	}, credentialsHint)
}

func chainError(chain aws.CredentialsProvider, err error) error {
	if aws.IsCredentialsProvider(chain, (*ec2rolecreds.Provider)(nil)) {
		return instanceRoleError(err)
	}
	if needsSSOLogin(err) {
		return reply.Failf(lockfile.NoCredentials, "run `aws sso login`", "cannot get credentials: there is no SSO session, or it has expired")
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return reply.Failf(lockfile.NoCredentials, "run it by hand to see why", "cannot get credentials: the profile's credential_process failed")
	}
	return err
}

// instanceRoleError tells a metadata service that is slow or failing from none
// at all. The instance's role is the chain's last resort, on every machine.
func instanceRoleError(err error) error {
	op, ok := errors.AsType[*net.OpError](err)
	nobodyThere := ok && op.Op == "dial" && os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT") == ""
	switch {
	case strings.Contains(err.Error(), "StatusCode: 401"): // the SDK keeps only the text of this one
		return credential.NotReady(errors.New("the metadata service gave no session token in time; for a container, the instance's hop limit must be 2"))
	case credential.Transient(credential.StatusOf(err)), credential.IsNetworkError(err) && !nobodyThere:
		return err
	}
	return credential.ErrNoSource
}

func needsSSOLogin(err error) bool {
	if credential.IsNetworkError(err) || credential.Transient(credential.StatusOf(err)) {
		return false
	}
	_, expired := errors.AsType[*ssocreds.InvalidTokenError](err)
	_, revoked := errors.AsType[*ssotypes.UnauthorizedException](err)
	// The errors of a profile with an sso_session have no type.
	return expired || revoked || strings.Contains(err.Error(), "SSO token")
}
