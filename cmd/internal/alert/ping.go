package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/google/uuid"

	"github.com/cloudlock-cli/cloudlock/internal/roots"
)

const (
	// pingLimit bounds one ping with all of its tries.
	pingLimit = 10 * time.Second
	pingTries = 3
	pingPause = time.Second

	maxRedirects = 5
	// defaultBodyLimit is that of a healthchecks server, for one that has not told its own.
	defaultBodyLimit = 10_000
)

var (
	errNoCheck = errors.New("the monitor has no check with this URL")
	errDropped = errors.New("the monitor dropped it, as this check is pinged too often")
)

// A Monitor takes the pings of one run, in the protocol of healthchecks.io. Its methods
// must not be called concurrently.
type Monitor struct {
	base *url.URL
	// bodyLimit is how much of a body the monitor keeps, from its beginning.
	bodyLimit int
}

// NewMonitor takes a ping URL, or "@FILE" for a file that holds one. It adds the ID that
// joins a run's start to its end.
func NewMonitor(address string) (*Monitor, error) {
	notURL := errors.New("not an http or https URL")
	if path, ok := strings.CutPrefix(address, "@"); ok {
		text, err := readAddress(path)
		if err != nil {
			return nil, fmt.Errorf("a file that cannot be read: %w", err)
		}
		address, notURL = text, errors.New("a file that does not hold one http or https URL, as UTF-8 text")
	}
	address = strings.TrimSpace(address)
	base, err := url.Parse(address)
	if err != nil || base.Hostname() == "" || base.Scheme != "https" && base.Scheme != "http" || strings.ContainsFunc(address, unicode.IsSpace) {
		return nil, notURL
	}
	query := base.Query()
	query.Set("rid", uuid.NewString())
	base.RawQuery = query.Encode()
	return &Monitor{base: base, bodyLimit: defaultBodyLimit}, nil
}

// readAddress leaves the path out of its error, since that may be the URL itself.
func readAddress(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok { // No shell expands it after the @.
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	text, err := os.ReadFile(path)
	return strings.TrimPrefix(string(text), "\uFEFF"), errors.Unwrap(err)
}

// Start says that the job begins.
func (m *Monitor) Start(ctx context.Context) error { return m.ping(ctx, "start", nil) }

// End sends the exit code, with the end of the output as the body. If that fails it
// sends the code alone, since the body may be what the monitor or a proxy refuses.
func (m *Monitor) End(ctx context.Context, r Result) error {
	code := strconv.Itoa(int(min(uint(r.ExitCode), 255))) // Windows has greater ones, which the protocol does not.
	body := lastCharacters(r.Output, m.bodyLimit)
	err := m.ping(ctx, code, body)
	if err == nil || len(body) == 0 || errors.Is(err, errNoCheck) || errors.Is(err, errDropped) {
		return err
	}
	if err := m.ping(ctx, code, nil); err != nil {
		return err
	}
	return fmt.Errorf("%w; the code then arrived without the output", err)
}

// lastCharacters returns the end of the output as valid UTF-8, in at most limit bytes.
func lastCharacters(output []byte, limit int) []byte {
	text := bytes.ToValidUTF8(output, []byte("\uFFFD"))
	return bytes.ToValidUTF8(text[max(0, len(text)-limit):], nil)
}

func (m *Monitor) ping(ctx context.Context, event string, body []byte) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pingLimit, fmt.Errorf("no answer came within %s", pingLimit))
	defer cancel()
	for try := 1; ; try++ {
		transient, err := m.post(ctx, event, body)
		if !transient || try == pingTries {
			return err
		}
		select {
		case <-time.After(pingPause):
		case <-ctx.Done():
			return err
		}
	}
}

// post makes one request, and says of a failure whether it is worth another try.
func (m *Monitor) post(ctx context.Context, event string, body []byte) (transient bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.base.JoinPath(event).String(), bytes.NewReader(body))
	if err != nil {
		return false, withoutAddress(err)
	}
	request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	request.Header.Set("User-Agent", "cloudlock")
	response, err := newClient().Do(request)
	if err != nil && ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if err != nil {
		return true, withoutAddress(err)
	}
	defer func() { _ = response.Body.Close() }()

	if limit, err := strconv.Atoi(response.Header.Get("Ping-Body-Limit")); err == nil && limit >= 0 {
		m.bodyLimit = limit
	}
	if status := response.StatusCode; status/100 != 2 {
		return status >= 500 || status == http.StatusTooManyRequests, fmt.Errorf("the monitor answered %d %s", status, http.StatusText(status))
	}
	// healthchecks.io gives status 200 even to the pings that it drops.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64))
	switch string(bytes.TrimSpace(answer)) {
	case "OK (not found)":
		return false, errNoCheck
	case "OK (rate limited)":
		return false, errDropped
	}
	return false, nil
}

func newClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots.System()},
		},
		CheckRedirect: checkRedirect,
	}
}

// checkRedirect follows only a redirect that keeps the body, and that shows the URL
// neither to another host nor, after HTTPS, to the network.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	from, to := earlier[len(earlier)-1].URL, next.URL
	keepsBody := next.Method == http.MethodPost // after a 307 or a 308
	staysSecret := strings.EqualFold(to.Hostname(), from.Hostname()) && (to.Scheme == "https" || from.Scheme == "http")
	if keepsBody && staysSecret && len(earlier) <= maxRedirects {
		return nil
	}
	return http.ErrUseLastResponse
}

// withoutAddress describes a failed request in words of our own. Those of net/http
// quote the URL or its host, and with some monitors even the host is the secret.
func withoutAddress(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host name could not be resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the monitor's certificate is not trusted")
	}
	return errors.New("no proper answer came from the monitor, or from a proxy on the way")
}
