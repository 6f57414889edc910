package flags

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/internal/lockurl"
)

// defaultCatchUp is the window of a crontab's jobs.
const defaultCatchUp = "1h"

var (
	// ofSlots can only follow a --lock after a job's name, since a scheduled lock has no slots.
	ofSlots = []Flag{slots, pool, shared, exclusive, exclusiveE}
	// notForCron are the flags of run that a crontab's line stands for, or that concern a caller.
	notForCron = []Flag{cronSchedule, every, once, sequence, again, command, noWait, skipExitCode, busyExitCode, reentrant, ID, IDFile}
)

func among(flags []Flag, f Flag) bool {
	return slices.ContainsFunc(flags, func(other Flag) bool { return other.Name == f.Name })
}

// OfCron returns the flags of run that cron takes as defaults for every job.
func OfCron() []Flag {
	var flags []Flag
	for _, f := range OfRun {
		if f.Name == catchUp.Name {
			f = f.WithDefault(defaultCatchUp).WithHelp("a job may start up to this `DURATION` after its firing")
		}
		if !among(notForCron, f) && !among(ofSlots, f) {
			flags = append(flags, f)
		}
	}
	return flags
}

// JobDefaults are the flags of a command line of cron, which every job has.
type JobDefaults struct {
	// Target has the store and the namespace.
	Target config.Target
	uses   []use
	// storeless is set if no job will run, so that a store need not be configured.
	storeless bool
}

// Cron checks a command line of cron, and applies the settings of the log.
func Cron(a *app.App, line Line, needsStore bool) (JobDefaults, error) {
	if line.Has(Lock) {
		return JobDefaults{}, config.Usage("cron takes no --lock, since each job's name is its lock",
			"name the store as in --vendor gcs --bucket acme-locks, with --namespace NAME if it is shared")
	}
	d := JobDefaults{uses: line.uses, storeless: !needsStore}
	if !line.Has(catchUp) {
		d.uses = append(slices.Clip(d.uses), use{catchUp, defaultCatchUp})
	}
	if d.storeless {
		d.uses = append(slices.Clip(d.uses), use{Flag{Name: "vendor"}, "local"}, use{Flag{Name: "config"}, os.DevNull})
	} else if info, err := os.Stat(line.Raw(Flag{Name: "config"})); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return d, config.Usage("--config is a pipe, but each firing reads it again", "name a file")
	}
	// A job without flags of its own shows what is wrong with the defaults and the settings.
	words, _ := d.Words("job", "@every 365d", nil)
	spec, err := firing(a, words, "")
	if errors.Is(err, config.ErrNoVendor) {
		err = exit.WithHint(err, "name the store as in --vendor gcs --bucket acme-locks, or in cloud-lock.properties; try --vendor local on one machine")
	}
	if err == nil {
		d.Target = spec.Locks[0].Target
	}
	return d, err
}

// Words returns the flags of run for one job, whose own flags replace the defaults.
func (d JobDefaults) Words(name, schedule string, own []string) ([]string, error) {
	line, err := parseRunFlags(own)
	if err != nil {
		return nil, err
	}
	uses, hasSecondLock := slices.Clone(d.uses), false
	for i, u := range line.uses {
		switch f := u.flag; {
		case f.Name == Lock.Name:
			hasSecondLock = true
			if d.storeless && lockurl.Is(u.value) {
				line.uses[i].value = "#" + strconv.Itoa(i) // There is no store for it to agree with.
			}
		case among(Global, f):
			return nil, config.Usage(f.String()+" is the same for every job", "pass it to cloudlock cron")
		case among(notForCron, f):
			return nil, config.Usage(f.String()+" has no use in a crontab", "drop it: the line below gives the schedule and the command")
		case among(ofSlots, f) && !hasSecondLock:
			return nil, config.Usage(f.String()+" needs a lock beside the job's own", "put one before it, as in --lock backups --slots 4")
		case !f.PerLock || !hasSecondLock:
			uses = slices.DeleteFunc(uses, func(fallback use) bool { return fallback.flag.Name == f.Name })
		}
	}
	var words []string
	for _, u := range slices.Concat([]use{{Lock, name}, {cronSchedule, schedule}}, uses, line.uses) {
		words = append(words, u.flag.String()+"="+u.value)
	}
	return words, nil
}

// A FiringSpec is the run of a crontab's job, but for its process's arguments.
type FiringSpec struct {
	job.Spec
	Log config.Log
}

// Firing is [Run] for the words that [JobDefaults.Words] has returned. It warns of
// nothing, since [Cron] has, and this is called for every firing.
//
// A lock refuses two commands that one host runs under its name. The crontab's path stands
// for the command there, so that this catches two files with one name, and not an edit.
func Firing(words []string, crontab string) (FiringSpec, error) {
	return firing(app.Mute(), words, crontab)
}

func firing(a *app.App, words []string, crontab string) (FiringSpec, error) {
	line, err := parseRunFlags(words)
	if err != nil {
		return FiringSpec{}, err
	}
	line.args, line.dashed = []string{"sh", crontab}, true
	spec, err := Run(a, line)
	spec.BusyExitCode = exit.Busy // A busyExitCode=0 must not hide a run that was missed.
	return FiringSpec{spec, a.LogSettings}, err
}

// parseRunFlags reads words that are all flags of run.
func parseRunFlags(words []string) (Line, error) {
	c, p := &cobra.Command{Use: "cron"}, NewParser(words)
	c.Flags().SetOutput(io.Discard)
	p.Add(c.Flags(), slices.Concat(OfRun, Global)...)
	if err := c.Flags().Parse(words); err != nil {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			err = errors.New("unknown flag: " + unknown.GetSpecifiedName()) // pflag may repeat its value
		}
		return Line{}, config.Usage(err.Error(), "`cloudlock cron --help` lists a job's flags")
	}
	line, err := p.Accept(c)
	if err == nil && len(line.args) > 0 {
		err = config.Usage("a word among the job's flags belongs to none", quotesHint)
	}
	return line, err
}
