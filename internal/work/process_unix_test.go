//go:build unix

package work

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestAProcessWithAReusedPIDCountsAsEnded(t *testing.T) {
	self, err := FindProcess(os.Getpid())
	if err != nil || self.Ended() {
		t.Fatalf("this process counts as ended: %v", err)
	}
	if earlier := (Process{PID: self.PID, Started: self.Started - 1}); !earlier.Ended() {
		t.Error("an earlier process with our PID counts as running")
	}
}

func TestAZombieCountsAsEnded(t *testing.T) {
	child := exec.Command("sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = child.Wait() }()
	process, err := FindProcess(child.Process.Pid)
	if err := errors.Join(err, child.Process.Kill()); err != nil {
		t.Fatal(err)
	}

	limit, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ended := errors.New("ended")
	ctx, stop := process.Watch(limit, ended)
	defer stop()
	if <-ctx.Done(); !errors.Is(context.Cause(ctx), ended) {
		t.Error("the end was not noticed:", context.Cause(ctx))
	}
	if _, err := FindProcess(process.PID); !errors.Is(err, ErrNoProcess) {
		t.Error("a zombie was found:", err)
	}
}
