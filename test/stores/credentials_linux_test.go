// Only on Linux and the BSDs does Go take its roots from $SSL_CERT_FILE.

package stores

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

const (
	tokenLife = 5 * time.Second
	// tokenGrace keeps a busy machine from failing the test. A client that never
	// renewed its token would still be refused at the lease's second renewal.
	tokenGrace = 13 * time.Second
)

// An issuer trades the assertion in a file, which it rotates each time, for
// short-lived tokens.
type issuer struct {
	t    *testing.T
	file string
	life time.Duration // of a token

	mu       sync.Mutex
	rotation int
	expiry   map[string]time.Time
	// failures are the statuses with which to answer the next requests.
	failures []int
	// entraRequests counts what [entra] is asked, whatever the path.
	entraRequests atomic.Int64
}

const (
	assertionStem = "assertion-that-must-stay-secret-"
	tokenStem     = "token-that-must-stay-secret-"
)

func newIssuer(t *testing.T) *issuer {
	i := &issuer{t: t, file: filepath.Join(t.TempDir(), "token"), life: tokenLife, expiry: map[string]time.Time{}}
	i.rotate()
	return i
}

func (i *issuer) rotate() {
	i.rotation++
	if err := cmp.Or(os.WriteFile(i.file+".new", fmt.Append(nil, assertionStem, i.rotation), 0o600), os.Rename(i.file+".new", i.file)); err != nil {
		i.t.Error(err)
	}
}

func (i *issuer) fail(statuses ...int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.failures = statuses
}

// handler takes the assertion from the named form field, if any, and answers
// with what reply makes of a new token.
func (i *issuer) handler(field string, reply func(token string, expiry string) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		defer i.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		status, assertion := http.StatusOK, r.FormValue(field)
		// The one before is still good, as it is for a while in Kubernetes.
		if field != "" && assertion != fmt.Sprint(assertionStem, i.rotation) && assertion != fmt.Sprint(assertionStem, i.rotation-1) {
			i.t.Errorf("%q was presented when the file held number %d", assertion, i.rotation)
			status = http.StatusBadRequest
		} else if len(i.failures) > 0 {
			status, i.failures = i.failures[0], i.failures[1:]
		}
		if w.WriteHeader(status); status != http.StatusOK {
			_, _ = fmt.Fprintf(w, `{"error": "invalid_grant", "error_description": %q}`, "No trust in "+assertion)
			return
		}
		token, expiry := fmt.Sprint(tokenStem, len(i.expiry)), time.Now().Add(i.life)
		i.expiry[token] = expiry
		i.rotate()
		_, _ = fmt.Fprint(w, reply(token, expiry.UTC().Format(time.RFC3339)))
	}
}

func tokenOf(r testenv.Request) string {
	return cmp.Or(r.Header.Get("X-Amz-Security-Token"), r.Header.Get("X-Oss-Security-Token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

// admit is the rule of a store that accepts only live tokens.
func (i *issuer) admit(r testenv.Request) testenv.Action {
	i.mu.Lock()
	defer i.mu.Unlock()
	if r.At.After(i.expiry[tokenOf(r)].Add(tokenGrace)) {
		i.t.Errorf("a %s came with the token %q, which is not live", r.Op, tokenOf(r))
		return testenv.Action{Status: http.StatusUnauthorized}
	}
	return testenv.Action{AsOwner: true}
}

func (i *issuer) oauthReply(token, _ string) string {
	return fmt.Sprintf(`{"access_token": %q, "token_type": "Bearer", "expires_in": %d}`, token, int(i.life.Seconds()))
}

// entra serves a tenant of Microsoft Entra ID, and returns its variables.
func entra(t *testing.T, i *issuer) []string {
	mux := http.NewServeMux()
	mux.Handle("/tenant/oauth2/v2.0/token", i.handler("client_assertion", i.oauthReply))
	mux.HandleFunc("/tenant/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"issuer": "%[1]s/v2.0", "token_endpoint": "%[1]s/oauth2/v2.0/token",
			"authorization_endpoint": "%[1]s/oauth2/v2.0/authorize"}`, "https://"+r.Host+"/tenant")
	})
	url := testenv.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i.entraRequests.Add(1)
		mux.ServeHTTP(w, r)
	}))
	return []string{
		"AZURE_TOKEN_CREDENTIALS=WorkloadIdentityCredential", "AZURE_AUTHORITY_HOST=" + url,
		"AZURE_TENANT_ID=tenant", "AZURE_CLIENT_ID=client",
	}
}

// gitHub serves a job's assertions for one audience, and returns their URL.
func gitHub(t *testing.T, i *issuer, audience string) string {
	return testenv.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assertion, err := os.ReadFile(i.file)
		query := r.URL.Query()
		if err != nil || r.Header.Get("Authorization") != "Bearer job-token" || query.Get("audience") != audience || !query.Has("api-version") {
			t.Errorf("GitHub was asked for %s with %q (%v)", r.URL, r.Header.Get("Authorization"), err)
		}
		_, _ = fmt.Fprintf(w, `{"value": %q}`, assertion)
	})) + "/token?api-version=2.0"
}

// googleFederation serves Google's token exchange, for assertions from source,
// and returns its variables.
func googleFederation(t *testing.T, i *issuer, source string) []string {
	return []string{"GOOGLE_APPLICATION_CREDENTIALS=" + writeFile(t, "credentials.json", fmt.Sprintf(`{"type": "external_account",
		"audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/p",
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "token_url": %q, "credential_source": %s}`,
		testenv.ServeTLS(t, i.handler("subject_token", i.oauthReply)), source))}
}

// identities sets up each cloud's workload identity, and returns its variables.
var identities = []struct {
	name  string
	kind  testenv.Kind
	setUp func(*testing.T, *issuer) []string
}{
	{"GKE", testenv.GCS, func(t *testing.T, i *issuer) []string {
		mux := http.NewServeMux()
		mux.Handle("/computeMetadata/v1/instance/service-accounts/default/token", i.handler("", i.oauthReply))
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		return []string{"GCE_METADATA_HOST=" + server.Listener.Addr().String()}
	}},
	{"Google federation", testenv.GCS, func(t *testing.T, i *issuer) []string {
		return googleFederation(t, i, fmt.Sprintf(`{"file": %q}`, i.file))
	}},
	{"GitHub to Google", testenv.GCS, func(t *testing.T, i *issuer) []string {
		// This is the source that google-github-actions/auth writes.
		return googleFederation(t, i, fmt.Sprintf(`{"url": %q, "headers": {"Authorization": "Bearer job-token"},
			"format": {"type": "json", "subject_token_field_name": "value"}}`, gitHub(t, i, "pool")+"&audience=pool"))
	}},
	{"AKS", testenv.Azure, func(t *testing.T, i *issuer) []string {
		return append(entra(t, i), "AZURE_FEDERATED_TOKEN_FILE="+i.file)
	}},
	{"GitHub to Azure", testenv.Azure, func(t *testing.T, i *issuer) []string {
		return append(entra(t, i), "ACTIONS_ID_TOKEN_REQUEST_URL="+gitHub(t, i, "api://AzureADTokenExchange"), "ACTIONS_ID_TOKEN_REQUEST_TOKEN=job-token")
	}},
	{"IRSA", testenv.AWS, func(t *testing.T, i *issuer) []string {
		url := testenv.ServeTLS(t, i.handler("WebIdentityToken", func(token, expiry string) string {
			return fmt.Sprintf(`<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
				<AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
				</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, token, expiry)
		}))
		return []string{"AWS_ENDPOINT_URL_STS=" + url, "AWS_ROLE_ARN=arn:aws:iam::111122223333:role/locks", "AWS_WEB_IDENTITY_TOKEN_FILE=" + i.file}
	}},
	{"RRSA", testenv.OSS, func(t *testing.T, i *issuer) []string {
		testenv.ServeTLS(t, i.handler("OIDCToken", func(token, expiry string) string {
			return fmt.Sprintf(`{"Credentials": {"AccessKeyId": "id", "AccessKeySecret": "key", "SecurityToken": %q, "Expiration": %q}}`, token, expiry)
		}), testenv.AlibabaSTS)
		return []string{
			"ALIBABA_CLOUD_ROLE_ARN=acs:ram::1:role/locks", "ALIBABA_CLOUD_OIDC_PROVIDER_ARN=acs:ram::1:oidc-provider/cluster",
			"ALIBABA_CLOUD_OIDC_TOKEN_FILE=" + i.file,
		}
	}},
}

func TestWorkloadIdentity(t *testing.T) {
	t.Parallel()
	waiting := group{t: t}
	defer waiting.wait()
	for _, identity := range identities {
		waiting.run(identity.name, func(t *testing.T) {
			b, i := testenv.NewBucket(t, identity.kind), newIssuer(t)
			p := b.TLSProxy(t)
			p.SetRule(i.admit)
			env := append(withoutKeys(p.Env()), identity.setUp(t, i)...)

			t.Run("a refusal is reported without the assertion", func(t *testing.T) {
				i.fail(http.StatusBadRequest, http.StatusBadRequest, http.StatusBadRequest)
				cause := "400 invalid_grant: No trust in"
				wantUnusable(t, b, env, "cannot get credentials", cause).wantSecret(t, assertionStem)
			})
			t.Run("an outage is ridden out", func(t *testing.T) {
				i.fail(http.StatusServiceUnavailable, http.StatusInternalServerError)
				run(t, env).wantRan(t)
			})
			t.Run("short tokens and a rotating file outlast a long job", func(t *testing.T) {
				p.Reset()
				holder := hold(t, env, "--ttl=30s")
				eventually(t, "two renewals", func() bool { return len(applied(p, testenv.Replace)) >= 2 || i.t.Failed() })
				holder.finish().wantRan(t)
				wantReleased(t, b)
			})
		})
	}
}

func TestAHolderWarnsOfAFailedTokenRenewalAndGoesOn(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	i.life = 48 * time.Second // which leaves 8 seconds to try in while the token still works
	env := append(withoutIdentity(t, testenv.GCS), googleFederation(t, i, fmt.Sprintf(`{"file": %q}`, i.file))...)
	holder := hold(t, env, leaseFlag)
	i.fail(http.StatusBadRequest)
	eventually(t, "a second token", func() bool {
		i.mu.Lock()
		defer i.mu.Unlock()
		return len(i.expiry) > 1
	})
	o := holder.finish()
	if o.code != 0 || strings.Count(o.stderr, "cannot renew the credentials") != 1 || !strings.Contains(o.stderr, "No trust in") || !strings.Contains(o.stderr, "hint") {
		t.Errorf("got %+v, want a run, and one warning with the reason and a hint", o)
	}
	o.wantSecret(t, assertionStem, tokenStem)
}

// Google's action writes its file into the workspace, which a step may clean.
func TestAHolderOutlastsGooglesCredentialsFile(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	federation := googleFederation(t, i, fmt.Sprintf(`{"file": %q}`, i.file))
	holder := hold(t, append(withoutIdentity(t, testenv.GCS), federation...), leaseFlag)
	tokens := func() int {
		i.mu.Lock()
		defer i.mu.Unlock()
		return len(i.expiry)
	}
	_, file, _ := strings.Cut(federation[0], "=")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	before := tokens()
	eventually(t, "two more tokens", func() bool { return tokens() > before+1 })
	holder.finish().wantRan(t)
}

// The SDK can skip its check of the authority, but not its request for the
// authority's OpenID configuration.
func TestAnEntraTokenTakesTwoRequests(t *testing.T) {
	t.Parallel()
	for _, identity := range identities {
		if identity.kind != testenv.Azure {
			continue
		}
		i := newIssuer(t)
		i.life = time.Hour
		run(t, append(withoutIdentity(t, testenv.Azure), identity.setUp(t, i)...)).wantRan(t)
		if requests := i.entraRequests.Load(); requests != 2 {
			t.Errorf("%s: Entra ID was sent %d requests", identity.name, requests)
		}
	}
}

func TestTheVendorsOwnVariables(t *testing.T) {
	each(t, clouds, func(t *testing.T, b *testenv.Bucket) {
		p := b.Proxy(t)
		loc := p.Location()
		endpoint := "CLOUDLOCK_ENDPOINT=" + loc.Endpoint
		for _, variables := range map[testenv.Kind][][]string{
			testenv.GCS: {
				{"STORAGE_EMULATOR_HOST=" + loc.Endpoint},
				{"STORAGE_EMULATOR_HOST=" + strings.TrimPrefix(loc.Endpoint, "http://"), "GO_STORAGE_DEV_OTEL_TRACING=true"},
			},
			testenv.Azure: {
				{fmt.Sprintf("AZURE_STORAGE_CONNECTION_STRING=AccountName=%s;AccountKey=%s;BlobEndpoint=%s;", loc.AccessID, loc.AccessKey, loc.Endpoint)},
				{endpoint, "AZURE_STORAGE_ACCOUNT=" + loc.AccessID, "AZURE_STORAGE_KEY=" + loc.AccessKey},
			},
			testenv.OSS: {
				{endpoint, "OSS_ACCESS_KEY_ID=" + loc.AccessID, "OSS_ACCESS_KEY_SECRET=" + loc.AccessKey},
				{endpoint, "ALIBABA_CLOUD_ACCESS_KEY_ID=" + loc.AccessID, "ALIBABA_CLOUD_ACCESS_KEY_SECRET=" + loc.AccessKey},
			},
			testenv.S3: {
				{"AWS_ENDPOINT_URL=" + loc.Endpoint, "AWS_ACCESS_KEY_ID=" + loc.AccessID, "AWS_SECRET_ACCESS_KEY=" + loc.AccessKey, "AWS_MAX_ATTEMPTS=5"},
			},
		}[b.Kind] {
			p.Reset()
			run(t, append(without(withoutKeys(p.Env()), "CLOUDLOCK_ENDPOINT"), variables...)).wantRan(t)
			if requests := p.Requests(); len(requests) == 0 || requests[0].Key != "lock" {
				t.Errorf("with %s the store was sent %v", variables, opsOf(requests))
			}
		}
	})
}

func TestOverTLSOneConnectionServesTheRun(t *testing.T) {
	// AWS goes through HTTPS_PROXY; the others dial ahead of their first request.
	each(t, []testenv.Kind{testenv.Azure, testenv.OSS, testenv.S3, testenv.AWS}, func(t *testing.T, b *testenv.Bucket) {
		p := b.TLSProxy(t)
		env := p.Env()
		if b.Kind == testenv.S3 {
			env = append(without(env, "SSL_CERT_FILE"), "AWS_CA_BUNDLE="+testenv.RootFile(t))
		}
		run(t, env).wantRan(t)
		if p.Connections() != 1 {
			skipIfStalled(t, p)
			t.Errorf("the run opened %d connections", p.Connections())
		}
	})
}
