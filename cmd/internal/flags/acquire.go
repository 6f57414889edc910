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
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/keepalive"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/renewer"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

var (
	keepAlive = Flag{Name: "keep-alive", Switch: true, Group: holding, Help: "leave a process that renews the lease until release"}
	whilePID  = Flag{Name: "while-pid", Group: holding, Help: "like --keep-alive, and release the lock when the process `PID` ends"}
	idAsJSON  = Flag{Name: "json", Switch: true, Group: showing, Help: "print the ID, the slot and the fence as JSON"}
	// RenewerOf makes acquire the process that --keep-alive leaves.
	RenewerOf = Flag{Name: renewer.Flag, Hidden: true, Help: "be the process that --keep-alive leaves"}
)

// OfAcquire are the flags of acquire, in the order of its help.
var OfAcquire = []Flag{
	wait, noWait, busyExitCode,
	TTL.Described("", "the lease's `DURATION`, or forever (default 15m; 60s with --keep-alive)"),
	keepAlive, whilePID,
	timeout.Described("", "stop renewing after this `DURATION`, or 0 for never (default 6h; never with --while-pid)").In(holding),
	slots, pool, shared, exclusive, exclusiveE,
	sequence.In(ordering), again.Described("", "take the lock although the sequence is outdated").In(ordering),
	IDFile.Described("", "also write the ID to this `FILE`, which must be this job's own").In(showing),
	idAsJSON, keep.In(showing), label.In(showing),
	RenewerOf,
}

// Acquire checks a command line of acquire, and applies the settings to it.
func Acquire(a *app.App, line Line) (job.AcquireSpec, error) {
	spec := job.AcquireSpec{IDFile: line.Raw(IDFile), JSON: line.On(idAsJSON)}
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
	if spec.KeepAlive, err = keepAliveOptions(first); err != nil {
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
	defaultKeepAliveTTL     = time.Minute
	defaultKeepAliveTimeout = 6 * time.Hour
)

// keepAliveOptions returns nil if nothing is to renew the lease.
func keepAliveOptions(l lockLine) (*renewer.Options, error) {
	o := &renewer.Options{TTL: cmp.Or(l.cfg.TTL, defaultKeepAliveTTL), Timeout: defaultKeepAliveTimeout}
	switch {
	case l.Has(whilePID) && l.Has(keepAlive) && !l.On(keepAlive):
		return nil, config.Usage("--keep-alive=false contradicts --while-pid", "drop one of the two")
	case l.Has(whilePID):
		process, err := findWatched(l.Raw(whilePID))
		if err != nil {
			return nil, err
		}
		// The process bounds the hold, and a limit would unlock a long script in silence.
		o.While, o.Timeout = &process, 0
	case !l.On(keepAlive) && l.Has(timeout):
		return nil, config.Usage("--timeout limits --keep-alive, which is not given", "to limit the wait for a busy lock, pass --wait")
	case !l.On(keepAlive):
		return nil, nil
	}
	if l.Has(timeout) { // the lasting setting is for run's jobs
		o.Timeout = l.cfg.Timeout
	}
	switch {
	case os.Getpid() == 1:
		return nil, config.Usage("acquire is this container's command, and the process that renews the lease would end with it",
			"drop --keep-alive and pass a --ttl that covers the steps, or do the work in this container under `cloudlock run`")
	case o.TTL == lockfile.Forever:
		return nil, config.Usage("a lease of forever needs no keeping alive", "pass a finite --ttl, so that a crash frees the lock")
	}
	return o, nil
}

func findWatched(text string) (keepalive.Process, error) {
	const hint = "in a shell script, pass --while-pid $$"
	pid, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || pid <= 0 {
		return keepalive.Process{}, config.Usage("--while-pid is not a process ID", hint+"; in a Makefile, $$$$")
	}
	if int(pid) == os.Getpid() {
		return keepalive.Process{}, config.Usage("--while-pid names cloudlock itself, so the lock would be released at once",
			"the shell has replaced itself with this command: take the lock in the shell that does the work")
	}
	process, err := keepalive.FindProcess(int(pid))
	if err != nil {
		return process, config.Usage(fmt.Sprintf("cannot watch process %d: %v", pid, err), hint)
	}
	return process, nil
}
