package supervise

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// These tests cover what needs exact control of the lease; test/process covers
// the rest. A supervisor owns its process's signals, so none is parallel.

const patience = 30 * time.Second

type testLease struct {
	deadline atomic.Int64
	grace    time.Duration
	renewed  chan struct{}
	lost     chan struct{}
}

func newLease(d, grace time.Duration) *testLease {
	l := &testLease{grace: grace, renewed: make(chan struct{}), lost: make(chan struct{})}
	l.deadline.Store(int64(boottime.After(boottime.Now(), d)))
	return l
}

func (l *testLease) Remaining() time.Duration {
	return time.Duration(l.deadline.Load()) - boottime.Now()
}
func (l *testLease) Grace() time.Duration     { return l.grace }
func (l *testLease) Renewed() <-chan struct{} { return l.renewed }

func (l *testLease) renew(d time.Duration) {
	l.deadline.Store(int64(boottime.Now() + d))
	l.renewed <- struct{}{}
}

// prepare returns a supervisor for a script, which runs in a fresh directory.
func prepare(t *testing.T, script string, spec Spec) *Supervisor {
	t.Helper()
	t.Chdir(t.TempDir())
	spec.Args = []string{"sh", "-c", script}
	s, err := Prepare(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// begin runs the job in the background, and returns a function that waits for it.
func begin(t *testing.T, s *Supervisor, lease *testLease) func() Result {
	var result Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = s.Run(os.Environ(), lease, lease.lost)
		done <- err
	}()
	return func() Result {
		t.Helper()
		select {
		case err := <-done:
			if err != nil {
				t.Fatal(err)
			}
		case <-time.After(patience):
			t.Fatal("Run did not return")
		}
		return result
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// awaitPID waits for the job to write a PID to a file.
func awaitPID(t *testing.T, file string) (pid int) {
	t.Helper()
	eventually(t, file, func() bool {
		text, _ := os.ReadFile(file)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	return pid
}

func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }

func expect(t *testing.T, got Result, code int, why Reason) {
	t.Helper()
	if got.ExitCode != code || got.Stopped != why || len(got.Survivors) > 0 {
		t.Errorf("got %+v, want exit code %d, reason %d and no survivors", got, code, why)
	}
}

func TestEndlessLeaseAndGraceDoNotOverflow(t *testing.T) {
	const forever = time.Duration(1<<63 - 1)
	s := prepare(t, "sleep 0.1; exit 42", Spec{Grace: forever, Timeout: forever})
	expect(t, begin(t, s, newLease(forever, time.Second))(), 42, NotStopped)
}

func TestJobThatExitsCleanlyOnTheLeasesTermStillLostIt(t *testing.T) {
	s := prepare(t, `trap 'exit 0' TERM; echo $$ >job; sleep 99 & wait`, Spec{})
	lease := newLease(time.Hour, time.Minute)
	wait := begin(t, s, lease)
	awaitPID(t, "job")
	lease.renew(time.Minute)
	expect(t, wait(), 0, LeaseEnded)
}

func TestRenewalMovesTheDeadline(t *testing.T) {
	s := prepare(t, `echo $$ >job; sleep 3.2`, Spec{})
	lease := newLease(time.Minute+3*time.Second, time.Minute)
	wait := begin(t, s, lease)
	awaitPID(t, "job")
	lease.renew(time.Hour)
	expect(t, wait(), 0, NotStopped)
}

func TestRenewalDoesNotCallOffAKill(t *testing.T) {
	s := prepare(t, `trap 'echo $$ >asked' TERM; echo $$ >job; while :; do sleep 0.05; done 2>&-`, Spec{})
	lease := newLease(time.Hour, 3*time.Second)
	wait := begin(t, s, lease)
	awaitPID(t, "job")
	lease.renew(3 * time.Second)
	awaitPID(t, "asked")
	lease.renew(time.Hour)
	expect(t, wait(), 137, LeaseEnded)
}

func TestStatusOfAnEndedJobSurvivesTheLossOfTheLease(t *testing.T) {
	s := prepare(t, `sh -c 'trap "echo $$ >asked" TERM; echo $$ >child; while :; do sleep 0.05; done' 2>&- &
		until [ -s child ]; do sleep 0.01; done; exit 3`, Spec{Grace: time.Hour})
	lease := newLease(time.Hour, 0)
	wait := begin(t, s, lease)
	child := awaitPID(t, "asked")
	close(lease.lost)
	expect(t, wait(), 3, NotStopped)
	if exists(child) {
		t.Error("the leftover is alive")
	}
}

func TestJobDoesNotStartWithoutTimeToRun(t *testing.T) {
	lost := newLease(time.Hour, 0)
	close(lost.lost)
	for name, lease := range map[string]*testLease{
		"past the deadline": newLease(-time.Second, 0),
		"within the grace":  newLease(time.Minute, 2*time.Minute),
		"lost":              lost,
	} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t, ": >ran", Spec{})
			if _, err := s.Run(nil, lease, lease.lost); !errors.Is(err, ErrTooLate) {
				t.Errorf("got %v, want ErrTooLate", err)
			}
			if _, err := os.Stat("ran"); err == nil {
				t.Error("the job ran")
			}
		})
	}
}

func TestSignalBeforeTheStartCancelsTheJob(t *testing.T) {
	s := prepare(t, ": >ran", Spec{})
	_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	eventually(t, "the cancellation", func() bool { return s.Context().Err() != nil })
	_, err := s.Run(nil, newLease(time.Hour, 0), nil)
	if cause, ok := errors.AsType[*SignalError](err); !ok || cause.Signal != syscall.SIGTERM {
		t.Errorf("got %v, want a SignalError for TERM", err)
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the job ran")
	}
}

func TestSignalAfterTheJobInterrupts(t *testing.T) {
	s := prepare(t, "true", Spec{})
	expect(t, begin(t, s, newLease(time.Hour, 0))(), 0, NotStopped)
	_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	select {
	case <-s.Interrupted():
	case <-time.After(patience):
		t.Fatal("no interruption came")
	}
	if err := s.Context().Err(); err != nil {
		t.Errorf("the context ended: %v", err)
	}
}

func TestGuardThatFailsBeforeTheJobIsReplaced(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(sig.String(), func(t *testing.T) {
			s := prepare(t, "exit 7", Spec{})
			_ = syscall.Kill(s.guard.pid, sig)
			<-s.guard.reaped
			expect(t, begin(t, s, newLease(time.Hour, 0))(), 7, NotStopped)
		})
	}
}

func TestCloseReapsAnUnusedGuard(t *testing.T) {
	s := prepare(t, "true", Spec{})
	s.Close()
	if exists(s.guard.pid) {
		t.Error("the guard is still there")
	}
}

func TestWrapperSparesItsOtherChildrenWhenTheGuardDies(t *testing.T) {
	inherited, helper := exec.Command("sleep", "99"), exec.Command("sleep", "99")
	inherited.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := inherited.Start(); err != nil {
		t.Fatal(err)
	}
	s := prepare(t, `setsid sh -c 'echo $$ >child; exec sleep 99' & wait`, Spec{})
	wait := begin(t, s, newLease(time.Hour, 0))
	child := awaitPID(t, "child")
	if err := helper.Start(); err != nil {
		t.Fatal(err)
	}
	_ = syscall.Kill(s.guard.pid, syscall.SIGKILL)
	expect(t, wait(), 137, GuardDied)
	if exists(child) {
		t.Error("the job's child is alive")
	}
	for name, cmd := range map[string]*exec.Cmd{"inherited child": inherited, "helper": helper} {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err == nil || err.Error() != "signal: terminated" {
			t.Errorf("the %s ended with %v, want our own TERM", name, err)
		}
	}
}

func TestHelpersKeepTheirExitStatus(t *testing.T) {
	prepare(t, "true", Spec{})
	helper := exec.Command("sh", "-c", "exit 5")
	if err := helper.Start(); err != nil {
		t.Fatal(err)
	}
	time.Sleep(claimTime / 5) // past the reaper's first look
	if err := helper.Wait(); helper.ProcessState.ExitCode() != 5 {
		t.Errorf("the helper ended with %v, want exit status 5", err)
	}
}

func TestResolveSearchesLikeExecvp(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, mode := range map[string]os.FileMode{"a/tool": 0o644, "b/tool": 0o755, "c/tool/x": 0o755, "tool": 0o755} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, mode)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		search, name, want string
		err                error
	}{
		{search: "a:c:b", name: "tool", want: "b/tool"},
		{search: "missing:", name: "tool", want: "./tool"},
		{search: "a", name: "b/tool", want: "b/tool"},
		{search: "a:c", name: "tool", err: ErrNotExecutable},
		{search: "c", name: "tool", err: ErrNotExecutable},
		{search: "a", name: ".", err: ErrNotExecutable},
		{search: "a", name: "x", err: ErrNotFound},
		{name: "c/tool", err: ErrNotExecutable},
		{name: "d/tool", err: ErrNotFound},
	} {
		t.Setenv("PATH", c.search)
		if got, err := resolve(c.name); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("PATH=%s %s: got %q, %v; want %q, %v", c.search, c.name, got, err, c.want, c.err)
		}
	}
}

// A guard in a frozen cgroup or under a debugger does nothing, and its parent is
// not told. Here it does nothing because it never hears of the nearer deadline.
func TestWrapperKeepsTheDeadlineOfAFrozenGuard(t *testing.T) {
	s := prepare(t, `setsid sh -c 'echo $$ >child; exec sleep 99' & wait`, Spec{})
	orders, diverted, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = orders.Close() }()
	toGuard := guard.Link{Out: s.guard.link.Out}
	s.guard.link.Out = diverted
	go func() {
		for order := range (&guard.Link{In: orders}).Orders() {
			if order.Kind == guard.Start {
				_ = toGuard.Order(order, patience)
			}
		}
	}()

	lease := newLease(time.Hour, 0)
	wait := begin(t, s, lease)
	child := awaitPID(t, "child")
	lease.renew(100 * time.Millisecond)
	expect(t, wait(), 137, LeaseEnded)
	if exists(child) {
		t.Error("the job's child is alive")
	}
}

func TestLossStopsTheJobLongBeforeTheDeadline(t *testing.T) {
	s := prepare(t, `echo $$ >job; exec sleep 99`, Spec{})
	lease := newLease(time.Hour, time.Minute)
	wait := begin(t, s, lease)
	awaitPID(t, "job")
	close(lease.lost)
	expect(t, wait(), 143, LeaseEnded)
}

func TestStopSignalIsReadAsKillReadsIt(t *testing.T) {
	for text, want := range map[string]syscall.Signal{
		"INT": syscall.SIGINT, "sigint": syscall.SIGINT, "SigQuit": syscall.SIGQUIT, "2": syscall.SIGINT, "KILL": syscall.SIGKILL, "37": 37,
		"": 0, "SIG": 0, "0": 0, "-2": 0, "65": 0, "INTERRUPT": 0, "stop": 0, strconv.Itoa(int(syscall.SIGCONT)): 0,
	} {
		if got, err := ParseStopSignal(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestOnlyTheJobKeepsItsOutputOpen(t *testing.T) {
	outReader, stdout, outErr := os.Pipe()
	errReader, stderr, errErr := os.Pipe()
	if err := errors.Join(outErr, errErr); err != nil {
		t.Fatal(err)
	}
	s := prepare(t, `echo out; echo err >&2; exec sleep 99 >&- 2>&-`, Spec{Stdout: stdout, Stderr: stderr})
	_ = syscall.Kill(s.guard.pid, syscall.SIGKILL) // Its replacement needs the files too.
	<-s.guard.reaped
	lease := newLease(time.Hour, time.Minute)
	wait := begin(t, s, lease)
	for want, reader := range map[string]*os.File{"out\n": outReader, "err\n": errReader} {
		_ = reader.SetReadDeadline(time.Now().Add(patience))
		if got, err := io.ReadAll(reader); string(got) != want || err != nil {
			t.Errorf("read %q, %v; want %q and then the end", got, err, want)
		}
		_ = reader.Close()
	}
	close(lease.lost)
	expect(t, wait(), 143, LeaseEnded)
}
