package s3

import (
	"bytes"
	"context"
	"errors"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

// An unknownError is Ceph's "500 UnknownError". Ceph 16 gives it to a read or a write
// that another write has overtaken, but also for any failure that it has no name for.
type unknownError struct{ error }

func (e unknownError) Unwrap() error { return e.error }

func mayHaveLostRace(err error) bool {
	_, ok := errors.AsType[unknownError](err)
	return ok
}

// readTries is how often a read may lose a race. Among twelve writers that never rest,
// one read in twenty does.
const readTries = 5

func (s *store) Get(ctx context.Context, key string) (lockfile.Object, error) {
	for tries := 1; ; tries++ {
		object, err := s.read(ctx, key)
		if !mayHaveLostRace(err) || tries == readTries {
			return object, err
		}
	}
}

// explainLostRace turns the failure of a write into a conflict if the object shows that
// a rival has written. Otherwise the write's result stays unknown.
func (s *store) explainLostRace(ctx context.Context, key string, body []byte, version lockfile.Version, failure error) error {
	object, err := s.Get(ctx, key)
	if err != nil || object.Version == version || bytes.Equal(object.Body, body) {
		return failure
	}
	return reply.Failf(lockfile.Conflict, "", "another write came first")
}
