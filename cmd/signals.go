package cmd

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// interruptible returns a context that a terminating signal cancels, so that a
// command can tidy up first. It is for the commands that supervise no job.
func interruptible(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	caught := make(chan os.Signal, 1)
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(sig) {
			signal.Notify(caught, sig)
		}
	}
	// A closed pipe becomes a failed write, not a death in mid-protocol.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case sig := <-caught:
			number, _ := sig.(syscall.Signal)
			cancel(&supervise.SignalError{Signal: number})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
