package azure

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
)

const gitHubHint = "give the job the permission id-token: write, and set AZURE_CLIENT_ID and AZURE_TENANT_ID; after azure/login, az gets new tokens for only five minutes"

// hasGitHubIdentity reports whether this is a GitHub Actions job that may ask
// for assertions, and that names an identity but no other proof of it.
func hasGitHubIdentity() bool {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	otherProof := slices.ContainsFunc([]string{"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_PASSWORD"}, isSet)
	allowed := slices.Contains([]string{"", "prod", "workloadidentitycredential"}, strings.ToLower(os.Getenv("AZURE_TOKEN_CREDENTIALS")))
	return isSet("ACTIONS_ID_TOKEN_REQUEST_URL") && isSet("AZURE_CLIENT_ID") && isSet("AZURE_TENANT_ID") && allowed && !otherProof
}

// fromGitHub trades a new assertion for each token. An assertion lasts five
// minutes, and az keeps the one that it was logged in with.
func (c azureCloud) fromGitHub(ctx context.Context, options azcore.ClientOptions) (azcore.AccessToken, error) {
	token, err := tradeAssertion(ctx, options, c.audiences[0])
	if err == nil {
		return token, nil
	}
	ctx = credential.Unrecorded(ctx)
	for _, audience := range c.audiences[1:] {
		if token, err := tradeAssertion(ctx, options, audience); err == nil {
			return token, nil
		}
	}
	// On a self-hosted runner the same variables may name a managed identity.
	if token, err := fromChain(ctx, options); err == nil {
		return token, nil
	}
	return token, err
}

func tradeAssertion(ctx context.Context, options azcore.ClientOptions, audience string) (azcore.AccessToken, error) {
	identity, err := azidentity.NewClientAssertionCredential(os.Getenv("AZURE_TENANT_ID"), os.Getenv("AZURE_CLIENT_ID"),
		func(ctx context.Context) (string, error) { return gitHubAssertion(ctx, options.Transport, audience) },
		&azidentity.ClientAssertionCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	if err != nil {
		return azcore.AccessToken{}, err
	}
	return identity.GetToken(ctx, storageScope)
}

func gitHubAssertion(ctx context.Context, client policy.Transporter, audience string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"), nil)
	if err != nil {
		return "", errors.New("ACTIONS_ID_TOKEN_REQUEST_URL is not a URL")
	}
	query := req.URL.Query()
	query.Set("audience", audience)
	req.URL.RawQuery = query.Encode()
	req.Header.Set("Authorization", "Bearer "+os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	var assertion struct{ Value string }
	if json.NewDecoder(resp.Body).Decode(&assertion) != nil || assertion.Value == "" {
		return "", errors.New("GitHub issued no assertion")
	}
	return assertion.Value, nil
}
