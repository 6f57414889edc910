// Package lockfile is the start of the file that scripts/check-api compiles. The Go
// blocks of the released manual are appended to it.
package lockfile

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
	"github.com/cloudlock-cli/cloudlock/providers"
	"github.com/cloudlock-cli/cloudlock/providers/azure"
	"github.com/cloudlock-cli/cloudlock/providers/gcs"
	"github.com/cloudlock-cli/cloudlock/providers/local"
	"github.com/cloudlock-cli/cloudlock/providers/oss"
	"github.com/cloudlock-cli/cloudlock/providers/s3"
)

// The blocks take these for granted.
var (
	ctx    context.Context
	lock   *lockfile.Lock
	backup func(context.Context) error
	test   func(ctx context.Context, slot string) error
)

// The manual's prose and tables show these names.
func _(lease *lockfile.Lease, status lockfile.Status, options lockfile.RunOptions, failure *lockfile.StoreError) []any {
	return []any{
		schedule.Every, schedule.Cron, options.Schedule, options.ID,
		lockfile.Store(&storetest.Memory{}), providers.OpenLock, providers.Open,
		azure.Open, local.Open, oss.Open, s3.Open,
		lock.Acquire, lock.Extend, lock.Release, lock.KeepAlive, lock.Status, lock.Output,
		lock.Pause, lock.Resume, lock.Unlock, lock.Destroy, lease.SaveOutput,
		lockfile.RunAll, lockfile.HoldAll, lockfile.AcquireAll, lockfile.List,
		status.Lock, status.Holder, status.Slots, status.Waiters, status.History,
		lockfile.BusyError{}.Status, lockfile.SkippedError{}.Status, lockfile.LostError{}.Status,
		lockfile.ForeignError{}.Status, failure.Fault, failure.Hint,
		lockfile.ErrBusy, lockfile.ErrSkipped, lockfile.ErrLost, lockfile.ErrInvalid,
		lockfile.ErrNotStarted, lockfile.ErrStillRunning,
	}
}
