package supervise

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// A ScriptResult says how a hook or a stop command ended.
type ScriptResult = guard.ScriptResult

// The ways in which a script can end.
const (
	ScriptNotRun     = guard.ScriptNotRun
	ScriptNotStarted = guard.ScriptNotStarted
	ScriptExited     = guard.ScriptExited
	ScriptKilled     = guard.ScriptKilled
)

// A Script is a short command for the system's shell.
type Script struct {
	Text  string
	Env   []string
	Input []byte
	// User and Dir are as in [Spec].
	User User
	Dir  string
	// Limit is the time after which it is killed, with its process group.
	Limit time.Duration
}

// RunScript runs a script with no terminal and with all its output on stderr, and kills
// it early if ctx ends. A guard keeps the limit, so that it holds if this process dies.
func RunScript(ctx context.Context, s Script) (ScriptResult, error) {
	g, err := startGuard(Spec{Stdout: os.Stderr})
	if err != nil {
		return ScriptResult{}, err
	}
	defer g.close()
	if err := g.adoptOrphans(); err != nil {
		return ScriptResult{}, setupError(err)
	}
	startedAt, pid := boottime.Now(), 0
	// A guard that takes no order has gone, which the end of its reports shows.
	_ = g.order(guard.Order{Kind: guard.RunScript, Spec: guard.Spec{Args: systemShell(s.Text), Env: s.Env, User: s.User, Dir: s.Dir, Input: string(s.Input), Timeout: s.Limit}})
	defer context.AfterFunc(ctx, func() { _ = g.order(guard.Order{Kind: guard.Revoke}) })()
	for report := range g.reports {
		switch report.Kind {
		case guard.SetupFailed:
			return ScriptResult{}, setupError(report.Errno)
		case guard.Started:
			pid = report.PID
		case guard.Done:
			if report.Result.Script.End == ScriptExited {
				g.spareOrphans()
			}
			return report.Result.Script, nil
		default:
		}
	}
	<-g.reaped
	g.killOrphans(pid, startedAt)
	return ScriptResult{}, errors.New("its guard process died")
}

// runStopCommand does that for a guard that failed. The job has been killed by then.
func (r *run) runStopCommand() ScriptResult {
	result, err := RunScript(context.Background(), Script{Text: r.spec.StopCommand, Env: r.env, User: r.spec.User, Dir: r.spec.Dir, Limit: r.spec.Grace})
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		return ScriptResult{End: ScriptNotStarted, Errno: cmp.Or(errno, syscall.EINTR)}
	}
	return result
}
