package s3

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/scratch"
	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

// A spelling is a way to write an ETag in If-Match. HTTP requires quotes, but
// Ceph and the services built on it refuse a write that has them.
//
// A store might ignore a header that breaks the standard, so the quotes come off
// only once a scratch object has shown that a stale bare ETag is refused.
type spelling string

const (
	quoted spelling = "quoted"
	bare   spelling = "bare"
)

func (sp spelling) of(version lockfile.Version) string {
	etag := string(version)
	if sp == bare && strings.HasPrefix(etag, `"`) {
		return strings.Trim(etag, `"`)
	}
	return etag
}

// noteKey names the metadata in which an object says what spelling its writer
// used, so that other processes need not find that out again.
const noteKey = "cloudlock-if-match"

// note names the endpoint too, as an object may be copied to another store.
func (s *store) note(sp spelling) string { return string(sp) + " " + s.traits.Unproven }

// learn takes the spelling from the metadata of an object that was read.
func (s *store) learn(metadata map[string]string) {
	for _, sp := range []spelling{quoted, bare} {
		if metadata[noteKey] == s.note(sp) {
			s.spelling.CompareAndSwap(nil, &sp)
		}
	}
}

// A state is one version of one object.
type state struct {
	key     string
	version lockfile.Version
}

// doubtSpelling takes a state that was read. If the store has just refused to replace
// that very state, it has changed since the proof, as Ceph does when versioning is turned
// on. The next replace then repeats the proof, which names the cause.
func (s *store) doubtSpelling(seen state) {
	if refused := s.refused.Load(); refused != nil && *refused == seen && s.refused.CompareAndSwap(refused, nil) {
		s.spelling.Store(nil)
	}
}

// replaceAndLearn is Replace while the spelling is not known.
func (s *store) replaceAndLearn(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	receipt, refusal := s.put(ctx, key, body, version, quoted)
	if refusal == nil {
		s.spelling.CompareAndSwap(nil, new(quoted))
	}
	if !isConflict(refusal) {
		return receipt, refusal
	}
	// If the object has changed, any spelling would have been refused.
	if object, err := s.Get(ctx, key); err != nil || object.Version != version {
		return receipt, refusal
	}
	sp, err := s.findSpelling(ctx, key)
	if err != nil {
		return receipt, err
	}
	s.spelling.Store(&sp)
	return s.put(ctx, key, body, version, sp)
}

// findSpelling returns the first spelling that passes the proof beside key.
func (s *store) findSpelling(ctx context.Context, key string) (spelling, error) {
	sp, err := quoted, s.prove(ctx, key, quoted)
	if isConflict(err) {
		sp, err = bare, s.prove(ctx, key, bare)
	}
	switch {
	case isConflict(err):
		return "", reply.Failf(lockfile.Unusable, scratch.Advice,
			"%s cannot lock: it refuses If-Match with an object's own ETag, both quoted and bare", s.traits.Unproven)
	case errors.Is(err, scratch.ErrIgnored):
		return "", reply.Failf(lockfile.Unusable, scratch.Advice, "%s cannot lock: given a %s ETag, %w", s.traits.Unproven, sp, err)
	}
	return sp, err
}

func (s *store) prove(ctx context.Context, beside string, sp spelling) error {
	key := scratch.Key(beside)
	defer func() { _ = s.Delete(ctx, key, "", time.Time{}) }() // one that stays behind does no harm
	_, err := scratch.Prove(func(version lockfile.Version) (lockfile.Version, error) {
		receipt, err := s.put(ctx, key, scratch.Body(), version, sp)
		return receipt.Version, err
	}, isConflict)
	return err
}

func isConflict(err error) bool { return lockfile.FaultOf(err) == lockfile.Conflict }
