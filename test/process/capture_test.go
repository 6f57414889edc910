//go:build linux

package process

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

const maxOutput = 15 << 10

// piped starts a command whose stdout the test reads, or does not.
func (c *command) piped() *os.File {
	c.s.t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		c.s.t.Fatal(err)
	}
	c.s.t.Cleanup(func() { _ = reader.Close() })
	c.Stdout = writer
	c.start()
	_ = writer.Close()
	return reader
}

func TestCapturePassesEachStreamOnUnchanged(t *testing.T) {
	s := newScene(t)
	data := make([]byte, 1<<20)
	_, _ = rand.Read(data)
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n")) // and so no line is redrawn
	data[len(data)-maxOutput] = 'x'                           // not the middle of a character
	s.write("data", string(data))
	run := s.run("--capture", "--on-success=cat >tail", "cat", "data").expect(0)
	if run.output() != string(data) || s.read("tail") != string(data[len(data)-maxOutput:]) {
		t.Error("the output or its tail differs from what the job wrote")
	}
	run = s.run("--capture", "-c", "echo out; echo err >&2").expect(0)
	if run.output() != "out\n" || run.messages() != "err\n" {
		t.Error("the streams were not kept apart")
	}
}

func TestCaptureKeepsTheOrderOfMergedStreams(t *testing.T) {
	s := newScene(t)
	s.write("mixed", "for i in $(seq 500); do echo out $i; echo err $i >&2; done")
	s.shell("sh mixed >want 2>&1; cloudlock run --capture --on-success 'cat >tail' sh mixed >got 2>&1").expect(0)
	if want := s.read("want"); s.read("got") != want || s.read("tail") != want {
		t.Error("the lines are out of order")
	}
}

func TestCapturedTailBeginsWithAWholeCharacter(t *testing.T) {
	s := newScene(t)
	s.write("data", strings.Repeat("€", maxOutput)+"\n")
	s.run("--capture", "--on-success=cat >tail", "cat", "data").expect(0)
	if got := s.read("tail"); got != strings.Repeat("€", maxOutput/3-1)+"\n" {
		t.Errorf("the tail begins with %.9q", got)
	}
}

func TestCapturePassesOnAGigabyteInFlatMemory(t *testing.T) {
	s := newScene(t)
	const size, small = 1 << 30, 1 << 20
	run := s.wrapper("--capture", "-c", "dd if=/dev/zero bs=64k count=16384 2>/dev/null; "+idleJob)
	output := run.piped()
	peakAfter := func(n int64) (kib int) {
		if got, err := io.CopyN(io.Discard, output, n); err != nil {
			t.Fatalf("got %d of %d bytes: %v", got, n, err)
		}
		kib, _ = strconv.Atoi(strings.TrimSuffix(status(run.pid(), "VmHWM"), " kB"))
		return kib
	}
	early := peakAfter(small)
	late := peakAfter(size - small)
	if t.Logf("peak memory: %d KiB after 1 MiB, %d KiB after 1 GiB", early, late); early == 0 || late > early+16<<10 {
		t.Error("the memory grew with the output")
	}
	s.write("finish", "")
	run.expect(0).expectSilence()
	if extra, _ := io.ReadAll(output); len(extra) > 0 {
		t.Errorf("got %d bytes too many", len(extra))
	}
}

func TestStuckReaderDelaysNeitherRenewalNorKill(t *testing.T) {
	s := newScene(t)
	// The timeout is longer than the lease, so 124 and not 76 shows the renewals.
	run := s.wrapper("--capture", shortLease, "--timeout=7s", onFailure, "yes")
	run.piped()
	run.expect(124, "its reader did not take it")
	s.expectFile("told", "124 it was stopped at its timeout of 7s")
	s.run("true").expect(0)
}

func TestSlowReaderGetsAllAfterTheLockIsFree(t *testing.T) {
	t.Parallel()
	for name, blocking := range map[string]bool{"blocking": true, "made non-blocking": false} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			// This is more than the reader's pipe takes, and less than that and the job's.
			want := strings.Repeat("123456789\n", 9000) + "last\n"
			s.write("data", want)
			script := "cat data"
			if !blocking {
				s.need("perl")
				script = `perl -MFcntl -e 'open F, ">&=3"; fcntl F, F_SETFL, O_NONBLOCK or die'; ` + script
			}
			run := s.command("sh", "-c", `exec cloudlock run --capture --on-success 'tail -n1 >told' -c "$0" 3>&1`, script)
			output := run.piped()
			s.expectFile("told", "last")
			s.run("true").expect(0)
			if got, _ := io.ReadAll(output); !bytes.Equal(got, []byte(want)) {
				t.Errorf("got %d bytes of %d", len(got), len(want))
			}
			run.expect(0).expectSilence()
		})
	}
}

func TestSignalEndsTheWaitForAReader(t *testing.T) {
	s := newScene(t)
	run := s.wrapper("--capture", onSuccess, "head", "-c90000", "/dev/zero")
	run.piped()
	s.await("told")
	run.signal(syscall.SIGTERM)
	run.expect(71, "some of its output is lost")
}

func TestCapturedJobMeetsABrokenPipe(t *testing.T) {
	s := newScene(t)
	run := s.wrapper("--capture", "yes")
	_ = run.piped().Close()
	run.expect(128 + int(syscall.SIGPIPE)).expectSilence()

	run = s.wrapper("--capture", "-c", "trap '' PIPE; while echo y; do :; done 2>/dev/null; echo survived >&2; exit 9")
	_ = run.piped().Close()
	run.expect(9, "survived")
}

func TestOutputLostToAFullDiskIsNoSuccess(t *testing.T) {
	s := newScene(t)
	s.shell("cloudlock run --capture '"+onFailure+"' -- echo backup >/dev/full").expect(71, "no space left")
	if told := s.await("told"); !strings.HasPrefix(told, "71 the job exited 0") {
		t.Errorf("the hook was told %q", told)
	}
	s.shell("cloudlock status --max-age 1h").expect(2)
	s.shell("cloudlock run --capture -c 'seq 100000 >&2' 2>/dev/full").expect(0)
}

func TestDaemonThatKeepsThePipeNeitherHangsUsNorDies(t *testing.T) {
	s := newScene(t)
	run := s.run("--capture", "--leave-children", "--on-success=cat >tail", "-c", "echo first; { ("+idleJob+"); echo later; } &")
	run.expect(0).expectSilence()
	s.expectFile("tail", "first")
	s.write("finish", "")
	s.eventually("the daemon's output", func() bool { return run.output() == "first\nlater\n" })
}

func TestOutputThatCannotBeStoredIsAWarning(t *testing.T) {
	t.Parallel()
	bucket := testenv.NewBucket(t, testenv.OSS)
	s, proxy := sceneWith(t, bucket), bucket.Proxy(t)
	s.env = append(s.env, proxy.Env()...)
	proxy.SetRule(func(r testenv.Request) testenv.Action {
		if r.Key != lockName && r.Op.Writes() {
			return testenv.Action{Status: http.StatusForbidden}
		}
		return testenv.Action{}
	})
	s.run("--capture", "--on-success=cat >told", "echo", "hello").expect(0, "warning: could not store the job's output")
	s.expectFile("told", "hello")
}

func TestJobThatObeysTermDoesNotLeaveUsWaitingForAReader(t *testing.T) {
	s := newScene(t)
	run := s.wrapper("--capture", "-c", "trap 'exit 3' TERM; head -c90000 /dev/zero; "+idleJob)
	run.piped()
	s.awaitJob()
	run.signal(syscall.SIGTERM)
	run.expect(3, "its reader did not take it")
}

func TestGoneReaderDelaysNeitherRenewalNorKill(t *testing.T) {
	s := newScene(t)
	run := s.wrapper("--capture", shortLease, "--timeout=7s", "-c", "trap '' PIPE; while sleep 0.1; do echo y 2>/dev/null; done")
	_ = run.piped().Close()
	run.expect(124)
	s.run("true").expect(0)
}

// A job may use up the limit on processes, and Go crashes when it cannot start a thread.
func TestNoThreadIsStartedOnceTheJobRuns(t *testing.T) {
	s := newScene(t)
	hanging, answer := context.WithCancel(t.Context())
	defer answer()
	m := s.monitor(func(http.ResponseWriter, *http.Request) { <-hanging.Done() })
	s.shell("mkfifo out err").expect(0)
	// Nobody reads either stream, so the job's output and our own log all block.
	run := s.shell(`echo $$ >wrapper; exec cloudlock run -v --capture --timeout=3s ` + shortLease +
		` --ping ` + strings.Replace(m.url, "127.0.0.1", "localhost", 1) +
		` --on-failure 'echo /proc/$(cat wrapper)/task/* >after' -c 'echo /proc/$(cat wrapper)/task/* >before; yes & yes >&2' 1<>out 2<>err`)
	s.expectFile("after", s.await("before"))
	answer()
	run.expect(124)
}

func TestCapturedJobOpensItsOutputAsAnotherUser(t *testing.T) {
	s := newScene(t)
	s.needOtherUser()
	run := s.run("--capture", "-c", otherUser+"sh -c 'echo out >/dev/stdout && echo err >/dev/stderr'").expect(0)
	if run.output() != "out\n" || run.messages() != "err\n" {
		t.Errorf("got %q and %q", run.output(), run.messages())
	}
}
