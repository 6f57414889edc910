// Package alert tells somebody how a run went, through a shell command or a
// monitor's URL. Either may hold a secret, so no error here repeats them.
package alert

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

const (
	hookLimit = 30 * time.Second
	// exitCodeVar is set in every hook, and so marks what a hook has started.
	exitCodeVar = "CLOUDLOCK_RUN_EXIT_CODE"
)

// A Result is how a run ended.
type Result struct {
	Lock     string
	ExitCode int
	Took     time.Duration
	// Reason is empty if the exit code is the job's own.
	Reason string
	Output []byte
}

// InHook reports whether a hook has started this process.
func InHook() bool { return os.Getenv(exitCodeVar) != "" }

// RunHook runs a script with the system's shell, and kills it if it takes too long
// or ctx ends. The result reaches it as data only. All that it prints goes to
// stderr, since stdout may be the job's product.
func RunHook(ctx context.Context, script string, r Result) error {
	env := append(slices.DeleteFunc(os.Environ(), isResultVariable),
		"CLOUDLOCK_RUN_LOCK="+r.Lock,
		exitCodeVar+"="+strconv.Itoa(r.ExitCode),
		"CLOUDLOCK_RUN_SECONDS="+strconv.Itoa(int(r.Took.Round(time.Second)/time.Second)),
		"CLOUDLOCK_RUN_REASON="+console.Escape(r.Reason))
	hook, err := supervise.RunScript(ctx, supervise.Script{Text: script, Env: env, Input: r.Output, Limit: hookLimit})
	switch {
	case err != nil:
		return err
	case hook.End == supervise.ScriptNotStarted:
		return fmt.Errorf("it could not be started: %w", hook.Errno)
	case hook.End == supervise.ScriptKilled:
		return cmp.Or(context.Cause(ctx), fmt.Errorf("it was stopped at its limit of %s", hookLimit))
	case hook.ExitCode != 0:
		return fmt.Errorf("exit status %d", hook.ExitCode)
	default:
		return nil
	}
}

// isResultVariable picks out what would stand in the way of a hook's own variables.
func isResultVariable(entry string) bool { return strings.HasPrefix(entry, "CLOUDLOCK_RUN_") }
