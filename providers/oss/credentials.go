package oss

import (
	"context"
	"errors"
	"net/http"
	"os"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/aliyun/credentials-go/credentials/providers"

	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
)

const credentialsHint = "set accessId and accessKey, or OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET, or give the machine or pod a RAM role"

type keys struct{ id, secret, token string }

func findCredentials(cfg Config, client *http.Client) (*credential.Cache[keys], error) {
	if cfg.AccessID != "" || cfg.AccessKey != "" {
		return credential.Static(keys{id: cfg.AccessID, secret: cfg.AccessKey}), setting.CheckKeyPair(cfg.AccessID, cfg.AccessKey, "accessId", "accessKey")
	}
	if k := (keys{os.Getenv("OSS_ACCESS_KEY_ID"), os.Getenv("OSS_ACCESS_KEY_SECRET"), os.Getenv("OSS_SESSION_TOKEN")}); k.id != "" || k.secret != "" {
		return credential.Static(k), setting.CheckKeyPair(k.id, k.secret, "OSS_ACCESS_KEY_ID", "OSS_ACCESS_KEY_SECRET")
	}
	role := oidcRole{
		client:    client,
		arn:       os.Getenv("ALIBABA_CLOUD_ROLE_ARN"),
		provider:  os.Getenv("ALIBABA_CLOUD_OIDC_PROVIDER_ARN"),
		tokenFile: os.Getenv("ALIBABA_CLOUD_OIDC_TOKEN_FILE"),
	}
	// In the default chain, only keys in the environment come before RRSA.
	if role.arn != "" && role.provider != "" && role.tokenFile != "" && os.Getenv("ALIBABA_CLOUD_ACCESS_KEY_ID") == "" {
		return credential.NewCache(cfg.Logger, role.assume, credentialsHint), nil
	}
	return credential.NewCache(cfg.Logger, new(defaultChain).lookup, credentialsHint), nil
}

// defaultChain wraps the SDK's chain, which is not safe for concurrent use, and
// which after one failure asks only its last source for ever. So a look-up takes
// the chain for itself, and puts it back only if it worked.
type defaultChain struct {
	idle atomic.Pointer[providers.DefaultCredentialsProvider]
}

func (d *defaultChain) lookup(context.Context) (keys, time.Time, error) {
	chain := d.idle.Swap(nil)
	if chain == nil {
		chain = providers.NewDefaultCredentialsProvider()
	}
	c, err := chain.GetCredentials()
	if err != nil {
		return keys{}, time.Time{}, chainError(err)
	}
	d.idle.Store(chain)
	// The chain hides the expiry, but renews three minutes before it.
	return keys{c.AccessKeyId, c.AccessKeySecret, c.SecurityToken}, time.Now().Add(time.Minute), nil
}

// chainError recovers a cause from the text into which the chain has run its
// sources' errors together. That text is never shown, since it can quote the
// CLI's whole configuration.
func chainError(err error) error {
	text := err.Error()
	if match := regexp.MustCompile(`(?:httpStatus:|security-credentials/) (429|5\d\d)\b`).FindStringSubmatch(text); match != nil {
		return credential.NotReady(errors.New("the metadata service answers " + match[1]))
	}
	if match := regexp.MustCompile(`"Message":\s*"([^"]+)"`).FindStringSubmatch(text); match != nil {
		return errors.New(match[1]) // the refusal of a profile's role
	}
	// Either variable says that the machine has an identity.
	named := os.Getenv("ALIBABA_CLOUD_ECS_METADATA") != "" || os.Getenv("ALIBABA_CLOUD_CREDENTIALS_URI") != ""
	if named && regexp.MustCompile(`connection refused|Timeout|deadline exceeded`).MatchString(text) {
		return credential.NotReady(errors.New("the service that issues them does not answer"))
	}
	return credential.ErrNoSource
}
