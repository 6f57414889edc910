package flags

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/alert"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers"
)

var (
	command       = Flag{Name: "command", Letter: "c", Group: theJob, Help: "run `STRING` with the shell"}
	stopSignal    = Flag{Name: "stop-signal", Default: "TERM", Group: theJob, Help: "ask the job to stop with this `SIGNAL`"}
	stopCommand   = Flag{Name: "stop-command", Group: theJob, Help: "when the job is stopped, also run `STRING` with /bin/sh, within the grace"}
	grace         = Flag{Name: "grace", Default: "10s", Group: theJob, Help: "the `DURATION` from the stop signal to KILL"}
	leaveChildren = Flag{Name: "leave-children", Letter: "o", Switch: true, Group: theJob, Help: "spare the job's descendants after a normal exit"}
	minHold       = Flag{Name: "min-hold", Group: holding, PerLock: true, Help: "let nobody take the lock until this `DURATION` after it was acquired"}
	reentrant     = Flag{Name: "reentrant", Switch: true, Group: holding, Help: "run at once if a run around this one holds the lock"}
	captureOutput = Flag{Name: "capture", Switch: true, Group: results, Help: "store the last 15 KiB of the job's output, for the logs command; implies --keep"}
	onSuccess     = Flag{Name: "on-success", Group: results, Help: "after a run that succeeded, run `STRING` with /bin/sh"}
	onFailure     = Flag{Name: "on-failure", Group: results, Help: "after a run that failed, run `STRING` with /bin/sh"}
	ping          = Flag{Name: "ping", Group: results, Help: "report the start and the exit code to `URL`, or to the one in @FILE, as healthchecks.io expects"}
	skipExitCode  = Flag{Name: "skip-exit-code", Default: "0", Group: skipping, Help: "exit with `N` if the job is skipped"}
)

// OfRun are the flags of run, in the order of its help.
var OfRun = []Flag{
	wait, noWait, busyExitCode,
	cronSchedule, every, catchUp, retries, retryDelay, retryFailed, once, sequence, again, skipExitCode,
	slots, pool, shared, exclusive, exclusiveE,
	command, timeout, stopSignal, stopCommand, grace, leaveChildren,
	keep, captureOutput, onFailure, onSuccess, ping, label,
	TTL.WithDefault("60s").WithHelp("the lease: after a crash the lock is busy for this `DURATION`. It does not limit the job"),
	minHold, reentrant,
	ID.WithHelp("run under the lock that acquire took as `ID`, and do not release it").In(holding),
	IDFile.In(holding),
}

// FirstOfRun are the flags that most people need, which the help shows first.
var FirstOfRun = []Flag{Lock, wait, cronSchedule, timeout, command, captureOutput, onFailure}

// Run checks a command line of run, and applies the settings to it.
func Run(a *app.App, line Line) (job.Spec, error) {
	args, err := jobArguments(line)
	if err != nil {
		return job.Spec{}, err
	}
	locks, err := load(a, line, config.Scope{Strict: true})
	first, cfg := locks[0], locks[0].cfg
	hooks := hooksInEffect(a.Log, first)
	// A flag after the command comes first, since it explains an error such as a missing --lock.
	if err := cmp.Or(refuseFlagAfterCommand(line), err, refuseFlagsAsVariables(line, OfRun), hooks.Err); err != nil {
		return job.Spec{}, err
	}
	warnOfFlagAfterCommand(a, line)

	spec := job.Spec{
		Process:      supervise.Spec{Args: args, StopSignal: cfg.StopSignal, Grace: cfg.Grace, Timeout: cfg.Timeout, LeaveChildren: cfg.LeaveChildren},
		NotFoundHint: strayWordHint(line),
		Reentrant:    line.On(reentrant),
		Capture:      line.On(captureOutput),
		Hooks:        hooks,
	}
	// The program's name is all that the lock shows of the job, since arguments often hold secrets.
	if spec.Locks, err = runLocks(line, locks, filepath.Base(args[0])); err != nil {
		return spec, err
	}
	spec.BusyExitCode = first.busyCode(slices.ContainsFunc(spec.Locks, nextStepCountsOn))
	spec.BusyHint = first.busyHint(spec.Locks[0].Options.Wait)
	if spec.SkipExitCode, err = config.ParseExitCode(line.Raw(skipExitCode)); err != nil {
		return spec, config.Usage("--skip-exit-code is not valid", err.Error())
	}
	if spec.Process.StopCommand, err = stopCommandOf(line, cfg.Grace); err != nil {
		return spec, err
	}
	if line.Has(ping) {
		if spec.Monitor, err = alert.NewMonitor(line.Raw(ping)); err != nil {
			return spec, config.Usage("--ping is "+err.Error(), "write it as in --ping https://hc-ping.com/UUID, or --ping @FILE"+exit.UnsetHint)
		}
	}
	if cfg.TTL != 0 && cfg.TTL < 10*time.Second && cfg.Location.Vendor != providers.Local {
		a.Log.Warn(fmt.Sprintf("with a lease of %s, one slow request can stop the job", cfg.TTL), "hint", "use a --ttl of 10s or more")
	}
	return spec, nil
}

func stopCommandOf(line Line, grace time.Duration) (string, error) {
	switch {
	case !line.Has(stopCommand):
		return "", nil
	case line.Text(stopCommand) == "":
		return "", config.Usage("--stop-command is empty", "write it as in --stop-command 'docker rm -f backup'"+exit.UnsetHint)
	case grace == 0:
		return "", config.Usage("--stop-command has no time to run, since the grace is 0", "pass a --grace that is long enough for it")
	default:
		return line.Raw(stopCommand), nil
	}
}

func jobArguments(line Line) ([]string, error) {
	switch {
	case line.Has(command) && len(line.args) > 0:
		return nil, config.Usage("-c takes one string, but more words follow it", "quote the whole command, or drop -c")
	case line.Text(command) != "":
		args, err := supervise.Shell(line.Raw(command))
		if err != nil {
			return nil, config.Usage(err.Error(), `put SHELL=/bin/bash before cloudlock, and install bash if it is missing; to have only the last part count, write -- "$SHELL" -c STRING`)
		}
		return args, nil
	case len(line.args) == 0:
		return nil, config.Usage("no command is given", "put it last, as in: cloudlock run --lock NAME -- ./job.sh")
	default:
		return line.args, nil
	}
}

// runLocks turns each lock's flags and settings into the library's options.
func runLocks(line Line, lines []lockLine, program string) ([]job.Lock, error) {
	id, err := line.HolderID()
	if err != nil {
		return nil, err
	}
	var locks []job.Lock
	for _, own := range lines {
		// To the library, a grace of zero would mean its default.
		options := lockfile.RunOptions{ID: id, Grace: max(own.cfg.Grace, time.Nanosecond), MinHold: own.cfg.MinHold}
		if options.Options, err = own.options(); err != nil {
			return nil, err
		}
		options.Command = program
		if id != "" && !own.Has(keep) && !own.Has(minHold) {
			options.Keep, options.MinHold = false, 0 // In the file or the environment, they are meant for other runs.
		}
		if err := applyPeriod(own.Line, &options); err != nil {
			return nil, err
		}
		locks = append(locks, job.Lock{Target: own.cfg.Target, Options: options})
	}
	for _, lock := range locksFor(locks, job.HasPeriodOrKey) {
		lock.Options.RetryFailed = line.On(retryFailed)
	}
	for _, lock := range locksFor(locks, job.IsTracked) {
		lock.Options.Again = line.On(again)
	}
	if err := applyCatchUpAndRetries(line, locks); err != nil {
		return nil, err
	}
	return locks, applyCapture(lines[0].Line, &locks[0].Options)
}

// applyCapture makes the first lock a kept one, since the output is filed under its history.
func applyCapture(line Line, options *lockfile.RunOptions) error {
	switch {
	case !line.On(captureOutput):
		return nil
	case options.ID != "":
		return config.Usage("--capture contradicts --id", "drop it: a lock records no result for a step, and so no output")
	case line.Has(keep) && !options.Keep:
		return config.Usage("--keep=false contradicts --capture", "drop it: the output is filed under the lock's history")
	}
	options.Keep = true
	return nil
}

// nextStepCountsOn reports whether exit code 0 will be taken to mean that the work
// under the lock is done.
func nextStepCountsOn(lock job.Lock) bool {
	o := lock.Options
	return o.Once != "" || o.RetryFailed || o.ID != "" || o.Sequence != nil
}

func hooksInEffect(log *slog.Logger, l lockLine) config.Hooks {
	if alert.InHook() {
		if given := l.given(onSuccess, onFailure); len(given) > 0 {
			log.Warn(given[0] + " is ignored, because a hook starts no further hooks")
		}
		return config.Hooks{}
	}
	return l.cfg.Hooks
}
