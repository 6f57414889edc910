package flags

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/idfile"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var (
	keepAlive = Flag{Name: "keep-alive", Switch: true, Group: holding, Help: "renew the lease until release, even if a --ttl is given"}
	whilePID  = Flag{Name: "while-pid", Group: holding, Help: "hold the lock for the process `PID` and its descendants, and stop them if it is lost"}
	idAsJSON  = Flag{Name: "json", Switch: true, Group: showing, Help: "print the ID, the slot and the fence as JSON"}
	// stepsWith is the Action's way in. The directory has the gate for later steps.
	stepsWith = Flag{Name: "steps-with", Hidden: true, Help: "hold the lock for the CI steps that have `NAME=DIRECTORY` in their environment"}
	// RenewerOf makes acquire the process that renews the lease.
	RenewerOf = Flag{Name: renewer.Flag, Hidden: true, Help: "be the process that renews the lease"}
)

// OfAcquire are the flags of acquire, in the order of its help.
var OfAcquire = []Flag{
	wait, noWait, busyExitCode,
	whilePID, keepAlive,
	TTL.WithHelp("the lease's `DURATION`, or forever (default 60s with either of those, or else 15m)"),
	timeout.WithHelp("stop renewing after this `DURATION`, or 0 for never (default 6h; never with --while-pid)").In(holding),
	stopSignal.WithHelp("with --while-pid, ask the processes to stop with this `SIGNAL`").In(holding), grace.In(holding),
	reentrant.WithHelp("go on at once if this script or job is under the lock already"),
	slots, pool, shared, exclusive, exclusiveE,
	sequence.In(ordering), again.WithHelp("take the lock although the sequence is outdated").In(ordering),
	IDFile.WithHelp("also write the ID to this `FILE`").In(showing),
	idAsJSON, keep.In(showing), label.In(showing),
	stepsWith, RenewerOf,
}

// Acquire checks a command line of acquire, and applies the settings to it.
func Acquire(a *app.App, line Line) (job.AcquireSpec, error) {
	spec := job.AcquireSpec{IDFile: idfile.File(line.Raw(IDFile)), JSON: line.On(idAsJSON), Reentrant: line.On(reentrant), TellsRefusal: line.Has(stepsWith)}
	if spec.IDFile != "" {
		spec.IDFile.Ask()
	}
	locks, err := load(a, line, config.Scope{Strict: true})
	if err != nil {
		return spec, err
	}
	first := locks[0]
	// An outdated caller's next step must not go on. -E has no say, so that it can tell busy from that.
	spec.SkipExitCode, spec.OutdatedLevel = exit.Busy, slog.LevelError
	if spec.BusyExitCode = first.busyCode(true); spec.BusyExitCode == 0 {
		return spec, config.Usage("acquire does not take -E 0", "the next step would run without the lock: choose another code")
	}
	if line.Has(IDFile) && spec.IDFile == "" {
		return spec, config.Usage("--id-file is empty", "give it a path"+exit.UnsetHint)
	}
	if err = applyKeepAlive(a.Log, first, &spec); err != nil {
		return spec, err
	}
	for _, own := range locks {
		options, err := own.options()
		if err != nil {
			return spec, err
		}
		if spec.KeepAlive != nil {
			options.TTL = spec.KeepAlive.TTL
		}
		spec.Locks = append(spec.Locks, job.Lock{Target: own.cfg.Target, Options: lockfile.RunOptions{Options: options}})
	}
	for _, lock := range locksFor(spec.Locks, job.IsTracked) {
		lock.Options.Rollback = line.On(again)
	}
	spec.BusyHint = first.busyHint(spec.Locks[0].Options.Wait)
	return spec, refuseFlagsAsVariables(line, OfAcquire)
}

const (
	// A renewer that was not asked for may not outlive acquire, so its lease is a long one.
	defaultAcquireTTL       = 15 * time.Minute
	defaultKeepAliveTTL     = time.Minute
	defaultKeepAliveTimeout = 6 * time.Hour
)

// applyKeepAlive says in spec what is to renew the lease, and for which work.
func applyKeepAlive(log *slog.Logger, l lockLine, spec *job.AcquireSpec) (err error) {
	guarded := l.Has(whilePID) || l.Has(stepsWith)
	asked := guarded || l.On(keepAlive)
	fixed := !asked && (l.cfg.TTL != 0 || l.Has(keepAlive))
	o := &renewer.Options{TTL: cmp.Or(l.cfg.TTL, defaultKeepAliveTTL), Timeout: defaultKeepAliveTimeout, Grace: l.cfg.Grace}
	switch stopping := l.given(grace, stopSignal); {
	case guarded && l.Has(keepAlive) && !l.On(keepAlive):
		return config.Usage("--keep-alive=false contradicts --while-pid", "drop one of the two")
	case !guarded && len(stopping) > 0:
		return config.Usage(stopping[0]+" says how to stop the work, but acquire knows of none", "in a shell script, pass --while-pid $$")
	case fixed && l.Has(timeout):
		return config.Usage("--timeout limits the renewals, and this lease has none", "pass --keep-alive too; to limit the wait for a busy lock, pass --wait")
	case fixed:
		return nil
	case o.TTL == lockfile.Forever:
		return config.Usage("a lease of forever needs no keeping alive", "pass a finite --ttl, so that a crash frees the lock")
	case !asked && l.Has(timeout) && l.cfg.Timeout > 0 && l.cfg.Timeout < defaultAcquireTTL:
		return config.Usage("--timeout limits the renewals, and is shorter than the lease of 15m",
			"to limit the wait for a busy lock, pass --wait; to limit the hold, pass --ttl")
	case !asked && os.Getpid() == 1:
		log.Warn("acquire is this container's command, so nothing can renew the lease of 15m", "hint", "pass a --ttl that covers the work")
		return nil
	case !asked:
		o.TTL, spec.MayStayFixed = defaultAcquireTTL, true
	case l.Has(whilePID):
		if o.Work, err = workOfProcess(l.Raw(whilePID)); err != nil {
			return err
		}
		// The process bounds the hold, and a limit would stop a long script.
		spec.For, o.Timeout = o.Work.Root, 0
	case l.Has(stepsWith):
		_, gate, _ := strings.Cut(l.Raw(stepsWith), "=")
		if o.Work, err = work.OfSteps(l.Raw(stepsWith), gate); err != nil {
			return fmt.Errorf("cannot keep track of the job's steps: %w", err)
		}
		spec.For, _ = work.FindProcess(os.Getppid()) // The step may be killed while we wait.
	}
	if os.Getpid() == 1 {
		return config.Usage("acquire is this container's command, and the process that renews the lease would end with it",
			"drop --keep-alive and pass a --ttl that covers the steps, or do the work in this container under `cloudlock run`")
	}
	if l.Has(timeout) { // A timeout in the file or the environment is for run's jobs.
		o.Timeout = l.cfg.Timeout
	}
	if o.Work != nil {
		o.Work.StopSignal = cmp.Or(l.cfg.StopSignal, o.Work.StopSignal)
	}
	spec.KeepAlive = o
	return nil
}

func workOfProcess(text string) (*work.Work, error) {
	const hint = "in a shell script, pass --while-pid $$"
	pid, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || pid <= 0 {
		return nil, config.Usage("--while-pid is not a process ID", hint+"; in a Makefile, $$$$")
	}
	if int(pid) == os.Getpid() {
		return nil, config.Usage("--while-pid names cloudlock itself, so the lock would be released at once",
			"the shell has replaced itself with this command: take the lock in the shell that does the work")
	}
	w, err := work.OfProcess(int(pid))
	if err != nil {
		return nil, config.Usage(fmt.Sprintf("cannot hold the lock for process %d: %v", pid, err), hint)
	}
	return w, nil
}
