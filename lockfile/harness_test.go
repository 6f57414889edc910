package lockfile_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/storetest"
)

const key = "job"

// A bench is a memory store, in virtual time, that records what is asked of it.
type bench struct {
	*testing.T
	mem   *storetest.Memory
	store lockfile.Store
	began time.Time

	mu       sync.Mutex
	requests []string
	fault    func(ctx context.Context, method string, apply func() error) error
	logged   bytes.Buffer
	running  sync.WaitGroup
}

func onBench(t *testing.T, test func(*bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{T: t, mem: &storetest.Memory{}, began: time.Now()}
		b.store = b.mem
		b.mem.Fault = func(ctx context.Context, method string, apply func() error) error {
			b.mu.Lock()
			b.requests = append(b.requests, method)
			fault := b.fault
			b.mu.Unlock()
			if fault == nil {
				return apply()
			}
			return fault(ctx, method, apply)
		}
		defer b.running.Wait()
		test(b)
	})
}

func (b *bench) setFault(fault func(ctx context.Context, method string, apply func() error) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fault = fault
}

// failWith fails every request, and hang fails it at its deadline.
func failWith(kind lockfile.Fault) func(context.Context, string, func() error) error {
	return func(context.Context, string, func() error) error { return fault(kind) }
}

func hang(ctx context.Context, _ string, _ func() error) error {
	<-ctx.Done()
	return ctx.Err()
}

// Write takes the log.
func (b *bench) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.logged.Write(p)
}

func (b *bench) wantLogged(text string) {
	b.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !strings.Contains(b.logged.String(), text) {
		b.Errorf("the log lacks %q: %s", text, &b.logged)
	}
}

func (b *bench) wantRequests(want string) {
	b.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if got := strings.Join(b.requests, " "); got != want {
		b.Errorf("requests: %s; want %s", got, want)
	}
	b.requests = nil
}

func (b *bench) forgetRequests() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests = nil
}

func (b *bench) lock() *lockfile.Lock { return b.lockAt(0) }

// lockAt returns the lock as seen from a host whose clock is offset.
func (b *bench) lockAt(offset time.Duration) *lockfile.Lock {
	lock, err := lockfile.New(b.store, key,
		lockfile.WithLogger(slog.New(slog.NewTextHandler(b, nil))),
		lockfile.WithClocks(b.elapsed, func() time.Time { return time.Now().Add(offset) }))
	b.must(err)
	return lock
}

func (b *bench) elapsed() time.Duration { return time.Since(b.began) }

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) status() lockfile.Status {
	b.Helper()
	status, err := b.lock().Status(b.Context())
	b.must(err)
	return status
}

func (b *bench) body() string {
	object, _ := b.mem.Get(b.Context(), key) // empty if there is none
	return string(object.Body)
}

func (b *bench) acquire(ttl time.Duration) string {
	b.Helper()
	status, err := b.lock().Acquire(b.Context(), lockfile.Options{TTL: ttl})
	b.must(err)
	return status.Holder.ID
}

type job = func(context.Context, *lockfile.Lease) error

var errJob = errors.New("the job failed")

func succeed(context.Context, *lockfile.Lease) error { return nil }

func fail(context.Context, *lockfile.Lease) error { return errJob }

// die leaves the lock as a killed process would.
func die(context.Context, *lockfile.Lease) error { return lockfile.ErrStillRunning }

// lasting returns a job that ends with result after d, unless it is stopped.
func lasting(d time.Duration, result error) job {
	return func(ctx context.Context, _ *lockfile.Lease) error {
		select {
		case <-time.After(d):
			return result
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *bench) run(options lockfile.RunOptions, work job) error {
	return b.lock().Run(b.Context(), options, work)
}

// start runs a job in the background, and returns once it holds the lock.
func (b *bench) start(options lockfile.RunOptions, work job) <-chan error {
	done := make(chan error, 1)
	b.running.Go(func() { done <- b.run(options, work) })
	synctest.Wait()
	return done
}

func want[E error](b *bench, err error) E {
	b.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		b.Fatalf("got %v; want a %T", err, typed)
	}
	return typed
}

func waiting(d time.Duration) lockfile.RunOptions {
	return lockfile.RunOptions{Options: lockfile.Options{Wait: d}}
}

var (
	plain = lockfile.RunOptions{}
	kept  = lockfile.RunOptions{Options: lockfile.Options{Keep: true}}
)

// withTraits changes what a store says of itself.
type withTraits struct {
	lockfile.Store
	traits lockfile.Traits
}

func (s withTraits) Traits() lockfile.Traits { return s.traits }
