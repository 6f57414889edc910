//go:build linux

package process

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const (
	onFailure = `--on-failure=printf "%s\n" "$CLOUDLOCK_RUN_EXIT_CODE $CLOUDLOCK_RUN_REASON" >>told`
	onSuccess = `--on-success=echo success >>told`
)

func TestOnlyTheCallerThatRanPings(t *testing.T) {
	s := newScene(t)
	m := s.monitor(nil)
	flags := []string{"--ping=" + m.url + "/?create=1", "--every=3650d", "--capture", onSuccess, onFailure, "-c", "(" + idleJob + `); printf '%%s $(x)\n\377'; exit 3`}
	holder := s.run(flags...)
	m.await(1)
	s.run(flags...).expect(0).expectSilence()
	s.run(m.flag(), onSuccess, onFailure, "true").expect(75)
	s.run(m.flag(), onSuccess, onFailure, "-E0", "true").expect(0)
	waiter := s.run(m.flag(), onFailure, "--wait=forever", "true").awaitWaiting()
	waiter.signal(syscall.SIGTERM)
	waiter.expect(143)
	s.write("finish", "")
	holder.expect(3).expectSilence()
	s.run(flags...).expect(0).expectSilence()
	s.run(m.flag(), onSuccess, "true").expect(0).expectSilence()

	s.expectFile("told", "3 \nsuccess")
	pings := m.expect("start", "3", "start", "0")
	rid := pings[0].query.Get("rid")
	uuid := regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	if !uuid.MatchString(rid) || pings[1].query.Get("rid") != rid || pings[2].query.Get("rid") == rid || pings[1].query.Get("create") != "1" {
		t.Errorf("want one rid for each run, and the URL's own query: %v", pings)
	}
	if pings[1].body != "%s $(x)\n\uFFFD" || pings[3].body != "" {
		t.Errorf("want the output as the body, and only if it was captured: %q", pings)
	}
}

func TestOurOwnFailuresAreTold(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args  []string
		code  int
		told  string
		pings []string
	}{
		"the job's own 75": {[]string{"-c", "exit 75"}, 75, "75", []string{"start", "75"}},
		"timeout":          {[]string{"--timeout=100ms", "sleep", "600"}, 124, "124 it was stopped at its timeout of 100ms", []string{"start", "124"}},
		"not found":        {[]string{"no-such-command"}, 127, "127 no-such-command: command not found", []string{"127"}},
		"not executable":   {[]string{"/"}, 126, "126 /: cannot execute", []string{"126"}},
		"no interpreter":   {[]string{"./script"}, 127, "127 ./script: command not found", []string{"start", "127"}},
		"not a lock":       {[]string{"--lock=foreign", "true"}, 69, "69 file://", []string{"69"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.write("script", "#!/no/such/shell\n")
			s.bucket.Put(t, "foreign", []byte("somebody's notes"))
			m := s.monitor(nil)
			run := s.run(append([]string{m.flag(), onSuccess, onFailure}, c.args...)...).expect(c.code)
			if told := s.await("told"); !strings.HasPrefix(told, c.told) || strings.Contains(told, "\n") {
				t.Errorf("the hook was told %q, want %q once", told, c.told)
			}
			if n := strings.Count(run.messages(), "cloudlock: "); n > 1 {
				t.Errorf("the failure was logged %d times", n)
			}
			m.expect(c.pings...)
		})
	}
}

func TestLostLockIsTold(t *testing.T) {
	s := newScene(t)
	m := s.monitor(nil)
	holder := s.run(shortLease, m.flag(), onFailure, "--capture", "-c", "echo halfway; "+idleJob)
	s.awaitJob()
	s.shell(`cloudlock unlock --force --reason "$(printf 'bad\ndeploy $(>owned)')"`).expect(0)
	holder.expect(exitLost)
	if told := s.await("told"); !strings.HasPrefix(told, "76 the lock was lost: ") || !strings.Contains(told, "deploy $(>owned)") || strings.Contains(told, "\n") || s.exists("owned") {
		t.Errorf("the hook was told %q", told)
	}
	m.expect("start", "76")
	if got := s.shell("cloudlock logs --failed").expect(0).output(); got != "halfway\n" {
		t.Errorf("the stopped job's output is stored as %q", got)
	}
}

func TestFailingMonitorWarnsAndStaysSecret(t *testing.T) {
	t.Parallel()
	for warning, answer := range map[string]http.HandlerFunc{
		"404 Not Found":     func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.Path, http.StatusNotFound) },
		"302 Found":         func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) },
		"has no check":      func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK (not found)") },
		"pinged too often":  func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK (rate limited)") },
		"no proper answer":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"certificate is no": nil,
	} {
		t.Run(warning, func(t *testing.T) {
			s := newScene(t)
			address := s.monitor(answer).url
			if answer == nil {
				untrusted := httptest.NewTLSServer(nil)
				defer untrusted.Close()
				address = untrusted.URL + "/" + pingSecret
			}
			run := s.run("-v", "--keep", "--ping", address, "-c", "cloudlock status --json").expect(0, "warning: the ping of the exit code failed", warning)
			record, _ := s.bucket.Read(t, lockName)
			if all := run.messages() + run.output() + string(record); strings.Contains(all, pingSecret) || strings.Contains(all, "127.0.0.1") {
				t.Errorf("the URL shows in %s", all)
			}
		})
	}
}

func TestPingIsRepeatedAfterAPassingFailure(t *testing.T) {
	s := newScene(t)
	var calls atomic.Int32
	m := s.monitor(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	s.run(m.flag(), "true").expect(0).expectSilence()
	m.expect("start", "start", "0")
}

func TestHangingMonitorHoldsUpNeitherJobNorLock(t *testing.T) {
	s := newScene(t)
	m := s.monitor(func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/start") {
			<-r.Context().Done()
		}
	})
	// The hook can take the lock, so it follows the release.
	run := s.run(m.flag(), `--on-failure=cloudlock run -- echo free >told`, "-c", "exit 3")
	s.expectFile("told", "free")
	run.expect(3, "no answer came within 10s")
	m.expect("start", "3")
}

func TestHangingHookIsKilledWithItsChildren(t *testing.T) {
	const hook = "--on-success=sleep 600 & echo $! >child; wait"
	t.Parallel()
	t.Run("at its limit", func(t *testing.T) {
		s := newScene(t)
		start := time.Now()
		s.run(hook, "true").expect(0, "on-success hook failed", "limit of 30s")
		if took := time.Since(start); took < 30*time.Second {
			t.Errorf("it had only %s", took)
		}
	})
	t.Run("at its limit, though cloudlock is killed", func(t *testing.T) {
		s := newScene(t)
		start := time.Now()
		run := s.run(hook, "true")
		s.await("child")
		run.signal(syscall.SIGKILL)
		s.eventually("the hook's end", func() bool { return len(s.processes()) == 0 })
		if took := time.Since(start); took < 30*time.Second {
			t.Errorf("it had only %s", took)
		}
	})
	t.Run("after a signal", func(t *testing.T) {
		s := newScene(t)
		run := s.run(hook, "true")
		s.await("child")
		s.expectReleased()
		run.signal(syscall.SIGTERM)
		run.expect(0, "on-success hook failed", "signal")
	})
}
