package object

import (
	"context"
	"time"
)

// A Change is what an update wants to do. The zero value does nothing.
type Change struct {
	// Body is written or, with Delete, left in place of an object that the store
	// refuses to delete.
	Body   []byte
	Delete bool
	// Closing is written before a delete that takes no condition. It must keep
	// everybody from using the object for as long as that delete can arrive.
	Closing []byte
	// DeleteLife is how long that is, and at most [SignatureLife].
	DeleteLife time.Duration
	// Volatile says that a new object with this Body need not survive a power cut.
	Volatile bool
}

// An update is one call of [Object.Update].
type update struct {
	*Object
	policy Policy
	// fallback is the Body of the last change that asked for a delete.
	fallback []byte
	// closedAt is a time on the store's clock from before the first closing write.
	closedAt time.Time
	// refusal is why a fallback was written in place of a delete.
	refusal error
}

// Update applies the change that decide returns for the object's state. If that
// fails, it reads the object: either one of its writes has landed after all, and
// it is done, or it asks decide again.
func (o *Object) Update(ctx context.Context, p Policy, decide func() (Change, error)) error {
	u := &update{Object: o, policy: p}
	p.afterThrottling = o.prepareRewrite
	err := Retry(ctx, o.bucket, o.clock, p, func() error {
		if err := o.refresh(ctx, p); err != nil {
			return err
		}
		if w, ok := o.ownWrite(); ok && w.by == u {
			return nil
		}
		change, err := decide()
		switch {
		case err != nil:
			return err
		case change.Delete:
			return u.beginDelete(ctx, change)
		case change.Volatile:
			return o.put(ctx, p, change.Body, Volatile, write{by: u})
		case change.Body != nil:
			return o.put(ctx, p, change.Body, Durable, write{by: u})
		default:
			return nil
		}
	})
	return u.finishDelete(context.WithoutCancel(ctx), err)
}
