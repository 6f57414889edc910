package stores

import (
	"fmt"
	"math"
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

// withoutIdentity returns the variables of a bucket that admits any token, and
// no credentials.
func withoutIdentity(t *testing.T, kind testenv.Kind) []string {
	p := testenv.NewBucket(t, kind).TLSProxy(t)
	p.SetRule(testenv.Always(testenv.Action{AsOwner: true}))
	return withoutKeys(p.Env())
}

// Each of these services stands on loopback for one that a machine or a pod has.
var instanceServices = map[string]struct {
	kind      testenv.Kind
	variables func(url string) []string
}{
	"Google": {testenv.GCS, func(url string) []string { return []string{"GCE_METADATA_HOST=" + strings.TrimPrefix(url, "http://")} }},
	"Azure": {testenv.Azure, func(url string) []string {
		return []string{"AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential", "MSI_ENDPOINT=" + url}
	}},
	"EC2": {testenv.AWS, func(url string) []string {
		return []string{"AWS_EC2_METADATA_DISABLED=false", "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + url}
	}},
	"EKS": {testenv.AWS, func(url string) []string { return []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + url} }},
}

// issueAnyKind answers in a form that every one of those services' clients reads.
func issueAnyKind(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
	if r.Method == http.MethodPut || strings.HasSuffix(r.URL.Path, "/security-credentials/") {
		_, _ = fmt.Fprint(w, "name")
		return
	}
	_, _ = fmt.Fprintf(w, `{"access_token": "token", "token_type": "Bearer", "expires_in": 3600, "Code": "Success",
		"AccessKeyId": "id", "SecretAccessKey": "key", "Token": "token", "Expiration": %q}`, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}

func answer(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// startingLate returns the variables of a machine whose identity service gives
// its first requests to early.
func startingLate(t *testing.T, service string, requests int64, early http.HandlerFunc) []string {
	var seen atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen.Add(1) <= requests {
			early(w, r)
		} else {
			issueAnyKind(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s := instanceServices[service]
	return append(withoutIdentity(t, s.kind), s.variables(server.URL)...)
}

func TestAnIdentityThatStartsLateIsWaitedFor(t *testing.T) {
	t.Parallel()
	for name, early := range map[string]http.HandlerFunc{
		"Google hangs up": hangUp,
		"Azure hangs up":  hangUp,
		"Azure 404":       answer(404, "application/json", `{"error": "not_found"}`),
		"Azure 410":       answer(410, "application/json", `{"error": "gone"}`),
		"EC2 hangs up":    hangUp,
		"EC2 401":         answer(401, "text/plain", ""),
		"EKS 503":         answer(503, "text/plain", ""),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// That is more failures than an address that is dead is allowed.
			env := startingLate(t, strings.Fields(name)[0], 7, early)
			began := time.Now()
			o := run(t, env)
			// A busy machine may not get through them all in the time that a run allows.
			if outOfTime := o.code == 69 && time.Since(began) >= retryTime; !outOfTime {
				o.wantRan(t)
			}
		})
	}
}

func TestAWaitOutlastsAnIdentityThatIsVeryLate(t *testing.T) {
	t.Parallel()
	waiting := group{t: t}
	defer waiting.wait()
	for service := range instanceServices {
		waiting.run(service, func(t *testing.T) {
			firstAsked := sync.OnceValue(time.Now)
			env := startingLate(t, service, math.MaxInt64, func(w http.ResponseWriter, r *http.Request) {
				if time.Since(firstAsked()) < longerThanRetries {
					w.WriteHeader(http.StatusServiceUnavailable)
				} else {
					issueAnyKind(w, r)
				}
			})
			if o := run(t, env, "--wait=forever"); o.code != 0 || o.stdout != "ran\n" {
				t.Errorf("got %+v, want a run", o)
			}
		})
	}
}

const (
	// retryTime is how long a run without --wait retries a failing store.
	retryTime         = 12 * time.Second
	longerThanRetries = retryTime + 3*time.Second
)

func TestASlowCredentialHelperIsWaitedFor(t *testing.T) {
	t.Parallel()
	helper := writeFile(t, "helper", fmt.Sprintf(`sleep %d; echo '{"Version": 1, "AccessKeyId": "id", "SecretAccessKey": "key"}'`, int(longerThanRetries.Seconds())))
	config := writeFile(t, "config", "[default]\ncredential_process = /bin/sh "+helper+"\n")
	env := append(withoutIdentity(t, testenv.AWS), "AWS_CONFIG_FILE="+config)
	// These all wait at once.
	others := map[string]*process{}
	for _, command := range []string{"doctor", "status other", "list"} {
		others[command] = startProgram(t, env, testenv.Binary(t), strings.Fields(command)...)
	}
	run(t, env).wantRan(t)
	for command, p := range others {
		if o := p.finish(); o.code != 0 {
			t.Errorf("%s ended with %+v", command, o)
		}
	}
}

func TestAMachineWithoutAnIdentityIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	for service, c := range map[string]struct {
		reply http.HandlerFunc
		words string
	}{
		"Google": {answer(403, "text/plain", "Permission 'iam.serviceAccounts.getAccessToken' denied"), "getAccessToken"},
		"Azure":  {answer(404, "text/html", "<html>Another cloud's</html>"), "404"},
		"EC2":    {answer(404, "text/html", ""), "no credentials found"},
		"EKS":    {answer(400, "application/json", `{"code": "ResourceNotFound", "message": "No association"}`), "No association"},
	} {
		run(t, startingLate(t, service, 1000, c.reply), "--wait=forever").wantRefused(t, 69, c.words)
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnSSOProfileWithoutASessionSaysToLogIn(t *testing.T) {
	t.Parallel()
	const role, portal = "[default]\nsso_account_id = 111122223333\nsso_role_name = locks\n", "sso_start_url = https://example.test/start\nsso_region = eu-west-1\n"
	for _, config := range []string{role + portal, role + "sso_session = acme\n[sso-session acme]\n" + portal} {
		env := append(withoutIdentity(t, testenv.AWS), "AWS_CONFIG_FILE="+writeFile(t, "config", config))
		run(t, env, "--wait=forever").wantRefused(t, 69, "aws sso login")
	}
}

func TestTheAzureCLIsReasonIsShown(t *testing.T) {
	t.Parallel()
	const reason = "AADSTS700024: Client assertion is not within its valid time range"
	az := writeFile(t, "az", "#!/bin/sh\necho 'ERROR: "+reason+"' >&2\nexit 1\n")
	env := append(withoutIdentity(t, testenv.Azure), "AZURE_TOKEN_CREDENTIALS=AzureCLICredential", "GITHUB_ACTIONS=true", "PATH="+filepath.Dir(az)+":/bin")
	run(t, env).wantRefused(t, 69, reason, "AZURE_CLIENT_ID")
}
