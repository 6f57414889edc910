// Package request sends a store's requests, one at a time and once each.
//
// An SDK builds and signs each request, but what became of it is judged here,
// from what crossed the connection: only that can tell a request that was never
// sent from one whose answer was lost.
package request

import (
	"cmp"
	"context"
	"net/http"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/connection"
	"github.com/cloudlock-cli/cloudlock/providers/internal/credential"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
)

// An Op is a kind of request.
type Op int

// The kinds of request, one for each method of a [lockfile.Store].
const (
	Read Op = iota
	Create
	Replace
	Delete
	List
)

func (op Op) String() string { return [...]string{"read", "create", "replace", "delete", "list"}[op] }

func (op Op) writes() bool { return op != Read && op != List }

// bodyLimit is far more than the largest reply, which is a page of a listing.
const bodyLimit = 32 << 20

// A Service sends one store's requests, with credentials of type C.
type Service[C any] struct {
	// Name is the vendor's name for the service.
	Name        string
	Transport   *connection.Transport
	Credentials *credential.Cache[C]
	// Explain classifies a refusal whose cause the provider knows, and returns
	// nil for any other.
	Explain func(Op, *reply.Reply) error
}

// A Send makes one SDK call, through [Client] and under ctx.
type Send[C any] func(ctx context.Context, credentials C) error

// Do sends one request. The error is nil only after a 2xx; the reply is never
// nil.
func (s *Service[C]) Do(ctx context.Context, op Op, send Send[C]) (*reply.Reply, error) {
	return s.do(ctx, op, bodyLimit, send)
}

// Download is [Service.Do] for a read, which it abandons after limit bytes.
// The caller takes the object from the reply, not from the SDK.
func (s *Service[C]) Download(ctx context.Context, limit int64, send Send[C]) (*reply.Reply, error) {
	return s.do(ctx, Read, limit, send)
}

func (s *Service[C]) do(ctx context.Context, op Op, limit int64, send Send[C]) (*reply.Reply, error) {
	host := s.Transport.Endpoint.Host
	if err := ctx.Err(); err != nil {
		return &reply.Reply{}, reply.Unsent(host, err)
	}
	s.Transport.DialAhead()
	credentials, err := s.Credentials.Get(ctx)
	if err != nil {
		return &reply.Reply{}, err
	}

	ex := &exchange{limit: limit}
	sendCtx, cancel := context.WithCancel(context.WithValue(ctx, exchangeKey{}, ex))
	sdkErr := send(sendCtx, credentials)
	cancel()
	ex.close()

	switch {
	case ex.reply == nil && ex.sent.Load():
		return &reply.Reply{}, reply.Failf(lockfile.Unknown, reply.NetworkHint, "no answer from %s: %w", host, reply.Cause(cmp.Or(ctx.Err(), ex.err)))
	case ex.reply == nil && (ex.err != nil || ctx.Err() != nil):
		return &reply.Reply{}, reply.Unsent(host, cmp.Or(ctx.Err(), ex.err))
	case ex.reply == nil && lockfile.FaultOf(sdkErr) == lockfile.Unusable:
		return &reply.Reply{}, sdkErr // the provider has refused to send it, and says why
	case ex.reply == nil:
		return &reply.Reply{}, reply.Failf(lockfile.Unusable, "check the names of the bucket and the lock",
			"cannot make a %s request: %w", op, reply.Cause(cmp.Or(sdkErr, errUnasked)))
	case ex.reply.Status/100 != 2:
		err := s.refusal(op, ex.reply)
		if lockfile.FaultOf(err) == lockfile.Denied {
			s.Credentials.Forget()
		}
		return ex.reply, err
	case sdkErr == nil || op == Read: // a read is taken from the reply, whatever the SDK made of it
		return ex.reply, nil
	case ctx.Err() != nil:
		return ex.reply, reply.Failf(lockfile.Unknown, reply.NetworkHint, "no answer from %s: %w", host, reply.Cause(ctx.Err()))
	}
	return ex.reply, s.Malformed(op, ex.reply)
}

// Get reads an object whose version is in the named header. The request that
// send returns asks for the first length bytes, or for all if length is 0.
func (s *Service[C]) Get(ctx context.Context, versionHeader string, send func(length int64) Send[C]) (lockfile.Object, error) {
	r, err := s.Download(ctx, lockfile.MaxRecordSize, send(lockfile.MaxRecordSize))
	if r.Status == http.StatusRequestedRangeNotSatisfiable {
		// The object is empty, and the refusal does not give its version.
		r, err = s.Download(ctx, lockfile.MaxRecordSize, send(0))
	}
	object := lockfile.Object{Receipt: lockfile.Receipt{Date: r.Date()}}
	if err != nil {
		return object, err
	}
	size, ok := r.Size()
	opaque := size > lockfile.MaxRecordSize
	version := r.Header.Get(versionHeader)
	cutShort := !opaque && size != int64(len(r.Body))
	if !ok || version == "" || cutShort {
		return object, s.Malformed(Read, r)
	}
	object.Version, object.Size, object.Modified, object.Opaque = lockfile.Version(version), size, r.Modified(), opaque
	if !opaque {
		object.Body = r.Body
	}
	return object, nil
}

// Put sends a write of size bytes to a store whose versions are ETags.
func (s *Service[C]) Put(ctx context.Context, op Op, size int, send Send[C]) (lockfile.Receipt, error) {
	r, err := s.Do(ctx, op, send)
	if err != nil {
		return lockfile.Receipt{}, err
	}
	etag := r.Header.Get("ETag")
	if etag == "" || len(r.Body) > 0 {
		return lockfile.Receipt{}, s.Malformed(op, r)
	}
	return lockfile.Receipt{Version: lockfile.Version(etag), Date: r.Date(), Size: int64(size)}, nil
}
