package app

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
)

func TestWithDeadline(t *testing.T) {
	taking := func(d time.Duration) func(context.Context, string, func() error) error {
		return func(ctx context.Context, _ string, apply func() error) error {
			select {
			case <-time.After(d):
				return apply()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	failing := func(context.Context, string, func() error) error { return errors.New("503") }
	for name, c := range map[string]struct {
		fault       func(context.Context, string, func() error) error
		limit, took time.Duration
		want        string
	}{
		"silent":             {taking(time.Hour), 0, 8 * time.Second, "timed out after 8s, waiting for mem://test"},
		"failing":            {failing, 3 * time.Second, 3 * time.Second, "timed out after 3s, waiting for mem://test: 503"},
		"large":              {taking(5 * time.Second), 0, 25 * time.Second, "<nil>"},
		"large, and limited": {taking(5 * time.Second), 12 * time.Second, 12 * time.Second, "timed out after 12s, waiting for mem://test"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				memory := &storetest.Memory{Fault: c.fault}
				for i := range 100 {
					memory.Put(fmt.Sprint(i), []byte("x"))
				}
				began := time.Now()
				ctx, store, stop := WithDeadline(t.Context(), memory, c.limit)
				defer stop()
				_, err := lockfile.List(ctx, store, "")
				if took := time.Since(began); fmt.Sprint(err) != c.want || took != c.took {
					t.Errorf("%v after %s", err, took)
				}
			})
		})
	}
}
