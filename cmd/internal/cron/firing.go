package cron

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/crontab"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// Fire is the process of one firing. It logs the job's result, and returns an error only
// if it could not get as far as having one.
func Fire(ctx context.Context, a *app.App) error {
	guard.SurviveBrokenPipe()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A wait then ends as after a TERM, with nothing logged and no hook.
	o, err := receiveOrder(func() { cancel(&supervise.SignalError{Signal: syscall.SIGTERM}) })
	if err != nil {
		return err
	}
	tellClaim := claimTeller() // before any other process is started
	spec, err := o.spec()
	a.SetLog(spec.Log)
	a.Log = logOfJob(a.Log, o.Name)
	if err != nil {
		return err
	}
	spec.Locks[0].Options.At = o.At
	spec.Follower = newFollower(a, o, spec.Log.JSON, tellClaim)
	job.Run(ctx, a, spec.Spec)
	return nil
}

// RunNow runs one job by hand. Its output and its exit status are ours, as under run.
func (s Source) RunNow(ctx context.Context, a *app.App, name string) error {
	jobs, err := s.Check(a)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(jobs, func(j Job) bool { return j.Name == name })
	if i < 0 {
		return config.Usage(fmt.Sprintf("%s has no job named %q", s.Path, name), "--list shows the names")
	}
	spec, err := jobs[i].order().spec()
	if err != nil {
		return err
	}
	spec.Locks[0].Options.Again = true
	return job.Run(ctx, a, spec.Spec).Exit()
}

func shellIn(variables crontab.Variables) string { return cmp.Or(variables.Get("SHELL"), defaultShell) }

func commandLine(shell, command string) ([]string, error) {
	args, err := shellCommand(shell, command)
	if err != nil {
		return nil, config.Usage(err.Error(), "put SHELL=/bin/bash above the job's line, and install bash if it is missing")
	}
	return args, nil
}

// spec returns the run that an order stands for. The crontab's variables reach only the
// job, so that its AWS_PROFILE or its TZ cannot choose another lock or period.
func (o order) spec() (flags.FiringSpec, error) {
	spec, err := flags.Firing(o.Words, o.Crontab)
	if err != nil {
		return spec, err
	}
	account, err := accountOf(o.User)
	if err != nil {
		return spec, err
	}
	shell := shellIn(o.Variables)
	if spec.Process.Args, err = commandLine(shell, o.Command); err != nil {
		return spec, err
	}
	spec.Env = o.environment(account, shell)
	if account != nil {
		spec.Process.User, spec.Process.Dir = account.ids, "/"
		home := cmp.Or(o.Variables.Get("HOME"), account.home)
		if info, err := os.Stat(home); err == nil && info.IsDir() {
			spec.Process.Dir = home
		}
	}
	return spec, nil
}
