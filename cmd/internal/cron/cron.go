// Package cron runs a crontab on any number of equal copies. Start at [Serve], which is
// a timer in front of run: each firing is a child process, in which [Fire] does what
// run does. A supervisor owns its process's signals, so two jobs cannot share one.
//
// The locks alone decide who runs what. A copy reads them only to save processes.
package cron

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/timetable"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// Serve fires the jobs of a crontab until a signal ends it, and returns once its
// running jobs have ended.
func Serve(ctx context.Context, a *app.App, source Source) error {
	ending, hangUp := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(ending, syscall.SIGTERM, syscall.SIGINT)
	signal.Notify(hangUp, syscall.SIGHUP)
	guard.SurviveBrokenPipe() // A log that has no reader must not end the jobs.

	watcher := newWatcher(source.Path)
	jobs, err := source.load(a, toServe)
	if err != nil {
		return err
	}
	store, err := a.OpenStore(ctx, source.Flags.Target.Location)
	if err != nil {
		return err
	}
	if os.Getpid() == 1 {
		defer supervise.ReapStrays()()
	}
	ctx, stopFiring := context.WithCancelCause(ctx)
	defer stopFiring(nil)
	jobsCtx, stopJobs := context.WithCancelCause(context.Background())
	defer stopJobs(nil)
	go func() {
		<-ending
		a.Log.Info("stopping once the running jobs have finished; a second signal stops them")
		stopFiring(errDrained)
		stopJobs(&supervise.SignalError{Signal: (<-ending).(syscall.Signal)})
	}()

	d := newDispatcher(jobsCtx, a, store, stopFiring)
	sets := make(chan []timetable.Entry)
	var timer sync.WaitGroup
	timer.Go(func() { timetable.Run(ctx, time.Now, sets) })
	for ctx.Err() == nil {
		if err == nil {
			select {
			case sets <- d.entries(jobs):
				announce(a, source.Path, len(jobs))
			case <-ctx.Done():
			}
		} else {
			a.Report(err)
			a.Log.Error("the last good version of " + source.Path + " stays in force")
		}
		if watcher.awaitChange(ctx, hangUp) {
			jobs, err = source.load(a, toServe)
		}
	}
	timer.Wait()
	if why := context.Cause(ctx); !errors.Is(why, errDrained) {
		return why
	}
	return context.Cause(jobsCtx)
}

func announce(a *app.App, path string, jobs int) {
	if jobs == 0 {
		a.Log.Warn(path + " has no job, so nothing will run") // as after a failed copy
	} else {
		a.Log.Info(fmt.Sprintf("%s has %s", path, words.Count(jobs, "job")))
	}
}

var errDrained = errors.New("a signal has asked for no more firings")
