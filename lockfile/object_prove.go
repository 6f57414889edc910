package lockfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/scratch"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// requireProof makes sure, before the first write to a lock on an endpoint that
// might ignore conditions, that it does not. The record then says so.
func (f *file) requireProof(ctx context.Context, next *record.Record) error {
	endpoint := f.bucket.traits.Unproven
	if endpoint == "" || next.Proved == endpoint {
		return nil
	}
	if !f.proved {
		if err := f.bucket.prove(ctx, scratch.Key(f.key)); err != nil {
			return err
		}
		f.proved = true
		if warning, advice := scratch.Caveat(endpoint); warning != "" {
			f.bucket.log.Warn(warning, "hint", advice)
		}
	}
	next.Proved = endpoint
	return nil
}

// prove tests the store's conditions on a scratch object.
func (b *bucket) prove(ctx context.Context, key string) error {
	put := func(replacing string) (string, error) {
		// Only throttling is retried here. After any other failure the scratch
		// object's state is unknown, and the caller starts over with a new one.
		var written object.Snapshot
		var result error
		err := object.Retry(ctx, b, b.clock, b.policy(storePatience), func() error {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			written, result = b.Put(ctx, key, scratch.Body(), object.Snapshot{Exists: replacing != "", Version: replacing}, object.Durable)
			if b.Classify(result) == object.Throttled {
				return result
			}
			return nil
		})
		return written.Version, cmp.Or(err, result)
	}
	passed, err := scratch.Prove(put, func(err error) bool { return FaultOf(err) == Conflict })
	if passed > 0 || FaultOf(err) == Unknown {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), linger)
		defer cancel()
		_ = b.Delete(ctx, key, object.Snapshot{}, time.Time{}) // a scratch object that stays does no harm
	}
	if errors.Is(err, scratch.ErrIgnored) {
		return &StoreError{Fault: Unusable, Err: fmt.Errorf("%s cannot lock: %w", b.traits.Unproven, err), Hint: scratch.Advice}
	}
	return err
}
