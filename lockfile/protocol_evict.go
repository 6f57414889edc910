package lockfile

import (
	"context"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// An eviction removes one occupant from a lock, and never its successor. It is
// what [Lock.Unlock] and [Lock.Release] have in common.
type eviction struct {
	file *file
	// choose sees the first state, and may refuse to go on.
	choose func(record.View) error
	// atWork reports whether the occupant may still be running a job.
	atWork func(record.View) bool
	// revoke gives the next record while it may be, and free the one after that.
	revoke, free func(record.View) record.Record
	onWait       func(Status)
	// leaveRecord keeps the freed record in place, for the occupant to read.
	leaveRecord bool
}

// run starts from the state that was just read. Its waits end with ctx, and its
// requests with the other context.
func (e eviction) run(ctx, requests context.Context) error {
	f, c := e.file, e.file.bucket.clock
	var target *string
	decide := func(v record.View) (edit, error) {
		if target == nil {
			if err := e.choose(v); err != nil {
				return edit{}, err
			}
			target = new(f.occupant())
		}
		return e.next(v, *target)
	}
	// Failures are ridden out for as long as the occupant would be waited for.
	leaseEnd := c.Now()
	for polls := 0; ; polls++ {
		err := f.inspect(requests, decide)
		outage := is[*requestError](err) || is[*ForeignError](err)
		switch {
		case err != nil && (!outage || c.Now() >= leaseEnd):
			return err
		case err == nil && (*target == "" || f.occupant() != *target):
			return nil
		case err == nil:
			status := f.status()
			if status.Holder != nil && status.Holder.Survivors != "" {
				return &BusyError{Status: status} // It goes on renewing, for who knows how long.
			}
			leaseEnd = c.After(status.ExpiresIn)
			if e.onWait != nil {
				e.onWait(status)
			}
		}
		f.Forget()
		if err := c.SleepUntil(ctx, c.After(c.Backoff(polls, time.Second))); err != nil {
			return err
		}
	}
}

// next returns the next step in removing target from the lock in v.
func (e eviction) next(v record.View, target string) (edit, error) {
	f := e.file
	switch {
	case v.Garbled():
		return edit{}, f.foreignError() // which does not show that the occupant has gone
	case target == "" || f.occupant() != target:
		return edit{}, nil
	case e.atWork(v) && (v.Record == nil || v.Record.State != record.Held):
		return edit{}, nil // it has been told, or there is nobody to tell
	case e.atWork(v):
		next := e.revoke(v)
		if next.TTL == record.Forever {
			return edit{}, invalid("%s: %w", f.url(), cause.ErrEndlessLease)
		}
		return edit{write, next}, nil
	case v.Content == record.FromJava && f.bucket.traits.Delete == DeleteAfterClosing:
		return f.eraseForeign()
	case v.Content == record.FromJava:
		return edit{free, record.Record{State: record.Free}}, nil
	case e.leaveRecord && v.Leased():
		return edit{write, e.free(v)}, nil
	default:
		return edit{free, e.free(v)}, nil
	}
}

// occupant identifies whatever keeps the lock from being plainly free.
func (f *file) occupant() string {
	switch v := f.view(); {
	case v.Content == record.FromJava:
		return "java " + f.Last().Version
	case v.Record == nil:
		return ""
	case v.Record.HasHolder():
		return "holder " + v.Record.Holder.ID
	case v.Record.State == record.Closing || v.HoldLeft() > 0:
		return string(v.Record.State) + " by " + v.Record.Writer
	default:
		return ""
	}
}
