package lockfile

import (
	"context"
	"fmt"
	"time"
)

// DestroyOptions widen what [Lock.Destroy] may remove.
type DestroyOptions struct {
	// Held allows a lock that is held. The next holder may overlap this one.
	Held bool
	// Foreign allows an object that is not a lock, whatever it is. A record in
	// a newer format is left alone even so.
	Foreign bool
}

// Destroy removes the lock's object with its history, so that the fence starts
// again and periods and keys are forgotten. It returns the status that it
// found, which is zero if there was no object, or a [*BusyError] or
// [*ForeignError] for what the options do not allow.
func (l *Lock) Destroy(ctx context.Context, o DestroyOptions) (Status, error) {
	var found Status
	var target Version
	s := l.session()
	free := s.freeing()
	free.destroy = true
	err := s.update(ctx, func(ctx context.Context, v view) error {
		if free.closed(v) {
			return nil
		}
		if !s.doubt && v.content != absent {
			found, target = v.status(), v.object.Version
		}
		switch obstacle := v.obstacle(); {
		case v.content == absent:
			return nil
		case v.object.Version != target:
			return &StoreError{
				Fault: Unusable,
				Err:   fmt.Errorf("%s changed after a request whose reply was lost, so it may be a new lock already", v.url),
				Hint:  "look at it with `cloudlock status`, and destroy it again if need be",
			}
		case v.rec == nil && (!o.Foreign || v.content == fromNewer):
			return v.foreignError()
		case is[*BusyError](obstacle) && !o.Held:
			return obstacle
		case v.rec == nil:
			return s.removeForeign(ctx)
		default:
			return free.put(ctx, v.vacated())
		}
	})
	return found, free.finish(ctx, err)
}

// removeForeign deletes an object that cannot be closed first. Where the store
// ignores the version, a delete that may still arrive is not sent again.
func (s *session) removeForeign(ctx context.Context) error {
	err := s.remove(ctx, time.Time{})
	if err != nil && FaultOf(err) == Unknown && s.traits.Delete != DeleteIfVersion {
		return &StoreError{Fault: Unusable, Err: err, Hint: "the delete may still arrive: leave the lock unused for 15 minutes"}
	}
	return err
}
