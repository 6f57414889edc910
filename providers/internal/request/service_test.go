package request

import (
	"context"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/connection"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

func serviceFor(t *testing.T, endpoint string, trusted *x509.CertPool) *Service[int] {
	u, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	transport, err := connection.NewTransport(u, trusted)
	if err != nil {
		t.Fatal(err)
	}
	return &Service[int]{Name: "a store", Transport: transport, Credentials: credential.Static(0), Explain: func(Op, *reply.Reply) error { return nil }}
}

// put is an SDK call.
func (s *Service[C]) put(ctx context.Context, _ C) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, s.Transport.Endpoint.String(), nil)
	if err != nil {
		return err
	}
	resp, err := Client(s.Transport).Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func TestAnSDKGetsOneRequestAndNoneAfterItReturns(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer server.Close()
	s := serviceFor(t, server.URL, nil)

	_, err := s.Do(t.Context(), Create, func(ctx context.Context, c int) error {
		_ = s.put(ctx, c)
		return s.put(ctx, c)
	})
	if lockfile.FaultOf(err) != lockfile.Unknown || requests.Load() != 1 {
		t.Errorf("a retrying SDK sent %d requests: %v", requests.Load(), err)
	}

	var straggler context.Context
	_, err = s.Do(t.Context(), Create, func(ctx context.Context, _ int) error {
		straggler = context.WithoutCancel(ctx)
		return io.ErrClosedPipe
	})
	if lockfile.FaultOf(err) == lockfile.Unknown || s.put(straggler, 0) == nil || requests.Load() != 1 {
		t.Errorf("a request went out after %v was reported", err)
	}
}

func TestAHandshakeThatHangsSentNothing(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	s := serviceFor(t, "https://"+listener.Addr().String(), x509.NewCertPool())
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := s.Do(ctx, Create, s.put); lockfile.FaultOf(err) != lockfile.Unreachable {
		t.Errorf("got %v (fault %d)", err, lockfile.FaultOf(err))
	}
}

// The look-up waits for the connection, so it ends only if both run at once.
func TestHandshakeAndTokenOverlap(t *testing.T) {
	var connections atomic.Int64
	connected := make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew && connections.Add(1) == 1 {
			close(connected)
		}
	}
	server.StartTLS()
	defer server.Close()

	pool := x509.NewCertPool()
	pool.AddCert(server.Certificate())
	s := serviceFor(t, server.URL, pool)
	s.Credentials = credential.NewCache(nil, func(context.Context) (int, time.Time, error) {
		<-connected
		return 0, time.Time{}, nil
	}, "")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := s.Do(ctx, Create, s.put); err != nil || connections.Load() != 1 {
		t.Errorf("got %v on %d connections", err, connections.Load())
	}
}

func TestACertificateForAnotherNameIsRefused(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	pool := x509.NewCertPool()
	pool.AddCert(server.Certificate())
	s := serviceFor(t, strings.Replace(server.URL, "127.0.0.1", "localhost", 1), pool)
	if _, err := s.Do(t.Context(), Create, s.put); lockfile.FaultOf(err) != lockfile.Unusable {
		t.Errorf("got %v (fault %d)", err, lockfile.FaultOf(err))
	}
}

func TestAServerThatIgnoresTheRangeIsCutOff(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"v"`)
		for err := error(nil); err == nil; { // it ends only when the client hangs up
			_, err = w.Write(make([]byte, 4096))
		}
	}))
	defer server.Close()
	s := serviceFor(t, server.URL, nil)
	object, err := s.Get(t.Context(), "ETag", func(int64) Send[int] { return s.put })
	if err != nil || !object.Opaque || object.Body != nil || object.Version != `"v"` {
		t.Errorf("got %+v, %v", object.Receipt, err)
	}
}
