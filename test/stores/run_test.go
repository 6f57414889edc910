//go:build unix

package stores

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// A short lease, but one that a busy machine can still renew.
const (
	lease     = 10 * time.Second
	leaseFlag = "--ttl=10s"
	// recovery is the promise: a dead holder's lock can be taken this long after.
	recovery = lease + 3*time.Second
)

// crowd starts n waiters whose jobs take 50 ms, and returns a function that
// checks that all of them ran, one at a time.
func crowd(t *testing.T, env []string, n int) (check func()) {
	journal := filepath.Join(t.TempDir(), "journal")
	var waiters []*process
	for range n {
		waiters = append(waiters, start(t, append(slices.Clip(env), "JOURNAL="+journal),
			`echo in >>"$JOURNAL"; sleep 0.05; echo out >>"$JOURNAL"`, "--wait=forever", "--quiet"))
	}
	return func() {
		t.Helper()
		outcomes := make([]outcome, len(waiters))
		for i, w := range waiters {
			if outcomes[i] = w.finish(); outcomes[i].code != 0 {
				t.Errorf("a waiter ended with %+v", outcomes[i])
			}
		}
		if got, err := os.ReadFile(journal); string(got) != strings.Repeat("in\nout\n", n) {
			t.Errorf("want %d jobs, one at a time; got %q, %v", n, got, err)
		}
		for _, o := range outcomes {
			o.skipIfNotReleased(t)
		}
	}
}

func TestTwentyProcessesAllRunAndNoneOverlap(t *testing.T) {
	each(t, testenv.Kinds, func(t *testing.T, b *testenv.Bucket) {
		crowd(t, b.Env(), 20)()
		wantReleased(t, b)
	})
}

func TestRequestsOfAnUncontendedRun(t *testing.T) {
	const read, create, replace, remove = testenv.Read, testenv.Create, testenv.Replace, testenv.Delete
	each(t, cloudsAndAWS, func(t *testing.T, b *testenv.Bucket) {
		p := b.Proxy(t)
		makes := func(flags []string, want ...testenv.Op) {
			t.Helper()
			p.Reset()
			before := p.Connections()
			run(t, p.Env(), flags...).wantRan(t)
			if got := opsOf(p.Requests()); !slices.Equal(got, want) || p.Connections() != before+1 {
				skipIfStalled(t, p)
				t.Errorf("run %s: got %v on %d connections, want %v on one", flags, got, p.Connections()-before, want)
			}
		}
		keep := []string{"--keep"}
		switch b.Kind {
		case testenv.S3:
			makes(nil, read, create, create, replace, replace, remove, create, replace)
			for _, r := range p.Requests()[1:6] {
				if !strings.HasPrefix(r.Key, "lock.cloudlock-probe-") {
					t.Errorf("the proof touched %q", r.Key)
				}
			}
			makes(nil, read, replace, replace)
			wantReleased(t, b)
		case testenv.OSS:
			makes(nil, create, replace, remove)
			makes(keep, read, create, replace)
		default:
			makes(nil, create, remove)
			makes(keep, read, create, replace)
		}
		makes(keep, read, replace, replace)
	})
}

func TestADeadHoldersLockIsTakenOnTheStoresClock(t *testing.T) {
	t.Parallel()
	waiting := group{t: t}
	defer waiting.wait()
	for _, shift := range []time.Duration{0, 10 * time.Minute, -10 * time.Minute} {
		kinds := clouds
		if shift == 0 {
			kinds = testenv.Kinds
		}
		for _, kind := range kinds {
			waiting.run(fmt.Sprint(kind, " ahead by ", shift), func(t *testing.T) {
				b := testenv.NewBucket(t, kind)
				env := b.Env()
				if shift != 0 {
					p := b.Proxy(t)
					p.SetRule(testenv.Always(testenv.Action{ShiftClock: shift}))
					env = p.Env()
				}
				// This lease is shorter than the shift, and longer than any delay under load.
				hold(t, env, "--ttl=5m").crash()
				run(t, env).wantRefused(t, 75, "busy")
				b.Remove(t, "lock")

				hold(t, env, leaseFlag).crash()
				time.Sleep(recovery + time.Second) // a renewal may have been on its way
				run(t, env).wantRan(t)
				if kind == testenv.OSS && shift < 0 {
					// Only the replies are shifted, so the server refuses the delete as too old.
					// The lock is then freed by a write.
					run(t, env).wantRan(t)
					return
				}
				wantReleased(t, b)
			})
		}
	}
}

func TestTheSameHostAndPIDIsNotTheSameHolder(t *testing.T) {
	t.Parallel()
	b := testenv.NewBucket(t, testenv.Local)
	hold(t, b.Env(), "--ttl=1h").crash()
	// The shell's PID is known before it becomes cloudlock.
	second := startProgram(t, b.Env(), "/bin/sh", "-c", `cat; exec "$0" run --lock lock -- echo ran`, testenv.Binary(t))
	pid := fmt.Sprint(second.cmd.Process.Pid)

	store := b.Store(t)
	object, err := store.Get(t.Context(), "lock")
	if err == nil {
		body := regexp.MustCompile(`"pid":\d+`).ReplaceAll(object.Body, []byte(`"pid":`+pid))
		_, err = store.Replace(t.Context(), "lock", body, object.Version)
	}
	if err != nil {
		t.Fatal(err)
	}
	second.finish().wantRefused(t, 75, pid)
}

func TestAFailedReleaseWarnsAndKeepsTheJobsStatus(t *testing.T) {
	t.Parallel()
	for i, status := range []int{0, 1, 42, 255} {
		t.Run(fmt.Sprint(clouds[i], " exit ", status), func(t *testing.T) {
			t.Parallel()
			p := testenv.NewBucket(t, clouds[i]).Proxy(t)
			job := start(t, p.Env(), fmt.Sprint("echo started; cat; exit ", status))
			if line, _ := job.stdout.ReadString('\n'); line != "started\n" {
				t.Fatalf("the job did not start: %+v", job.finish())
			}
			p.SetRule(testenv.Always(testenv.Action{Status: http.StatusInternalServerError}))
			if o := job.finish(); o.code != status || !strings.Contains(o.stderr, "release") {
				t.Errorf("got %+v, want exit %d and a warning", o, status)
			}
		})
	}
}

func TestACreateWhoseReplyIsLostOrRepeatedRunsTheJobOnce(t *testing.T) {
	each(t, cloudsAndAWS, func(t *testing.T, b *testenv.Bucket) {
		p := b.Proxy(t)
		for _, fault := range []testenv.Action{{LoseReply: true}, {Repeat: true}} {
			b.Remove(t, "lock")
			p.Reset()
			p.SetRule(testenv.Once(testenv.Create, "lock", fault))
			run(t, p.Env()).wantRan(t)
			wantReleased(t, b)
			if !slices.Contains(opsOf(p.Requests())[1:], testenv.Read) {
				t.Errorf("%+v: the outcome was not read back: %v", fault, opsOf(p.Requests()))
			}
		}
	})
}

func TestAConflictWithNoObjectIsRetried(t *testing.T) {
	each(t, []testenv.Kind{testenv.AWS, testenv.S3}, func(t *testing.T, b *testenv.Bucket) {
		p := b.Proxy(t)
		p.SetRule(testenv.Once(testenv.Create, "lock", testenv.Action{Status: http.StatusConflict, Code: "ConditionalRequestConflict"}))
		run(t, p.Env()).wantRan(t)
		wantReleased(t, b)
		if !slices.ContainsFunc(p.Requests(), func(r testenv.Request) bool { return r.Status == http.StatusConflict }) {
			t.Error("no request met the conflict")
		}
	})
}

func TestOneWriteASecondStarvesNeitherHolderNorRelease(t *testing.T) {
	t.Parallel()
	b := testenv.NewBucket(t, testenv.GCS)
	p := b.Proxy(t)
	p.SetRule(testenv.OneWriteASecond())
	holder := hold(t, p.Env(), leaseFlag)
	check := crowd(t, p.Env(), 6)
	eventually(t, "the holder to outlast its first lease", func() bool { return len(applied(p, testenv.Replace)) >= 4 })
	holder.finish().wantRan(t)
	check()
	if deletes := len(applied(p, testenv.Delete)); deletes != 7 {
		t.Errorf("%d of 7 holders released", deletes)
	}
	if !slices.ContainsFunc(p.Requests(), func(r testenv.Request) bool { return r.Status == http.StatusTooManyRequests }) {
		t.Error("nothing was throttled")
	}
}

func TestOneOfTwentyTakesAStaleLockOnVersionedOSS(t *testing.T) {
	t.Parallel()
	b := testenv.NewBucket(t, testenv.OSS)
	b.EnableVersioning()
	run(t, b.Env()).wantRan(t) // which leaves a delete marker

	hold(t, b.Env(), leaseFlag).crash()
	time.Sleep(recovery + time.Second)

	// Takeovers are held back, so that many contenders see the stale lock.
	p := b.Proxy(t)
	p.SetRule(testenv.On(testenv.Replace, testenv.Action{DelayRequest: 2 * time.Second}))
	var racers []*process
	for range 20 {
		racers = append(racers, start(t, p.Env(), "echo started; cat"))
	}
	var winners []*process
	for _, r := range racers {
		if line, _ := r.stdout.ReadString('\n'); line == "started\n" {
			winners = append(winners, r)
		} else if o := r.finish(); o.code != 75 {
			t.Errorf("a loser ended with %+v", o)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("%d contenders won", len(winners))
	}
	if !slices.ContainsFunc(p.Requests(), func(r testenv.Request) bool { return r.Op == testenv.Replace && r.Status == http.StatusConflict }) {
		t.Error("no two contenders raced")
	}
	p.SetRule(nil)
	o := winners[0].finish()
	if o.code != 0 {
		t.Errorf("the winner ended with %+v", o)
	}
	o.skipIfNotReleased(t)
	wantReleased(t, b)
}
