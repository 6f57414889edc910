package supervise

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// A SignalError says that a signal arrived before the job started.
type SignalError struct{ Signal syscall.Signal }

func (e *SignalError) Error() string { return "stopped by a signal: " + e.Signal.String() }

// Interruptible returns a context that an ending signal cancels, with a
// *SignalError as its cause. It is for the commands that supervise no job.
func Interruptible(parent context.Context) (ctx context.Context, stop func()) {
	r := newRouter(parent)
	return r.ctx, r.close
}

// signalBacklog is the room in each channel of signals.
const signalBacklog = 32

type phase int

const (
	beforeJob phase = iota
	duringJob
	afterJob
)

// A router gives each signal to whoever it concerns at the time.
type router struct {
	ctx         context.Context
	cancel      context.CancelCauseFunc
	caught      chan os.Signal
	forJob      chan syscall.Signal
	interrupted chan struct{}
	interrupt   func()
	closed      chan struct{}
	// flush makes the router deal with every signal that has been caught, and then close the channel.
	flush chan chan struct{}

	mu    sync.Mutex
	phase phase
}

func newRouter(parent context.Context) *router {
	r := &router{
		caught:      make(chan os.Signal, signalBacklog),
		forJob:      make(chan syscall.Signal, signalBacklog),
		interrupted: make(chan struct{}),
		closed:      make(chan struct{}),
		flush:       make(chan chan struct{}),
	}
	r.interrupt = sync.OnceFunc(func() { close(r.interrupted) })
	r.ctx, r.cancel = context.WithCancelCause(parent)

	guard.SurviveBrokenPipe()
	r.catch(guard.EndingSignals)
	go func() {
		for {
			select {
			case sig := <-r.caught:
				r.route(sig.(syscall.Signal))
			case flushed := <-r.flush:
				for len(r.caught) > 0 {
					r.route((<-r.caught).(syscall.Signal))
				}
				close(flushed)
			case <-r.closed:
				return
			}
		}
	}()
	return r
}

func (r *router) catch(signals []syscall.Signal) { guard.Catch(r.caught, signals) }

func (r *router) route(sig syscall.Signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.phase == duringJob:
		offer(r.forJob, sig)
	case !slices.Contains(guard.EndingSignals, sig):
	case r.phase == beforeJob:
		r.cancel(&SignalError{Signal: sig})
		r.phase = afterJob
	default:
		r.interrupt()
	}
}

// beginJob sends signals to the job from now on, unless one has already
// cancelled it.
func (r *router) beginJob() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	r.phase = duringJob
	return nil
}

// endJob returns the signals that were for the job, and have not been taken.
func (r *router) endJob() (late []syscall.Signal) {
	// Stop returns only when the runtime has delivered all that it has received.
	barrier := make(chan os.Signal, 1)
	signal.Notify(barrier, syscall.SIGPIPE)
	signal.Stop(barrier)
	flushed := make(chan struct{})
	r.flush <- flushed
	<-flushed

	r.mu.Lock()
	defer r.mu.Unlock()
	r.phase = afterJob
	for len(r.forJob) > 0 {
		late = append(late, <-r.forJob)
	}
	return late
}

func (r *router) close() {
	r.cancel(nil)
	close(r.closed)
}

func offer(c chan<- syscall.Signal, sig syscall.Signal) {
	select {
	case c <- sig:
	default:
	}
}
