package lockfile

import (
	"context"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// This file keeps a lock that is in use safe from a bucket's rule that deletes old
// objects. A slot's holder has no other reason to write the main object, and without
// the list in it an exclusive caller would not see that holder.

// oldAge is half of the shortest age that such a rule can name, which is a day.
const oldAge = 12 * time.Hour

// growsOld reports whether an object of this age must be rewritten to outlast a lease.
// A crowd of long leases shares one write a minute.
func growsOld(age time.Duration, lease record.Span) bool {
	return age > max(oldAge-time.Duration(lease), time.Minute)
}

// tendAge follows each update. It tries once to keep the main object young, since the
// next renewal still comes in time.
func (f *file) tendAge(ctx context.Context, timeout time.Duration) {
	if f.slot == "" {
		f.mainWrittenAt.Store(new(f.view().Modified))
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := f.keepMainYoung(ctx, object.Policy{Timeout: timeout}); err != nil {
		f.bucket.log.Debug("could not rewrite the lock's list of slots", "error", err)
	}
}

// keepMainYoung rewrites the main object if the lease that the caller has just written in
// this slot could outlast it. A lease that nothing may renew is not granted without that.
func (f *file) keepMainYoung(ctx context.Context, p object.Policy) error {
	v, writtenAt := f.view(), f.mainWrittenAt.Load()
	_, ours := f.SentAt()
	if f.slot == "" || !ours || v.Record.State != record.Held {
		return nil
	}
	if writtenAt == nil || writtenAt.IsZero() || !growsOld(v.Date.Sub(*writtenAt), v.Record.TTL) {
		return nil
	}
	main := f.bucket.file(f.lock) // another goroutine may be using the call's own
	main.mainWrittenAt = f.mainWrittenAt
	return main.update(ctx, p, func(m record.View) (edit, error) {
		if m.Content != record.Ours || m.Busy() || !growsOld(m.Date.Sub(m.Modified), v.Record.TTL) {
			return edit{}, nil
		}
		return edit{write, m.Vacated()}, nil
	})
}
