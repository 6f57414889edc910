package azure

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// entra stands in for GitHub and for every authority, without a connection. GitHub's
// assertion is its own audience, and the authority trusts one of those.
type entra struct {
	trusted string
	// asked holds the host and the audience of each request for a token.
	asked []string
}

func (e *entra) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := http.StatusOK, ""
	switch {
	case r.URL.Host == "github.test":
		body = fmt.Sprintf(`{"value": %q}`, r.URL.Query().Get("audience"))
	case strings.HasSuffix(r.URL.Path, "openid-configuration"):
		body = fmt.Sprintf(`{"issuer": "%[1]s/v2.0", "token_endpoint": "%[1]s/token", "authorization_endpoint": "%[1]s/authorize"}`, "https://"+r.URL.Host+"/tenant")
	default:
		e.asked = append(e.asked, r.URL.Host+" "+r.FormValue("client_assertion"))
		body = `{"access_token": "token", "expires_in": 3600}`
		if r.FormValue("client_assertion") != e.trusted {
			status, body = http.StatusUnauthorized, `{"error": "invalid_client"}`
		}
	}
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
}

func TestAGitHubJobAsksItsOwnCloudWithThatCloudsAudience(t *testing.T) {
	for name, value := range map[string]string{
		"ACTIONS_ID_TOKEN_REQUEST_URL": "https://github.test/token", "AZURE_CLIENT_ID": "client", "AZURE_TENANT_ID": "tenant",
		"AZURE_TOKEN_CREDENTIALS": "WorkloadIdentityCredential", // which keeps the chain from probing for other identities
		"AZURE_CLIENT_SECRET":     "", "AZURE_CLIENT_CERTIFICATE_PATH": "", "AZURE_FEDERATED_TOKEN_FILE": "", "AZURE_PASSWORD": "",
	} {
		t.Setenv(name, value)
	}
	const global, government, china = "api://AzureADTokenExchange", "api://AzureADTokenExchangeUSGov", "api://AzureADTokenExchangeChina"
	for _, c := range []struct {
		host, authority, trusted string
		want                     []string
	}{
		{"acme.blob.core.windows.net", "", global, []string{"login.microsoftonline.com " + global}},
		{"acme.blob.core.usgovcloudapi.net", "", government, []string{"login.microsoftonline.us " + government}},
		{"acme.blob.core.chinacloudapi.cn", "", china, []string{"login.chinacloudapi.cn " + china}},
		{"locks.acme.test", "https://login.partner.microsoftonline.cn/", china, []string{"login.partner.microsoftonline.cn " + china}},
		{"acme.blob.core.usgovcloudapi.net", "", global, []string{"login.microsoftonline.us " + government, "login.microsoftonline.us " + global}},
	} {
		t.Setenv("AZURE_AUTHORITY_HOST", c.authority)
		server := &entra{trusted: c.trusted}
		token, err := defaultCredentials(nil, cloudOf(c.host), &http.Client{Transport: server}).Get(t.Context())
		if token != "token" || !slices.Equal(server.asked, c.want) {
			t.Errorf("%s: got %q, %v after asking %q; want %q", c.host, token, err, server.asked, c.want)
		}
	}
}
