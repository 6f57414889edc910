package supervise

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// claimTime is how long a dead child is left for whoever started it.
const claimTime = time.Second

// ReapStrays reaps the children that nobody waits for, which the wrapper comes
// by as PID 1, as a subreaper, or through exec. Waiting for any child would
// steal the exit status of an SDK's credential helper, so it takes only those
// that have lain unclaimed. None is reaped once stop has returned.
func ReapStrays() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var reaping sync.Mutex
	reap := func(pid int) {
		reaping.Lock()
		defer reaping.Unlock()
		if ctx.Err() == nil {
			guard.Reap(pid)
		}
	}
	pause := func(d time.Duration) bool {
		select {
		case <-time.After(d):
			return true
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		died := make(chan os.Signal, 1)
		signal.Notify(died, syscall.SIGCHLD)
		defer signal.Stop(died)
		// The short pause saves a look at /proc for children that are claimed.
		for pause(claimTime / 10) {
			dead := guard.DeadChildren()
			if len(dead) == 0 {
				select {
				case <-died:
				case <-ctx.Done():
				}
			} else if pause(claimTime) {
				for _, pid := range dead {
					reap(pid)
				}
			}
		}
	}()
	return func() {
		reaping.Lock()
		defer reaping.Unlock()
		cancel()
	}
}
