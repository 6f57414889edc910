package app

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// longestSilence lets a monitor that waits 10 s, as most do, hear the cause from us.
const longestSilence = 8 * time.Second

// WithDeadline returns a context for reading the store that ends after limit, and the
// store to read it through. With a zero limit the reads may go on for as long as the store
// keeps answering, since a large bucket takes its time. The context's cause is a
// [*lockfile.StoreError] that names the store's last failure.
func WithDeadline(ctx context.Context, store lockfile.Store, limit time.Duration) (context.Context, lockfile.Store, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &watchedStore{Store: store, onAnswer: func() {}}
	if limit == 0 {
		limit = longestSilence
		s.onAnswer = func() { s.timer.Reset(longestSilence) }
	}
	s.timer = time.AfterFunc(limit, func() { cancel(s.timedOut(limit)) })
	return ctx, s, func() { s.timer.Stop(); cancel(nil) }
}

// A watchedStore notes how its reads end.
type watchedStore struct {
	lockfile.Store
	timer       *time.Timer
	onAnswer    func()
	lastFailure atomic.Pointer[error]
}

func (s *watchedStore) note(err error) {
	if err == nil || lockfile.FaultOf(err) == lockfile.NotFound {
		s.onAnswer()
	} else {
		s.lastFailure.Store(&err)
	}
}

func (s *watchedStore) Get(ctx context.Context, key string) (lockfile.Object, error) {
	object, err := s.Store.Get(ctx, key)
	s.note(err)
	return object, err
}

func (s *watchedStore) List(ctx context.Context, prefix string) iter.Seq2[lockfile.Entry, error] {
	return func(yield func(lockfile.Entry, error) bool) {
		for entry, err := range s.Store.List(ctx, prefix) {
			if s.note(err); !yield(entry, err) {
				return
			}
		}
	}
}

func (s *watchedStore) timedOut(limit time.Duration) error {
	err := fmt.Errorf("timed out after %s, waiting for %s", words.BriefLimit(limit), s.Traits().URL)
	if last := s.lastFailure.Load(); last != nil {
		err = fmt.Errorf("%w: %w", err, *last)
	}
	return &lockfile.StoreError{Fault: lockfile.Unknown, Err: err, Hint: "if the store is only slow, allow more with --timeout; `cloudlock doctor` looks for the cause"}
}
