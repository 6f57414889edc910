package lockfile

import (
	"context"
	"fmt"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/scratch"
)

// requireProof makes sure, before the first write to a lock on an endpoint that
// might ignore conditions, that it does not. The record then says so.
func (s *session) requireProof(ctx context.Context, next *record) error {
	endpoint := s.traits.Unproven
	if endpoint == "" || next.Proved == endpoint {
		return nil
	}
	if !s.proved {
		if err := s.prove(ctx); err != nil {
			return err
		}
		s.proved = true
	}
	next.Proved = endpoint
	return nil
}

// prove tries a right and a wrong condition of each kind on a scratch key.
func (s *session) prove(ctx context.Context) error {
	key := scratch.Key(s.key)
	try := func(replacing Version) (receipt Receipt, err error) {
		// Only throttling is retried here. After any other failure the scratch
		// object's state is unknown, and the caller starts over with a new one.
		for r := s.host.retrier(storePatience); ; {
			receipt, err = s.request(ctx, "test conditional writes beside", func(ctx context.Context) (Receipt, error) {
				if replacing == "" {
					return s.store.Create(ctx, key, scratch.Body())
				}
				return s.store.Replace(ctx, key, scratch.Body(), replacing)
			})
			if FaultOf(err) != Throttled || !r.note(err) || r.pause(ctx, err) != nil {
				return receipt, err
			}
		}
	}
	mustRefuse := func(replacing Version, what string) error {
		switch _, err := try(replacing); {
		case err == nil:
			return &StoreError{
				Fault: Unusable,
				Err:   fmt.Errorf("%s cannot lock: it ignores write conditions, and accepted %s", s.traits.Unproven, what),
				Hint:  "use a store that enforces If-None-Match and If-Match on PUT; `cloudlock doctor` shows what this one does",
			}
		case FaultOf(err) == Conflict:
			return nil
		default:
			return err
		}
	}

	first, err := try("")
	if err == nil || FaultOf(err) == Unknown {
		defer s.discard(ctx, key)
	}
	if err != nil {
		return err
	}
	if err := mustRefuse("", "a second create of one object"); err != nil {
		return err
	}
	if _, err := try(first.Version); err != nil {
		return err
	}
	return mustRefuse(first.Version, "a write to a version that was gone")
}

// discard removes a scratch object. One that stays behind does no harm.
func (s *session) discard(ctx context.Context, key string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), linger)
	defer cancel()
	_, _ = s.request(ctx, "remove the scratch object beside", func(ctx context.Context) (Receipt, error) {
		return Receipt{}, s.store.Delete(ctx, key, "", time.Time{})
	})
}
