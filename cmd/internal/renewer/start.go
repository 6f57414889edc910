// Package renewer is the process that acquire leaves behind to renew a lease.
package renewer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/keepalive"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Options say how acquire's locks are kept alive.
type Options struct {
	// Timeout is zero for no limit.
	TTL, Timeout time.Duration
	// While, if set, is the process whose end releases the locks.
	While *keepalive.Process
}

// Start calls handOver once each lock has a renewer. The
// renewers stay only if it succeeds. Each lock has its own, so that releasing or
// losing one leaves the others held.
func Start(ctx context.Context, a *app.App, o Options, targets []config.Target, locks []*lockfile.Lock, id string, handOver func() error) (err error) {
	var renewers []*keepalive.Renewer
	defer func() {
		if err == nil {
			return
		}
		for _, renewer := range renewers {
			renewer.Kill()
		}
		Stop(a, targets, id)
	}()
	for i, lock := range locks {
		renewer, err := keepalive.Start(ctx, []string{"acquire", "--" + Flag + "=" + lock.URL()}, renewal{Options: o, Target: targets[i], ID: id})
		if err != nil {
			return cannotKeepAlive(a, err)
		}
		renewers = append(renewers, renewer)
	}
	if err := handOver(); err != nil {
		return err
	}
	for _, renewer := range renewers {
		if err := renewer.Detach(); err != nil {
			return cannotKeepAlive(a, err)
		}
	}
	return nil
}

func cannotKeepAlive(a *app.App, err error) error {
	const problem = "cannot start the process that renews the lease, so the lock is given back"
	failure, ok := errors.AsType[*keepalive.Failure](err)
	if !ok {
		return fmt.Errorf(problem+": %w", err)
	}
	a.Log.Error(problem+": "+failure.Problem, "hint", failure.Hint, "exit_code", failure.ExitCode)
	return exit.Status(failure.ExitCode)
}

// Stop ends the holder's renewers of these locks, if this host has any,
// and passes on what they had to say. One on another host ends when it next tries to renew.
func Stop(a *app.App, targets []config.Target, id string) {
	for _, target := range targets {
		note, err := keepalive.ControlFor(target.Namespace, target.Name, id).Stop()
		a.WarnOf("cannot stop the process that renews the lease", err)
		if note != "" {
			a.Log.Warn(note)
		}
	}
}
