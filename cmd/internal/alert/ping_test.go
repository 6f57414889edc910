package alert

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// serve returns a monitor whose server calls answer with each request's body.
func serve(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, body string)) *Monitor {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	m, err := NewMonitor(server.URL + "/check")
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestBodyIsTheEndOfTheOutputInWholeCharacters(t *testing.T) {
	output := strings.Repeat("語", 5000) + "\xffend"
	for limit, want := range map[string]string{
		"":       strings.Repeat("語", 3331) + "\uFFFDend",
		"11":     "語\uFFFDend",
		"100000": strings.Repeat("語", 5000) + "\uFFFDend",
	} {
		bodies := make(chan string, 2)
		m := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
			w.Header().Set("Ping-Body-Limit", limit)
			bodies <- body
		})
		if err := m.Start(t.Context()); err != nil {
			t.Fatal(err)
		}
		<-bodies
		if err := m.End(t.Context(), Result{ExitCode: 1, Output: []byte(output)}); err != nil {
			t.Fatal(err)
		}
		if got := <-bodies; got != want {
			t.Errorf("with a limit of %q the body has %d bytes, want %d", limit, len(got), len(want))
		}
	}
}

func TestExitCodeArrivesThoughTheBodyIsRefused(t *testing.T) {
	recorded := make(chan string, 1)
	m := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		if body != "" {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		recorded <- r.URL.Path
	})
	err := m.End(t.Context(), Result{ExitCode: 3, Output: []byte("output")})
	if len(recorded) == 0 || <-recorded != "/check/3" {
		t.Error("the exit code did not arrive")
	}
	if err == nil || !strings.Contains(err.Error(), "413") || !strings.Contains(err.Error(), "without the output") {
		t.Errorf("got the warning %v", err)
	}
}

func TestRedirectIsFollowedWithTheBody(t *testing.T) {
	for status, followed := range map[int]bool{301: false, 302: false, 303: false, 307: true, 308: true} {
		moved := make(chan string, 2)
		m := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
			if r.URL.Path == "/moved" {
				moved <- body
			} else {
				http.Redirect(w, r, "/moved", status)
			}
		})
		err := m.End(t.Context(), Result{Output: []byte("output")})
		if (err == nil) != followed || (len(moved) > 0) != followed || followed && <-moved != "output" {
			t.Errorf("after a %d: %v", status, err)
		}
	}
}

func TestRedirectKeepsTheURLSecret(t *testing.T) {
	for pair, followed := range map[[2]string]bool{
		{"http://a.example/x", "https://a.example/x"}:  true,
		{"https://a.example/x", "http://a.example/x"}:  false,
		{"https://a.example/x", "https://b.example/x"}: false,
	} {
		from, to := httptest.NewRequest(http.MethodPost, pair[0], nil), httptest.NewRequest(http.MethodPost, pair[1], nil)
		if err := checkRedirect(to, []*http.Request{from}); (err == nil) != followed {
			t.Errorf("from %s to %s: %v", pair[0], pair[1], err)
		}
	}
}

func TestURLInAFile(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	const address = "https://monitor.example/hunter2"
	for content, valid := range map[string]bool{
		address + "\n": true, "\uFEFF" + address + "\r\n": true,
		"": false, address + "\n" + address: false, address + " # nightly": false, "URL=" + address: false,
	} {
		if err := os.WriteFile(filepath.Join(home, "ping"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		switch m, err := NewMonitor("@~/ping"); {
		case (err == nil) != valid, err != nil && strings.Contains(err.Error(), "hunter2"):
			t.Errorf("%q: %v", content, err)
		case valid && m.base.Path != "/hunter2":
			t.Errorf("%q was read as %s", content, m.base)
		}
	}
	if _, err := NewMonitor("@" + address); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a missing file gave %v", err)
	}
}
