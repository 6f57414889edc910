package lockfile_test

import (
	"context"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func TestAttendPromisesNoTimeInWhichAnotherCanHold(t *testing.T) {
	onBench(t, func(b *bench) {
		id := b.acquire(time.Minute)
		ctx, stop := context.WithCancel(b.Context())
		var last lockfile.Renewal
		attending := make(chan error)
		go func() { attending <- b.lock().Attend(ctx, id, 0, func(r lockfile.Renewal) { last = r }) }()
		time.Sleep(time.Hour)
		b.setFault(failWith(lockfile.Denied))
		time.Sleep(25 * time.Second)
		stop()
		b.must(<-attending)
		b.setFault(nil)

		left := last.Remaining()
		if lockfile.FaultOf(last.Err) != lockfile.Denied || left < 10*time.Second {
			b.Fatalf("the last report has the error %v and leaves %s", last.Err, left)
		}
		time.Sleep(left)
		_ = want[*lockfile.BusyError](b, b.run(plain, fail))
	})
}
