// Package s3 keeps locks in Amazon S3, or in a store that speaks its API. An
// object's version is its ETag.
//
// Other stores differ in which conditions they honour, so one that is not AWS
// is reported as unproven, and its deletes are not trusted.
package s3

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
)

type store struct {
	bucket  string
	region  string
	traits  lockfile.Traits
	client  *s3.Client
	service *request.Service[aws.Credentials]
	// spelling is nil until it is known, and stays so on AWS.
	spelling atomic.Pointer[spelling]
	// refused is the state that the store last refused to replace.
	refused atomic.Pointer[state]
}

func (s *store) Traits() lockfile.Traits { return s.traits }

func signedBy(c aws.Credentials) func(*s3.Options) {
	return func(o *s3.Options) { o.Credentials = credentials.StaticCredentialsProvider{Value: c} }
}

func (s *store) read(ctx context.Context, key string) (lockfile.Object, error) {
	object, err := s.service.Get(ctx, "ETag", func(length int64) request.Send[aws.Credentials] {
		in := &s3.GetObjectInput{Bucket: &s.bucket, Key: &key}
		if length > 0 {
			in.Range = new(fmt.Sprintf("bytes=0-%d", length-1))
		}
		return func(ctx context.Context, c aws.Credentials) error {
			out, err := s.client.GetObject(ctx, in, signedBy(c))
			if err != nil {
				return err
			}
			s.learn(out.Metadata)
			return out.Body.Close()
		}
	})
	s.doubtSpelling(state{key, object.Version})
	return object, err
}

func (s *store) Create(ctx context.Context, key string, body []byte) (lockfile.Receipt, error) {
	var known spelling
	if sp := s.spelling.Load(); sp != nil {
		known = *sp
	}
	return s.put(ctx, key, body, "", known)
}

func (s *store) Replace(ctx context.Context, key string, body []byte, version lockfile.Version) (lockfile.Receipt, error) {
	switch sp := s.spelling.Load(); {
	case !isETag(version):
		return lockfile.Receipt{}, reply.BadVersion()
	case s.traits.Unproven == "":
		return s.put(ctx, key, body, version, "")
	case sp == nil:
		return s.replaceAndLearn(ctx, key, body, version)
	default:
		receipt, err := s.put(ctx, key, body, version, *sp)
		if isConflict(err) {
			s.refused.Store(&state{key, version})
		}
		return receipt, err
	}
}

// isETag rules out what would match any object, in either spelling.
func isETag(version lockfile.Version) bool { return strings.Trim(string(version), `"*`) != "" }

// put replaces the given version or, given none, creates the object. With no
// spelling it sends the ETag as it is, and leaves no note.
func (s *store) put(ctx context.Context, key string, body []byte, version lockfile.Version, sp spelling) (lockfile.Receipt, error) {
	in := &s3.PutObjectInput{
		Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(body),
		ContentType: new("application/json"), CacheControl: new("no-store"),
	}
	op := request.Create
	if version == "" {
		in.IfNoneMatch = new("*")
	} else {
		op, in.IfMatch = request.Replace, new(sp.of(version))
	}
	if sp != "" {
		in.Metadata = map[string]string{noteKey: s.note(sp)}
	}
	receipt, err := s.service.Put(ctx, op, len(body), func(ctx context.Context, c aws.Credentials) error {
		_, err := s.client.PutObject(ctx, in, signedBy(c))
		return err
	})
	if mayHaveLostRace(err) {
		err = s.explainLostRace(ctx, key, body, version, err)
	}
	return receipt, err
}

func (s *store) Delete(ctx context.Context, key string, version lockfile.Version, signedAt time.Time) error {
	in := &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &key}
	switch {
	case s.traits.Delete != lockfile.DeleteIfVersion:
		// No If-Match: stores that do not ignore it may refuse it outright.
		if !signedAt.IsZero() {
			ctx = context.WithValue(ctx, signedAtKey{}, signedAt)
		}
	case isETag(version):
		in.IfMatch = new(string(version))
	default:
		return reply.BadVersion()
	}
	r, err := s.service.Do(ctx, request.Delete, func(ctx context.Context, c aws.Credentials) error {
		_, err := s.client.DeleteObject(ctx, in, signedBy(c))
		return err
	})
	if err == nil && len(r.Body) > 0 {
		return s.service.Malformed(request.Delete, r)
	}
	return err
}

func (s *store) List(ctx context.Context, prefix string) iter.Seq2[lockfile.Entry, error] {
	return request.Pages(ctx, func(ctx context.Context, token string) (request.Page, error) {
		// A key may hold characters that XML cannot.
		in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
		if token != "" {
			in.ContinuationToken = &token
		}
		var out *s3.ListObjectsV2Output
		r, err := s.service.Do(ctx, request.List, func(ctx context.Context, c aws.Credentials) (err error) {
			out, err = s.client.ListObjectsV2(ctx, in, signedBy(c))
			return err
		})
		if err != nil {
			return request.Page{}, err
		}
		if !bytes.Contains(r.Body, []byte("<ListBucketResult")) {
			return request.Page{}, s.service.Malformed(request.List, r)
		}
		page := request.Page{Next: aws.ToString(out.NextContinuationToken)}
		for _, object := range out.Contents {
			key := aws.ToString(object.Key)
			if out.EncodingType == types.EncodingTypeUrl {
				if key, err = url.QueryUnescape(key); err != nil {
					return request.Page{}, s.service.Malformed(request.List, r)
				}
			}
			page.Entries = append(page.Entries, lockfile.Entry{Key: key, Opaque: aws.ToInt64(object.Size) > lockfile.MaxRecordSize})
		}
		return page, nil
	})
}
