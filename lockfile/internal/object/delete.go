package object

import (
	"context"
	"fmt"
	"time"
)

// A NotDeletedError says that a delete failed, and that the change's Body was
// written instead.
type NotDeletedError struct{ Err error }

func (e *NotDeletedError) Error() string { return e.Err.Error() }

func (e *NotDeletedError) Unwrap() error { return e.Err }

// SignatureLife is how long after its signing time a store accepts a request. A delete
// is given a shorter life by signing it as of an earlier time.
const SignatureLife = 15 * time.Minute

// cleanUpTime bounds the putting right of a delete that has failed.
const cleanUpTime = 5 * time.Second

// beginDelete deletes the object or, where that needs a closing write, closes it.
func (u *update) beginDelete(ctx context.Context, change Change) error {
	u.fallback = change.Body
	if change.Closing != nil && !u.bucket.DeleteIsConditional() {
		// The delete's life begins, on the store's clock, before the first closing
		// write is sent. No pause of this process then lets the delete outlive it.
		if u.closedAt.IsZero() {
			u.closedAt = u.StoreTime()
		}
		return u.put(ctx, u.policy, change.Closing, Durable, write{by: u, deleteLife: change.DeleteLife})
	}
	if u.refusal == nil {
		err := u.delete(ctx, u.policy, time.Time{})
		if err == nil || u.fallback == nil || u.bucket.Classify(err) != Refused {
			return err
		}
		u.refusal = err
	}
	return u.put(ctx, u.policy, u.fallback, Durable, write{by: u})
}

// closed reports whether the last state is this update's closing write.
func (u *update) closed() bool {
	w, ok := u.ownWrite()
	return ok && w.by == u && w.deleteLife > 0
}

// finishDelete takes the result of the update so far, and sends the delete that
// a closing write is waiting for. It is sent once, ever: a second one could
// arrive after the first had made way for somebody else's object.
func (u *update) finishDelete(ctx context.Context, err error) error {
	cleanUp := Policy{Timeout: cleanUpTime / 2, MaxPause: time.Second}
	if err != nil && !u.closedAt.IsZero() {
		// A closing write that landed unnoticed would block the object for nothing.
		_ = u.refresh(ctx, cleanUp) // if this fails too, err stands
	}
	if !u.closed() {
		if err == nil && u.refusal != nil {
			return &NotDeletedError{u.refusal}
		}
		return err
	}
	closing, _ := u.ownWrite()
	failure := u.delete(ctx, Policy{Timeout: 2 * cleanUpTime}, u.closedAt.Add(closing.deleteLife-SignatureLife))
	if failure == nil {
		return nil
	}

	mayArrive := u.bucket.Classify(failure) == Unknown
	cleanUp.Until = u.clock.After(cleanUpTime)
	err = u.Update(ctx, cleanUp, func() (Change, error) {
		switch {
		case !u.closed():
			return Change{}, nil
		case mayArrive:
			u.Forget()
			return Change{}, failure // look again
		default:
			return Change{Body: u.fallback}, nil
		}
	})
	switch {
	case err != nil:
		return fmt.Errorf("the object stays closed until its delete can no longer arrive, in about %.0f min: %w", closing.deleteLife.Minutes(), err)
	case mayArrive:
		return nil
	default:
		return &NotDeletedError{failure}
	}
}
