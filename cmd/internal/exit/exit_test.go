package exit

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func TestCodeAndHintOfEachKindOfError(t *testing.T) {
	outage := &lockfile.StoreError{Fault: lockfile.Unknown, Err: errors.New("503")}
	for name, c := range map[string]struct {
		err    error
		code   int
		hint   string
		silent bool
	}{
		"none":                        {nil, 0, "", true},
		"a job's status":              {Status(3), 3, "", true},
		"a signal":                    {&supervise.SignalError{Signal: syscall.SIGTERM}, 143, "", true},
		"bad usage":                   {config.Usage("bad", "do this"), 64, "do this", false},
		"a rule of the library":       {errors.Join(lockfile.ErrInvalid, cause.ErrSlotCount), 64, "--slots", false},
		"an outage":                   {outage, 69, "--wait", false},
		"the store's own hint":        {&lockfile.StoreError{Err: errors.New("403"), Hint: "grant it"}, 69, "grant it", false},
		"a better hint":               {WithHint(outage, "do this"), 69, "do this", false},
		"a foreign object":            {&lockfile.ForeignError{Hint: "rename it"}, 69, "rename it", false},
		"busy":                        {&lockfile.BusyError{}, 75, "", false},
		"another job's period":        {&lockfile.BusyError{OtherSchedule: "@daily"}, 75, "its own lock", false},
		"a failure is never busy":     {errors.Join(&lockfile.BusyError{}, outage), 69, "--wait", false},
		"a loss comes before a cause": {errors.Join(outage, &lockfile.LostError{}), 76, "--wait", false},
		"a last attempt that died":    {&lockfile.DiedError{}, 76, "", false},
		"not executable":              {supervise.ErrNotExecutable, 126, "name a", false},
		"not found":                   {fmt.Errorf("job.sh: %w", supervise.ErrNotFound), 127, "PATH", false},
		"anything else":               {errors.New("out of memory"), 71, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			if code, silent := Code(c.err), IsSilent(c.err); code != c.code || silent != c.silent {
				t.Errorf("the code is %d, and silent is %v; want %d and %v", code, silent, c.code, c.silent)
			}
			if hint := Hint(c.err); !strings.Contains(hint, c.hint) || c.hint == "" && hint != "" {
				t.Errorf("the hint is %q; want %q", hint, c.hint)
			}
		})
	}
}
