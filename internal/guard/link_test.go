package guard

import (
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"
)

func loopback(t *testing.T) *Link {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	link := &Link{In: in, Out: out}
	t.Cleanup(link.Close)
	return link
}

func TestOrdersArriveIntact(t *testing.T) {
	link := loopback(t)
	orders := link.Orders()
	want := Order{Kind: SignalGroup, Deadline: -time.Hour, Signal: syscall.SIGTERM, Spec: Spec{
		Path: "/bin/x", Args: []string{"x", "", "\xff\n"}, Env: []string{strings.Repeat("e", 1<<20)},
		StopSignal: syscall.SIGINT, Grace: 1, LeaseGrace: 2, Timeout: 1<<63 - 1, LeaveChildren: true, Foreground: true, CloseStdout: true, CloseStderr: true,
		StopCommand: []string{"sh", "-c", "stop"}, AwaitBackground: true, Held: []int{7, 9}, Input: "in", User: User{UID: 5, Groups: []int{6, 8}}, Dir: "/home",
	}}
	if err := link.Order(want, time.Minute); err != nil {
		t.Fatal(err)
	}
	if got := <-orders; !reflect.DeepEqual(got, want) {
		t.Errorf("got %.200v", got)
	}
}

func TestReportsArriveIntact(t *testing.T) {
	link := loopback(t)
	want := Report{Kind: Done, PID: 9, Signal: syscall.SIGINT, Errno: syscall.EINVAL, Result: Result{
		ExitCode: 137, Signal: syscall.SIGKILL, Stopped: TimedOut, Leftovers: []string{"a (1)"}, Survivors: []string{"b (2)"},
		AskedToStop: true, Script: ScriptResult{End: ScriptExited, ExitCode: 3, Errno: syscall.EIO, Output: "out"},
	}}
	if err := link.send(&want); err != nil {
		t.Fatal(err)
	}
	if got := <-link.Reports(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

// A wrapper that is killed while it writes must not start half a job.
func TestCutOffMessageEndsTheStream(t *testing.T) {
	var body, frame codec
	(&Order{Spec: Spec{Args: []string{"rm", "-r", "/tmp/x"}}}).fields(&body)
	text := string(body.data)
	frame.text(&text)
	for size := range len(frame.data) {
		link := loopback(t)
		_, _ = link.Out.Write(frame.data[:size])
		_ = link.Out.Close()
		if got, ok := <-link.Orders(); ok {
			t.Fatalf("%d of %d bytes gave %+v", size, len(frame.data), got)
		}
	}
}

func TestUnreadReportsDoNotHoldUpTheGuard(t *testing.T) {
	out := newOutbox(loopback(t))
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
			out.offer(Report{Kind: Suspended, Result: Result{Leftovers: []string{strings.Repeat("x", 1<<16)}}})
		}
		out.send(Report{Kind: Exited})
		out.send(Report{Kind: Done})
	}()
	select {
	case <-sent:
	case <-time.After(30 * time.Second):
		t.Fatal("sending blocked")
	}
}
