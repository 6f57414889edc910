package render

import (
	"cmp"
	"io"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/crontab"
)

// crontabJSON is an entry of cron --list --json. Its fields are a promise to scripts.
type crontabJSON struct {
	Name     string    `json:"name"`
	Schedule string    `json:"schedule"`
	Command  string    `json:"command"`
	User     string    `json:"user,omitzero"`
	NextRun  time.Time `json:"next_run_at"`
}

// CrontabJSON writes a crontab's jobs, in the order of the file.
func CrontabJSON(out io.Writer, jobs []crontab.Job, now time.Time) error {
	entries := make([]crontabJSON, len(jobs))
	for i, j := range jobs {
		entries[i] = crontabJSON{j.Name, j.Schedule.Text, j.Command, j.User, j.Schedule.Next(now).UTC()}
	}
	return JSON(out, entries)
}

// Crontab writes the same as a table, with the times in this host's zone.
func Crontab(out io.Writer, jobs []crontab.Job, now time.Time) error {
	var t table
	t.add("NAME", "SCHEDULE", "NEXT RUN", "USER", "COMMAND")
	for _, j := range jobs {
		t.add(j.Name, j.Schedule.Text, j.Schedule.Next(now).Local().Format(time.DateTime+" MST"), cmp.Or(j.User, "-"), j.Command)
	}
	return t.print(out)
}
