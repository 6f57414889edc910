package azure

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

const credentialsHint = "set accessKey or AZURE_STORAGE_CONNECTION_STRING, run `az login`, or give the machine or pod a managed identity"

var storageScope = policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}}

func defaultCredentials(log *slog.Logger, in azureCloud, client *http.Client) *credential.Cache[string] {
	options := azcore.ClientOptions{Cloud: in.configuration, Transport: client, Retry: policy.RetryOptions{MaxRetries: -1}}
	hint, lookUp := credentialsHint, fromChain
	if hasGitHubIdentity() {
		lookUp = in.fromGitHub
	} else if os.Getenv("GITHUB_ACTIONS") == "true" {
		hint = gitHubHint
	}
	return credential.NewCache(log, func(ctx context.Context) (string, time.Time, error) {
		token, err := lookUp(ctx, options)
		return token.Token, token.ExpiresOn, err
	}, hint)
}

// fromChain builds the chain anew for each token. A chain that is kept presents
// the same federated token for ten minutes after its file has rotated.
func fromChain(ctx context.Context, options azcore.ClientOptions) (azcore.AccessToken, error) {
	chain, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions: options,
		// The authority is the user's own setting; checking it with Microsoft
		// would cost a round trip. The SDK still asks the authority for its
		// OpenID configuration, and has no option against that.
		DisableInstanceDiscovery: true,
	})
	if err != nil {
		return azcore.AccessToken{}, reply.Failf(lockfile.NoCredentials, "set it to prod, dev or a credential's name, or unset it",
			"cannot get credentials: AZURE_TOKEN_CREDENTIALS names no kind of credential")
	}
	token, err := chain.GetToken(ctx, storageScope)
	if err != nil {
		return token, chainError(err)
	}
	return token, nil
}

// chainError recovers the cause that the chain has flattened into text.
func chainError(err error) error {
	failed, tried := errors.AsType[*azidentity.AuthenticationFailedError](err)
	if !tried {
		_, said, _ := strings.Cut(err.Error(), "AzureCLICredential: ")
		if said == "" || strings.HasPrefix(said, "executable not found") {
			return credential.ErrNoSource
		}
		return fmt.Errorf("%w; az says: %w", credential.ErrNoSource, reply.Scrub(errors.New(said)))
	}
	if isUpdating(failed.RawResponse) {
		return credential.NotReady(errors.New("the managed identity's service answers 404"))
	}
	if file := os.Getenv("AZURE_FEDERATED_TOKEN_FILE"); file != "" {
		if _, readErr := os.ReadFile(file); readErr != nil {
			return readErr
		}
	}
	// The last line that the chain indents once is that of the source that failed.
	sources := strings.Split(strings.ReplaceAll(err.Error(), "\n\t\t", " "), "\n\t")
	return errors.New(sources[len(sources)-1])
}

// isUpdating reports whether resp is the 404 that Azure says to retry. Other
// clouds' metadata services have the same address, and their 404 is not JSON.
func isUpdating(resp *http.Response) bool {
	if resp == nil || resp.StatusCode != http.StatusNotFound || resp.Request == nil || resp.Request.Header.Get("Metadata") == "" {
		return false
	}
	return strings.HasPrefix(resp.Header.Get("Server"), "IMDS") || strings.Contains(resp.Header.Get("Content-Type"), "json")
}

// noTokensInClear stands in for the chain on an http:// endpoint.
func noTokensInClear() *credential.Cache[string] {
	return credential.NewCache(nil, func(context.Context) (string, time.Time, error) {
		return "", time.Time{}, reply.Failf(lockfile.NoCredentials, "set accessKey or AZURE_STORAGE_CONNECTION_STRING, or use an https:// endpoint",
			"no credentials found: there is no account key or SAS, and tokens are not sent over plain HTTP")
	}, "")
}
