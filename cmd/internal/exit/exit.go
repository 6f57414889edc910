// Package exit says what an error means to the user: its exit code, and the hint
// that names its fix.
package exit

import (
	"errors"
	"strconv"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// The exit codes that are cloudlock's own. -E can replace Busy.
const (
	Usage         = 64
	Store         = 69
	System        = 71
	Busy          = config.DefaultBusyExitCode
	Lost          = 76
	Timeout       = 124
	NotExecutable = 126
	NotFound      = 127
	// Signal is added to the number of the signal that ended a wait.
	Signal = 128
)

// A Status ends the program with that exit code, and nothing more said.
type Status int

func (s Status) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Code returns the exit code for an error, and 0 for none.
func Code(err error) int {
	if status, ok := errors.AsType[Status](err); ok {
		return int(status)
	}
	if sig, ok := errors.AsType[*supervise.SignalError](err); ok {
		return Signal + int(sig.Signal)
	}
	switch {
	case err == nil:
		return 0
	case cause.Is[*lockfile.LostError](err), cause.Is[*lockfile.DiedError](err):
		return Lost
	case cause.Is[*config.Error](err), errors.Is(err, lockfile.ErrInvalid):
		return Usage
	case cause.Is[*lockfile.StoreError](err), cause.Is[*lockfile.ForeignError](err):
		return Store
	case cause.Is[*lockfile.BusyError](err):
		return Busy
	case errors.Is(err, supervise.ErrNotFound):
		return NotFound
	case errors.Is(err, supervise.ErrNotExecutable):
		return NotExecutable
	default:
		return System
	}
}

// IsSilent reports whether the exit code says all that is left to say about err.
func IsSilent(err error) bool {
	return err == nil || cause.Is[Status](err) || cause.Is[*supervise.SignalError](err)
}
