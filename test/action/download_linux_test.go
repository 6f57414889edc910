package action

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

const archiveName = "cloudlock_linux_" + runtime.GOARCH + ".tar.gz"

// release returns an archive whose program leaves a mark and runs the real one.
func release(t *testing.T) []byte {
	program := fmt.Sprintf("#!/bin/sh\necho \"$1\" >>\"$OUT/marks\"\nexec %q \"$@\"\n", testenv.Binary(t))
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	files := tar.NewWriter(compressed)
	check(t, files.WriteHeader(&tar.Header{Name: "cloudlock", Mode: 0o755, Size: int64(len(program))}))
	_, err := files.Write([]byte(program))
	check(t, err)
	check(t, files.Close())
	check(t, compressed.Close())
	return archive.Bytes()
}

// serve serves an archive as GitHub does, behind a redirect, with the checksum of listed. Its
// first answer is a failure.
func (r *runner) serve(path string, archive, listed []byte) *httptest.Server {
	routes := http.NewServeMux()
	routes.Handle(path+archiveName, http.RedirectHandler("/asset", http.StatusFound))
	routes.HandleFunc("/asset", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) })
	var asked atomic.Bool
	routes.HandleFunc(path+"checksums.txt", func(w http.ResponseWriter, _ *http.Request) {
		if !asked.Swap(true) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_, _ = fmt.Fprintf(w, "%x  cloudlock_darwin_arm64.tar.gz\n%x  %s\n", sha256.Sum256(nil), sha256.Sum256(listed), archiveName)
	})
	server := httptest.NewServer(routes)
	r.t.Cleanup(server.Close)
	return server
}

func (r *runner) publish(path string, archive, listed []byte) {
	r.env = append(r.env, "CLOUDLOCK_RELEASES_URL="+r.serve(path, archive, listed).URL, "NO_PROXY=127.0.0.1")
}

func downloading(version string) string {
	return `
- uses: ./
  with: {lock: prod, version: "` + version + `"}
- run: cloudlock version`
}

func TestWithoutAProgramItDownloadsItsOwnRelease(t *testing.T) {
	r := newRunner(t)
	check(t, os.WriteFile(r.path("repository/action/package.json"), []byte(`{"type": "module", "version": "1.4.2"}`), 0o644))
	check(t, os.Remove(r.path("bin/cloudlock")))
	r.publish("/download/v1.4.2/", release(t), release(t))
	r.start(downloading("")).succeeds()
	r.wantMarks("acquire version release")
	r.wantReleased()
}

func TestAVersionBeatsTheProgramOnPath(t *testing.T) {
	r := newRunner(t)
	r.publish("/latest/download/", release(t), release(t))
	r.start(downloading("latest")).succeeds()
	r.wantMarks("acquire version release")
}

func TestADownloadGoesThroughTheProxy(t *testing.T) {
	r := newRunner(t)
	if exec.Command("node", "-e", "process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)").Run() != nil {
		t.Skip("needs Node 24, which runners give the action")
	}
	origin := r.serve("/download/v1.2.0/", release(t), release(t)).Listener.Addr().String()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		server, dialErr := net.Dial("tcp", origin)
		if err := errors.Join(hijackErr, dialErr); err != nil {
			t.Error(err)
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}))
	defer proxy.Close()
	// Only the proxy leads anywhere from that port.
	r.env = append(r.env, "CLOUDLOCK_RELEASES_URL=http://127.0.0.1:81", "HTTP_PROXY="+proxy.URL)
	r.start(downloading("1.2.0")).succeeds()
	r.wantMarks("acquire version release")
}

func TestABadDownloadRunsNothing(t *testing.T) {
	for version, want := range map[string]string{"v1.2.0": "has the checksum", "v9.9.9": "HTTP 404", "../v1": "not valid"} {
		t.Run(want, func(t *testing.T) {
			r := newRunner(t)
			r.publish("/download/v1.2.0/", release(t), []byte("another archive"))
			r.start(downloading(version)).fails(want, "nothing to release")
			r.wantMarks("")
		})
	}
}
