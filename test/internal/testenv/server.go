package testenv

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv/ossfake"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv/servers"
)

const (
	awsRegion = "us-east-1"
	awsDomain = "s3." + awsRegion + ".amazonaws.com"
	ossRegion = "cn-hangzhou"
)

// A server is a running store. Its keys are random, so an answer to a signed
// request comes from it and not from another process that won its port.
type server struct {
	kind    Kind
	addr    string
	id, key string
	dir     string          // where versitygw keeps its buckets
	oss     *ossfake.Server // if it is the OSS fake
}

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

func newServer(kind Kind) *server {
	return &server{kind: kind, id: "id" + randomName(), key: base64.StdEncoding.EncodeToString([]byte(rand.Text() + "a"))}
}

var startOSS = sync.OnceValues(func() (*server, error) {
	s := newServer(OSS)
	s.oss = ossfake.New(ossRegion, s.id, s.key)
	s.addr = httptest.NewServer(s.oss).Listener.Addr().String()
	return s, nil
})

var startGCS = sync.OnceValues(func() (*server, error) {
	s := newServer(GCS)
	seed := filepath.Join(process.dir, "gcs")
	if err := os.MkdirAll(filepath.Join(seed, s.id), 0o777); err != nil {
		return nil, err
	}
	// It takes no keys, so a bucket with a random name identifies it.
	return s, s.launch(servers.FakeGCS, "/storage/v1/b/"+s.id, func(port string) (args, env []string) {
		return []string{
			"-scheme", "http", "-host", "127.0.0.1", "-port", port, "-backend", "memory", "-data", seed,
			"-public-host", s.addr, "-external-url", "http://" + s.addr, "-log-level", "error",
		}, nil
	})
})

var startAzure = sync.OnceValues(func() (*server, error) {
	s := newServer(Azure)
	return s, s.launch(servers.Azurite, "/"+s.id+"?comp=list", func(port string) (args, env []string) {
		return []string{
			"--blobHost", "127.0.0.1", "--blobPort", port, "--blobKeepAliveTimeout", "120",
			"--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent",
		}, []string{"AZURITE_ACCOUNTS=" + s.id + ":" + s.key}
	})
})

var startS3 = sync.OnceValues(func() (*server, error) {
	s := newServer(S3)
	s.dir = filepath.Join(process.dir, "s3")
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return nil, err
	}
	return s, s.launch(servers.Versitygw, "/", func(string) (args, env []string) {
		return []string{
			"--access", s.id, "--secret", s.key, "--port", s.addr, "--virtual-domain", awsDomain,
			"--keep-alive", "--quiet", "posix", s.dir,
		}, nil
	})
})

var startMinIO = sync.OnceValues(func() (*server, error) {
	s := newServer(S3)
	return s, s.launch(servers.MinIO, "/", func(string) (args, env []string) {
		return []string{"server", "--quiet", "--address", s.addr, filepath.Join(process.dir, "minio")}, []string{
			"MINIO_ROOT_USER=" + s.id, "MINIO_ROOT_PASSWORD=" + s.key,
			// It would look for updates, and serve a console on every interface.
			"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off",
			"MINIO_CI_CD=on", // or it reserves a gigabyte of memory
			"HTTP_PROXY=" + process.sandbox.url, "HTTPS_PROXY=" + process.sandbox.url,
		}
	})
})

// A missingError says that a server is not installed.
type missingError struct {
	error
	program servers.Server
}

// launch starts program and waits until a GET of readyPath succeeds. If it exits
// first, its port was probably taken, and another is tried.
func (s *server) launch(program servers.Server, readyPath string, settings func(port string) (args, env []string)) error {
	command, err := program.Command()
	if err != nil {
		return missingError{err, program}
	}
	for range 5 {
		var port string
		if port, err = FreePort(); err != nil {
			continue
		}
		s.addr = "127.0.0.1:" + port
		args, env := settings(port)
		if err = s.run(append(command[:len(command):len(command)], args...), env, readyPath); !errors.Is(err, errExited) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", program.Name, err)
	}
	return nil
}

// FreePort returns a port on loopback that nothing listens on now.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(l.Addr().String())
	return port, errors.Join(err, l.Close())
}

// tether runs its arguments until its standard input closes, as it does however
// the test process ends.
const tether = `exec 3<&0
"$@" 3<&- & server=$!
{ read -r _ <&3; kill -9 $server; } >/dev/null 2>&1 & watcher=$!
wait $server
kill $watcher 2>/dev/null`

var errExited = errors.New("it exited")

// A daemon is a process that ends with this one.
type daemon struct {
	output bytes.Buffer
	leash  io.Closer
	exited chan struct{}
}

func startDaemon(command, env []string) (*daemon, error) {
	d := &daemon{exited: make(chan struct{})}
	cmd := exec.Command("sh", append([]string{"-c", tether, "sh"}, command...)...)
	cmd.Dir, cmd.Env = process.dir, append(env, "PATH="+os.Getenv("PATH"), "HOME="+process.dir)
	cmd.Stdout, cmd.Stderr = &d.output, &d.output
	detach(cmd)
	var err error
	if d.leash, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		close(d.exited)
	}()
	process.mu.Lock()
	defer process.mu.Unlock()
	process.stops = append(process.stops, d.stop)
	return d, nil
}

func (d *daemon) stop() {
	_ = d.leash.Close()
	<-d.exited
}

// startPatience is how long a server may take to start, on however busy a machine.
const startPatience = 3 * time.Minute

func (s *server) run(command, env []string, readyPath string) error {
	d, err := startDaemon(command, env)
	if err != nil {
		return err
	}
	for timeout := time.After(startPatience); ; {
		if resp, err := s.send(http.MethodGet, readyPath, nil, nil); err == nil && resp.status == http.StatusOK {
			return nil
		}
		select {
		case <-d.exited:
			return fmt.Errorf("%w:\n%s", errExited, &d.output)
		case <-timeout:
			d.stop()
			return fmt.Errorf("it never answered:\n%s", &d.output)
		case <-time.After(25 * time.Millisecond):
		}
	}
}
