package cron

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/crontab"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
)

// A Source is a crontab, and what the command line says about it.
type Source struct {
	Path string
	// System says that its lines have a user field.
	System bool
	Flags  flags.JobDefaults
}

// IsSystemPath reports whether cron itself would expect a user field in that file.
func IsSystemPath(path string) bool {
	path, _ = filepath.Abs(path)
	return path == "/etc/crontab" || filepath.Dir(path) == "/etc/cron.d"
}

// A Job is a line of the crontab that has passed every check.
type Job struct {
	crontab.Job
	crontab string
	// words are run's flags for it, and lock is its own lock as those describe it.
	words []string
	lock  job.Lock
}

// A hostCheck returns what a job needs of this host, and does not find.
type hostCheck func(crontab.Job) error

func anywhere(crontab.Job) error { return nil }

func toServe(j crontab.Job) error {
	if _, err := accountOf(j.User); err != nil {
		return err
	}
	if _, err := commandLine(shellIn(j.Variables), j.Command); err != nil {
		return err
	}
	if j.Variables.Get("MAILTO") != "" {
		_, err := findSendmail()
		return err
	}
	return nil
}

// Check reads the file, which may be meant for another host, and reports its problems.
func (s Source) Check(a *app.App) ([]Job, error) { return s.load(a, anywhere) }

// WithNames returns the file with a name above each job.
func (s Source) WithNames(a *app.App) (string, error) {
	text, err := s.read()
	if err != nil {
		return "", err
	}
	named, problems := crontab.AddNames(text, s.options())
	return named, s.report(a, problems)
}

func (s Source) load(a *app.App, checkHost hostCheck) ([]Job, error) {
	text, err := s.read()
	if err != nil {
		return nil, err
	}
	lines, problems := crontab.Parse(text, s.options())
	note := func(line int, err error) {
		if err != nil {
			problems = append(problems, crontab.Problem{Line: line, Text: err.Error(), Hint: exit.Hint(err)})
		}
	}
	var jobs []Job
	for _, line := range lines {
		note(line.Line, checkHost(line))
		if line.Name != "" {
			j, err := s.withFlags(line)
			note(line.NameLine, err)
			jobs = append(jobs, j)
		}
	}
	crontab.SortProblems(problems)
	return jobs, s.report(a, problems)
}

func (s Source) withFlags(line crontab.Job) (j Job, err error) {
	j.Job = line
	if j.words, err = s.Flags.Words(line.Name, line.Schedule.Text, line.Flags); err != nil {
		return j, err
	}
	if j.crontab, err = filepath.Abs(s.Path); err != nil {
		return j, err
	}
	spec, err := flags.Firing(j.words, j.crontab)
	if err == nil {
		j.lock = spec.Locks[0]
	}
	return j, err
}

// read stops just past the limit, so that an endless file is refused at once.
func (s Source) read() (string, error) {
	var text []byte
	file, err := os.Open(s.Path)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(file, crontab.MaxSize+1))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return "", config.Usage("cannot read the crontab: "+err.Error(), "name one file; `crontab -l > jobs.crontab` saves a user's")
	}
	return string(text), nil
}

func (s Source) options() crontab.Options {
	return crontab.Options{Path: s.Path, System: s.System, Zone: os.Getenv("CRON_TZ"), IsUser: seemsToBeUser}
}

// seemsToBeUser knows the commonest users by name, since the file may be another host's.
func seemsToBeUser(word string) bool {
	if slices.Contains([]string{"root", "www-data", "nobody"}, word) {
		return true
	}
	if _, err := user.Lookup(word); err != nil {
		return false
	}
	_, err := exec.LookPath(word) // mail and sync are both
	return err != nil
}

// report logs each problem, and returns a usage error if there is any. A hint is given
// once, and not under each of a hundred lines.
func (s Source) report(a *app.App, problems []crontab.Problem) error {
	hinted := map[string]bool{}
	for _, p := range problems {
		place, hint := s.Path, p.Hint
		if p.Line > 0 {
			place += ":" + strconv.Itoa(p.Line)
		}
		if hinted[hint] {
			hint = ""
		}
		hinted[hint] = true
		a.Log.Error(fmt.Sprintf("%s: %s", place, p.Text), "hint", hint)
		a.Stderr.Flush() // The console drops what comes faster than it can write.
	}
	if len(problems) > 0 {
		return exit.Status(exit.Usage)
	}
	return nil
}
