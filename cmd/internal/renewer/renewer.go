package renewer

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/tempdir"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
	"github.com/cloudlock-cli/cloudlock/internal/work"
)

// A renewer keeps one holder's locks. Its main goroutine makes every decision, and may be
// busy stopping the work while each lease's own goroutine goes on renewing.
type renewer struct {
	order
	control control
	// leases are in the order of the targets, and held is those of them not given up yet.
	leases, held []*lease
	// guarding is nil if there is no work.
	guarding *guarding

	requests chan *client
	ended    chan *lease
	// client is the command that is being served, to which warnings go.
	client atomic.Pointer[client]
	// survivors is set once the release has to wait for processes that cannot be killed.
	survivors     []string
	haveSurvivors chan struct{}
}

// Run is the main function of the process that [Start] starts.
func Run(ctx context.Context, a *app.App, in io.Reader, out io.Writer) error {
	r := &renewer{requests: make(chan *client), haveSurvivors: make(chan struct{})}
	a.Log = slog.New(relay{r})
	orders, reports := json.NewDecoder(in), json.NewEncoder(out)
	// The program's file may have been replaced by another version while acquire waited.
	orders.DisallowUnknownFields()
	signalled, stopListening := supervise.Interruptible(ctx)
	defer stopListening()

	err := orders.Decode(&r.order)
	if err == nil {
		err = r.prepare(ctx, a)
	}
	if err != nil {
		_ = reports.Encode(failureOf(err)) // An acquire that has gone needs no answer.
		return err
	}
	var handedOver bool
	if reports.Encode(nil) != nil || orders.Decode(&handedOver) != nil {
		r.giveUp(ctx, r.held, (*lease).withdraw)
		r.control.remove()
		return nil
	}
	r.guarding.arm()
	_ = reports.Encode(nil)
	r.serve(ctx, signalled)
	return nil
}

// prepare returns once each lease has been renewed, and the guard and the socket are ready.
func (r *renewer) prepare(ctx context.Context, a *app.App) error {
	locks, err := a.OpenLocks(ctx, r.Targets...)
	if err != nil {
		return err
	}
	r.control, r.ended = control(tempdir.Path(controlName(r.ID))), make(chan *lease, len(locks))
	h := hold{r.control, description{Work: r.Work, Grace: r.Grace}}
	h.Renewer, _ = work.FindProcess(os.Getpid()) // Without it, a release cannot end a renewer that has stalled.
	for i, lock := range locks {
		r.leases = append(r.leases, &lease{renewer: r, index: i, lock: lock})
		h.Locks = append(h.Locks, describedLock{lock.URL(), r.Targets[i].Namespace, r.Targets[i].Name})
	}
	r.held = slices.Clone(r.leases)
	if r.Work != nil {
		r.Work.LossFile = r.control.workLossFile()
		if r.guarding, err = newGuarding(r.Options, len(locks)); err != nil {
			return err
		}
		h.Guard = r.guarding.guard.Process
	}
	socket, err := h.listen()
	if err != nil {
		return config.Usage("cannot make its socket: "+err.Error(), "set "+tempdir.Variable()+" to a writable directory whose path has at most 70 bytes")
	}
	go accept(socket, r.admit)

	started := make(chan error, len(locks))
	for _, l := range r.leases {
		l.keepAlive(ctx, started)
	}
	for range r.leases {
		if err := <-started; err != nil {
			return err
		}
	}
	return nil
}

// admit hands a request to the main goroutine, unless that is waiting for survivors.
func (r *renewer) admit(c *client) {
	select {
	case r.requests <- c:
	case <-r.haveSurvivors:
		r.tellOfSurvivors(c)
	}
}

func (r *renewer) tellOfSurvivors(c *client) {
	_ = c.send(reply{Answer: &answer{Survivors: r.survivors}})
	c.hangUp()
}

// serve returns when nothing is left to renew.
func (r *renewer) serve(ctx, signalled context.Context) {
	var timeIsUp <-chan time.Time
	if r.Timeout > 0 {
		timeIsUp = time.After(r.Timeout)
	}
	signal := signalled.Done()
	if r.Work != nil && r.Work.HasRoot() {
		// A TERM for a whole service reaches us while its script is still cleaning up, so
		// only the script's end counts.
		signal = nil
	}
	var runnerEnded <-chan struct{}
	if r.Work != nil && r.Work.OwnRunner != (work.Process{}) {
		// No post step can follow, so nothing else would end the hold before its timeout.
		ended, stop := r.Work.OwnRunner.Watch(ctx, nil)
		defer stop()
		runnerEnded = ended.Done()
	}
	for len(r.held) > 0 {
		select {
		case <-runnerEnded:
			r.abandon(ctx, "the job's runner has ended")
		case c := <-r.requests:
			r.answer(ctx, c)
		case l := <-r.ended:
			r.lose(ctx, l)
		case <-timeIsUp:
			r.abandon(ctx, "acquire's --timeout was reached")
		case <-signal:
			r.abandon(ctx, "the process that renews the lease was told to end: "+context.Cause(signalled).Error())
		case <-r.guarding.due():
			if danger := r.guarding.check(); danger != "" {
				r.abandon(ctx, danger)
			} else if r.guarding.workIsOver() {
				r.finish(ctx, (*lease).release)
			}
		}
	}
}

// lose deals with a lock that has been released elsewhere, revoked or taken.
func (r *renewer) lose(ctx context.Context, l *lease) {
	if !slices.Contains(r.held, l) {
		return
	}
	l.recordLoss(l.err)
	if r.Work != nil {
		r.abandon(ctx, l.reasonFor(l.err))
		return
	}
	r.held = slices.DeleteFunc(r.held, func(other *lease) bool { return other == l })
}

// abandon ends a hold whose work has not ended. If that work cannot be stopped from here, it
// may still be going on, so the leases are left to run out.
func (r *renewer) abandon(ctx context.Context, reason string) {
	if r.Work != nil {
		r.outlast(ctx, r.guarding.stopAll(reason))
		r.finish(ctx, (*lease).release)
		return
	}
	for _, l := range r.held {
		l.stopRenewing()
		l.recordLapse(reason)
	}
	r.held = nil
}

// outlast goes on renewing, even a lease that was revoked, for as long as some of the work survives.
func (r *renewer) outlast(ctx context.Context, stop *work.Stop) {
	if len(stop.Survivors) == 0 {
		return
	}
	// The guard could do nothing about the survivors, and would stop a script that has let go.
	r.guarding.dismiss()
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer cancel()
	for _, l := range r.held {
		renewing.Go(func() { l.outlast(ctx, stop.Survivors) })
	}
	_ = os.WriteFile(r.control.endingFile(), nil, 0o600) // If the directory has gone, so has the description.
	r.survivors = stop.Survivors
	close(r.haveSurvivors)
	if c := r.client.Swap(nil); c != nil {
		r.tellOfSurvivors(c)
	}
	stop.Outlast()
}

// answer serves one request. The client of the last is left connected, so that it returns
// only when this process has ended.
func (r *renewer) answer(ctx context.Context, c *client) {
	r.client.Store(c)
	defer r.client.Store(nil)
	named := slices.DeleteFunc(slices.Clone(r.held), func(l *lease) bool { return !slices.Contains(c.Locks, l.index) })
	release := func(l *lease, ctx context.Context) error { return l.releaseWith(ctx, c.ExitCode) }

	var got answer
	switch {
	case len(c.Locks) == 0 && r.guarding.workIsOver():
		r.finish(ctx, (*lease).release)
	case len(named) < len(r.held):
		// The work goes on under the other locks.
		got.Released = r.giveUp(ctx, named, release)
		got.Lapse = r.control.lapse()
	default:
		if r.Work != nil {
			r.stopLeftovers(ctx, c)
		}
		got = r.finish(ctx, release)
	}
	_ = c.send(reply{Answer: &got}) // A client that has gone needs no answer.
	if len(r.held) > 0 {
		c.hangUp()
	}
}

func (r *renewer) stopLeftovers(ctx context.Context, c *client) {
	stop := r.Work.StopLeftovers(c.Caller, r.Grace)
	if len(stop.Stopped) > 0 {
		_ = c.send(reply{Warning: LeftoverWarning(stop)})
	}
	r.outlast(ctx, stop)
}

// finish gives up all the locks once the work is over. The control directory stays if a
// later release has something to learn from it.
func (r *renewer) finish(ctx context.Context, how func(*lease, context.Context) error) answer {
	r.guarding.dismiss()
	got := answer{Released: r.giveUp(ctx, r.held, how), Lapse: r.control.lapse(), Last: true}
	if !r.control.knowsOfLoss() {
		r.control.remove()
	}
	return got
}

// giveUp stops renewing some of the leases and frees them. It returns those that it freed.
func (r *renewer) giveUp(ctx context.Context, leases []*lease, how func(*lease, context.Context) error) (freed []int) {
	errs := make([]error, len(leases))
	var freeing sync.WaitGroup
	for i, l := range leases {
		freeing.Go(func() {
			l.stopRenewing()
			r.guarding.forget(l.index)
			errs[i] = how(l, ctx)
		})
	}
	freeing.Wait()
	for i, l := range leases {
		switch err := errs[i]; {
		case err == nil:
			freed = append(freed, l.index)
		case exit.Code(err) == exit.Lost:
			l.recordLoss(err)
		default:
			r.warn("the process that renewed the lease could not release it: " + err.Error())
		}
	}
	r.held = slices.DeleteFunc(slices.Clone(r.held), func(l *lease) bool { return slices.Contains(leases, l) })
	return freed
}

func (r *renewer) warn(text string) {
	if c := r.client.Load(); c != nil {
		_ = c.send(reply{Warning: text}) // A client that has gone needs no warning.
	}
}

// A relay is the renewer's log, which only a client can read.
type relay struct{ *renewer }

func (relay) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (h relay) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h relay) WithGroup(string) slog.Handler                  { return h }

func (h relay) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	for attr := range record.Attrs {
		if err, ok := attr.Value.Any().(error); ok {
			text += ": " + err.Error()
		}
	}
	h.warn(text)
	return nil
}
