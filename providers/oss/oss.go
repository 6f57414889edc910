// Package oss keeps locks in Alibaba Cloud Object Storage Service.
//
// The only compare-and-swap in OSS is the position of an append, so a lock is an
// append-only log whose last valid entry is the record. A delete takes no
// condition; what bounds it is the 15 minutes for which its signature is good.
package oss

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/aliyun/aliyun-oss-go-sdk/oss"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/providers/internal/reply"
	"github.com/cloudlock-cli/cloudlock/providers/internal/request"
	"github.com/cloudlock-cli/cloudlock/providers/oss/appendlog"
)

type store struct {
	appendlog.Log
	place
	name    string
	client  *http.Client
	service *request.Service[keys]
}

func (s *store) Traits() lockfile.Traits {
	return lockfile.Traits{URL: "oss://" + s.name, Delete: lockfile.DeleteAfterClosing, SizeLimit: 5 << 30}
}

// signed adapts an SDK call to the service. The call must pass its options on.
// It is signed as of at, or now if that is zero.
func (s *store) signed(at time.Time, call func(*oss.Bucket, ...oss.Option) error) request.Send[keys] {
	return func(ctx context.Context, k keys) error {
		// The SDK asks for credentials without a context, so each request gets
		// a client that already has them. A client is only a few structs.
		client, err := oss.New(s.endpoint.String(), k.id, k.secret,
			oss.SecurityToken(k.token), oss.AuthVersion(oss.AuthV4), oss.Region(s.region),
			oss.UseCname(s.style == customDomain), oss.ForcePathStyle(s.style == inPath),
			oss.HTTPClient(s.client), oss.EnableCRC(false))
		if err != nil {
			return err
		}
		bucket, err := client.Bucket(s.name)
		if err != nil {
			return err
		}
		if at.IsZero() {
			at = time.Now()
		}
		// Both headers are set, so that the 15 minutes hold whichever OSS goes by.
		return call(bucket, oss.WithContext(ctx),
			oss.SetHeader("x-oss-date", at.UTC().Format("20060102T150405Z")),
			oss.SetHeader("Date", at.UTC().Format(http.TimeFormat)))
	}
}

// Append implements [appendlog.Bucket].
func (s *store) Append(ctx context.Context, key string, position int64, data []byte) (appendlog.State, error) {
	op := request.Replace
	if position == 0 {
		op = request.Create
	}
	r, err := s.service.Do(ctx, op, s.signed(time.Time{}, func(bucket *oss.Bucket, options ...oss.Option) error {
		if err := oss.CheckObjectName(key); err != nil {
			return err
		}
		// Not AppendObject, which first loads the system's table of MIME types.
		params := map[string]any{"append": nil, "position": strconv.FormatInt(position, 10)}
		options = append(options, oss.ContentType("text/plain"), oss.CacheControl("no-store"))
		resp, err := bucket.Do(http.MethodPost, key, params, options, bytes.NewReader(data), nil)
		if err != nil {
			return err
		}
		return resp.Close()
	}))
	if err != nil {
		return appendlog.State{}, err
	}
	size, sizeErr := strconv.ParseInt(r.Header.Get(oss.HTTPHeaderOssNextAppendPosition), 10, 64)
	crc, crcErr := checksum(r)
	if sizeErr != nil || crcErr != nil {
		return appendlog.State{}, s.service.Malformed(op, r)
	}
	return appendlog.State{Size: size, CRC: crc, Date: r.Date()}, nil
}

func checksum(r *reply.Reply) (uint64, error) {
	return strconv.ParseUint(r.Header.Get(oss.HTTPHeaderOssCRC64), 10, 64)
}

// Tail implements [appendlog.Bucket]. OSS answers a range that does not fit
// with the whole object, which is what a short log needs.
func (s *store) Tail(ctx context.Context, key string, n int64) (appendlog.Tail, error) {
	r, err := s.service.Download(ctx, n, s.signed(time.Time{}, func(bucket *oss.Bucket, options ...oss.Option) (err error) {
		var body io.ReadCloser
		if body, err = bucket.GetObject(key, append(options, oss.NormalizedRange(fmt.Sprint(-n)))...); err != nil {
			return err
		}
		return body.Close()
	}))
	tail := appendlog.Tail{State: appendlog.State{Date: r.Date()}}
	if err != nil {
		return tail, err
	}
	kind := r.Header.Get("X-Oss-Object-Type")
	size, sized := r.Size()
	crc, crcErr := checksum(r) // objects from before 2016 have none
	tail.Appendable = kind == "Appendable"
	if kind == "" || !sized || int64(len(r.Body)) != min(size, n) || tail.Appendable && crcErr != nil {
		return tail, s.service.Malformed(request.Read, r)
	}
	tail.Size, tail.CRC, tail.Data, tail.Modified = size, crc, r.Body, r.Modified()
	return tail, nil
}

func (s *store) Delete(ctx context.Context, key string, _ lockfile.Version, signedAt time.Time) error {
	_, err := s.service.Do(ctx, request.Delete, s.signed(signedAt, func(bucket *oss.Bucket, options ...oss.Option) error {
		return bucket.DeleteObject(key, options...)
	}))
	return err
}

func (s *store) List(ctx context.Context, prefix string) iter.Seq2[lockfile.Entry, error] {
	return request.Pages(ctx, func(ctx context.Context, token string) (request.Page, error) {
		var out oss.ListObjectsResultV2
		_, err := s.service.Do(ctx, request.List, s.signed(time.Time{}, func(bucket *oss.Bucket, options ...oss.Option) (err error) {
			if token != "" {
				options = append(options, oss.ContinuationToken(token))
			}
			out, err = bucket.ListObjectsV2(append(options, oss.Prefix(prefix), oss.MaxKeys(1000))...)
			return err
		}))
		page := request.Page{Next: out.NextContinuationToken}
		for _, object := range out.Objects {
			page.Entries = append(page.Entries, lockfile.Entry{
				Key:    object.Key,
				Opaque: object.Size > lockfile.MaxRecordSize && object.Type != "Appendable",
			})
		}
		return page, err
	})
}
