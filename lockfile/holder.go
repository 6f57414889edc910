package lockfile

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// A Holder is whoever took a lock. Only ID identifies it; the rest is for people.
type Holder struct {
	// ID is random, and new for each acquisition.
	ID      string `json:"id"`
	Host    string `json:"host,omitzero"`
	User    string `json:"user,omitzero"`
	PID     int    `json:"pid,omitzero"`
	Command string `json:"command,omitzero"`
	// CIURL links to the run on GitHub Actions or the job on GitLab.
	CIURL string `json:"ci_url,omitzero"`
	// Pod is "namespace/name" on Kubernetes.
	Pod        string            `json:"pod,omitzero"`
	Labels     map[string]string `json:"labels,omitempty"`
	AcquiredAt time.Time         `json:"acquired_at"`
	// Sequence is the holder's own, if it gave one.
	Sequence *uint64 `json:"sequence,omitzero"`
	// Survivors describes work of the holder's that could not be stopped: see [Lease.Outlast].
	Survivors string `json:"survivors,omitzero"`
}

// String names the holder for people. Its wording may change.
func (h Holder) String() string {
	facts := []string{"pid " + strconv.Itoa(h.PID), "id " + h.ID}
	if h.Command != "" {
		facts = slices.Insert(facts, 0, h.Command)
	}
	if h.Pod != "" {
		facts = append(facts, "pod "+h.Pod)
	}
	if h.CIURL != "" {
		facts = append(facts, h.CIURL)
	}
	return fmt.Sprintf("%s@%s (%s)", h.User, h.Host, strings.Join(facts, ", "))
}

func holderOf(h *record.Holder) *Holder {
	if h == nil {
		return nil
	}
	return &Holder{
		ID: h.ID, Host: h.Host, User: h.User, PID: h.PID, Command: h.Command,
		CIURL: h.CIURL, Pod: h.Pod, Labels: maps.Clone(h.Labels), AcquiredAt: h.AcquiredAt, Sequence: h.Sequence,
	}
}

// thisProcess is the part of a Holder that every acquisition here shares.
var thisProcess = sync.OnceValue(func() record.Holder {
	host, _ := os.Hostname() // for people only: empty will do
	return record.Holder{Host: host, User: userName(), PID: os.Getpid(), CIURL: ciURL(), Pod: podName(host)}
})

func userName() string {
	if name := cmp.Or(os.Getenv("LOGNAME"), os.Getenv("USER"), os.Getenv("USERNAME")); name != "" {
		return name
	}
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return strconv.Itoa(os.Getuid())
}

func ciURL() string {
	link := os.Getenv("CI_JOB_URL")
	if run := os.Getenv("GITHUB_RUN_ID"); run != "" {
		server := cmp.Or(os.Getenv("GITHUB_SERVER_URL"), "https://github.com")
		link = server + "/" + os.Getenv("GITHUB_REPOSITORY") + "/actions/runs/" + run
	}
	u, err := url.Parse(link)
	if err != nil {
		return ""
	}
	u.User, u.RawQuery = nil, "" // either could hold a token
	return u.String()
}

func podName(host string) string {
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return ""
	}
	mounted, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace") // absent without a token
	namespace := cmp.Or(os.Getenv("POD_NAMESPACE"), strings.TrimSpace(string(mounted)))
	return strings.TrimPrefix(namespace+"/"+cmp.Or(os.Getenv("POD_NAME"), host), "/")
}

// randomID returns n random bytes in hexadecimal.
func randomID(n int) string {
	b := make([]byte, n)
	_, _ = rand.Read(b) // documented never to fail
	return hex.EncodeToString(b)
}
