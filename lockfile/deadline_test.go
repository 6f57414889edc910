package lockfile_test

import (
	"context"
	"testing"
	"time"
)

// The store may apply a write at any moment after it was sent, and others count the lease
// from then. So the holder must count from the sending of the very write that landed:
// not from its reply, and not from a later attempt that the store refused.
func TestLeaseCountsFromTheSendingOfTheWriteThatLanded(t *testing.T) {
	// Each of these returns what happens to the writes of one update, in turn.
	for name, newMishap := range map[string]func() func(context.Context, storeCall) error{
		"slow reply": func() func(context.Context, storeCall) error {
			return func(ctx context.Context, r storeCall) error {
				defer time.Sleep(4 * time.Second)
				return r.send(ctx)
			}
		},
		"earlier attempt lands late": func() func(context.Context, storeCall) error {
			var delayed *storeCall
			return func(ctx context.Context, r storeCall) error {
				if delayed == nil {
					delayed = &r
					return hang(ctx, "", nil)
				}
				if err := delayed.send(ctx); err != nil {
					return err
				}
				return r.send(ctx)
			}
		},
	} {
		for _, method := range []string{"Create", "Replace"} {
			t.Run(name+"/"+method, func(t *testing.T) {
				onBench(t, func(b *bench) {
					mishap := newMishap()
					var firstSent time.Time
					lease, err := b.through(key, func(ctx context.Context, r storeCall) error {
						if r.method != method {
							return r.send(ctx)
						}
						if firstSent.IsZero() {
							firstSent = time.Now()
						}
						return mishap(ctx, r)
					}).Hold(b.Context(), plain)
					b.must(err)
					if method == "Replace" {
						<-lease.Renewed()
					}
					// A minute, less 2% and 0.1 s.
					if got := time.Since(firstSent) + lease.Remaining(); got != 58700*time.Millisecond {
						b.Errorf("the deadline is %s after the write was sent", got)
					}
					b.must(lease.Release(nil))
				})
			})
		}
	}
}
