package lockfile_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/lockfile/schedule"
)

// An item is what a caller asks of one lock.
type item struct {
	lock string
	lockfile.RunOptions
}

func (i item) named() bool { return i.Slots > 0 || i.Pool != nil }

func (i item) exclusive() bool { return !i.named() && !i.Shared }

func (i item) tracked() bool { return i.Schedule != nil || i.Once != "" }

// pool returns the named slots that would do.
func (i item) pool() []string {
	names := slices.Clone(i.Pool)
	for n := range i.Slots {
		names = append(names, fmt.Sprint(n+1))
	}
	return names
}

// An order is all that one caller asks for. Its first item has the lease and the wait.
type order []item

func (o order) with(options lockfile.Options) order {
	o = slices.Clone(o)
	o[0].TTL, o[0].Wait = options.TTL, options.Wait
	return o
}

func (o order) String() string {
	var parts []string
	for _, i := range o {
		switch {
		case i.named():
			parts = append(parts, fmt.Sprint(i.lock, i.pool()))
		case i.Shared:
			parts = append(parts, i.lock+" shared")
		case i.Sequence != nil:
			parts = append(parts, fmt.Sprint(i.lock, " #", *i.Sequence))
		default:
			parts = append(parts, i.lock)
		}
	}
	return strings.Join(parts, " + ")
}

// everything is an order for the whole of every lock.
func (w *world) everything() (o order) {
	for _, lock := range w.locks {
		o = append(o, item{lock: lock})
	}
	return o
}

// pickShares picks some locks, in any order, and how much of each to take.
func (w *world) pickShares(r *rand.Rand) order {
	o := w.everything()
	r.Shuffle(len(o), func(i, j int) { o[i], o[j] = o[j], o[i] })
	o = o[:1+r.IntN(len(o))]
	for i := range o {
		switch n := r.IntN(10); {
		case n < 3 && w.slots:
			o[i].Slots = 1 + r.IntN(3)
		case n < 5 && w.slots:
			o[i].Pool = pick(r, []string{"2"}, []string{"x"}, []string{"x", "1"}, []string{"y", "x"})
		case n >= 5 && n < 8 && w.shared:
			o[i].Shared = true
		}
	}
	return o
}

// pickOrder picks any order that Acquire accepts.
func (w *world) pickOrder(r *rand.Rand) order {
	o := w.pickShares(r)
	for i := range o {
		o[i].Keep = w.keep && r.IntN(4) == 0
		if w.sequences && o[i].exclusive() && r.IntN(3) > 0 {
			o[i].Sequence = new(uint64(time.Since(w.began)/w.ttl/2) + r.Uint64N(4))
			o[i].Rollback = r.IntN(20) == 0
		}
	}
	wait := pick(r, 0, 0, min(w.ttl, 10*time.Second), 15*time.Second)
	// Only a caller who never gives up can show a deadlock.
	if w.undisturbed && r.IntN(2) == 0 || w.ttl < time.Minute && r.IntN(200/(len(o)*len(o))) == 0 {
		wait = lockfile.Forever
	}
	return o.with(lockfile.Options{TTL: w.ttl, Wait: wait})
}

// pickRun picks any order that Run accepts.
func (w *world) pickRun(r *rand.Rand) order {
	o := w.pickOrder(r)
	for i := range o {
		o[i].MinHold = pick(r, 0, 0, 0, 0, 0, 0, 0, w.ttl)
		if o[i].Rollback && r.IntN(2) == 0 {
			o[i].Again, o[i].Rollback = true, false
		}
		if w.period > 0 && o[i].exclusive() && (o[i].Sequence == nil || r.IntN(3) == 0) && r.IntN(5) > 0 {
			w.pickTask(r, &o[i].RunOptions)
			o[i].Rollback = o[i].Sequence != nil && r.IntN(2) == 0
		}
	}
	return o
}

// pickTask makes options those of a run for a period or a key.
func (w *world) pickTask(r *rand.Rand, options *lockfile.RunOptions) {
	if r.IntN(3) == 0 {
		// There are fewer keys than a lock remembers.
		options.Once = fmt.Sprint("v", int(time.Since(w.began)/w.period)%24)
	} else {
		options.Schedule = everyOf(w.period)
		if w.twoSchedules && r.IntN(3) == 0 {
			options.Schedule = everyOf(3 * w.period)
		}
		options.RetryFailed = r.IntN(3) == 0
	}
	options.Again = r.IntN(10) == 0
}

func everyOf(d time.Duration) lockfile.Schedule {
	s, err := schedule.Every(d)
	if err != nil {
		panic(err)
	}
	return s
}

// act performs one operation, in a new process.
func (h *host) act(r *rand.Rand) {
	p := h.spawn()
	var err error
	switch n := r.IntN(40); {
	case n < 10 && h.steps:
		err = p.pipeline(r, h.pickOrder(r))
	case n >= 10 && n < 16 && h.operators:
		err = p.operate(r)
	case n == 16:
		err = p.look(pick(r, h.locks...))
	default:
		err = p.run(r, h.pickRun(r))
	}
	// Sitting out a closing record with requests would only slow the test down.
	if busy, ok := errors.AsType[*lockfile.BusyError](err); ok && busy.Status.State == lockfile.Closing {
		time.Sleep(max(0, busy.Status.ExpiresIn-between(r, 0, 2*h.ttl)) / pick[time.Duration](r, 1, 1, 1, 2))
	}
}

// patience returns a context that may be cancelled early, as by TERM, and that
// objects to a wait without end.
func (p *process) patience(r *rand.Rand, o order) (context.Context, func()) {
	ctx, interrupt := context.WithCancel(p.ctx)
	interruptIn := lockfile.Forever
	if p.unlucky(r) || p.undisturbed && p.faulty() && r.IntN(10) == 0 {
		interruptIn = between(r, 1, pick(r, 100*time.Millisecond, 100*time.Millisecond, 10*time.Second))
	}
	timer := time.AfterFunc(min(interruptIn, 24*time.Hour), func() {
		if interruptIn == lockfile.Forever {
			p.fail("host %d is still waiting for %s after a day", p.number, o)
		}
		interrupt()
	})
	return ctx, func() { timer.Stop(); interrupt() }
}

// run runs a job of any length. It returns nil if the job ran and succeeded.
func (p *process) run(r *rand.Rand, o order) error {
	length := between(r, time.Millisecond, pick(r, p.ttl/20, p.ttl/20, p.ttl/2, 2*p.ttl, 6*p.ttl))
	var result error
	if slices.ContainsFunc(o, func(i item) bool { return i.tracked() || i.Sequence != nil }) {
		result = pick(r, nil, nil, errJob, errJob, lockfile.ErrNotStarted)
	}
	ctx, stop := p.patience(r, o)
	defer stop()
	return p.runFor(ctx, o, length, result)
}

// runFor runs a job that ends with result, if it lasts for its length.
func (p *process) runFor(ctx context.Context, o order, length time.Duration, result error) error {
	err := p.runAll(ctx, o, func(_ context.Context, lease *lockfile.Lease) error {
		if errors.Is(result, lockfile.ErrNotStarted) {
			return result
		}
		return p.work(lease, length, result)
	})
	if end, ok := err.(*jobEnd); ok { //nolint:errorlint // One that is joined with a loss stays an error.
		return end.err
	}
	return err
}

// runAll makes one call before the judges.
func (p *process) runAll(ctx context.Context, o order, work job) (err error) {
	c := p.enter(ctx, o)
	defer func() { p.leave(c, err) }()
	offer := func(ctx context.Context, lease *lockfile.Lease) error {
		p.mu.Lock()
		c.offered = true
		p.mu.Unlock()
		return work(ctx, lease)
	}
	if len(o) == 1 {
		return p.lock(o[0].lock).Run(ctx, o[0].RunOptions, offer)
	}
	return lockfile.RunAll(ctx, p.requests(o), offer)
}

func (p *process) requests(o order) (requests []lockfile.Request) {
	for _, i := range o {
		requests = append(requests, lockfile.Request{Lock: p.lock(i.lock), Options: i.RunOptions})
	}
	return requests
}

func (p *process) acquireAll(ctx context.Context, o order) ([]lockfile.Status, error) {
	if len(o) > 1 {
		return lockfile.AcquireAll(ctx, p.requests(o)...)
	}
	status, err := p.lock(o[0].lock).Acquire(ctx, o[0].Options)
	return []lockfile.Status{status}, err
}

// pipeline acquires its locks, and then uses their ID from several processes at
// once, also when the lease has run out.
func (p *process) pipeline(r *rand.Rand, o order) error {
	o[0].TTL = pick(r, p.ttl, p.ttl, p.ttl, 3*p.ttl, 3*p.ttl, 3*p.ttl, 3*p.ttl, lockfile.Forever)
	ctx, stop := p.patience(r, o)
	c := p.enter(ctx, o)
	statuses, err := p.acquireAll(ctx, o)
	stop()
	if err != nil {
		p.leave(c, err)
		return err
	}
	g := p.judgeGrant(c, statuses)

	var steps sync.WaitGroup
	late := pick(r, 0, 0, min(o[0].TTL, 3*p.ttl)) // the lease runs out before the first step
	for i := range 2 + r.Uint64N(4) {
		r := rand.New(rand.NewPCG(r.Uint64(), i))
		steps.Go(func() {
			time.Sleep(late + between(r, 1, 3*p.ttl))
			p.spawn().step(r, g)
		})
	}
	steps.Wait()
	return nil
}

// step uses a grant in one way. It is judged by what it does, not by its errors.
func (p *process) step(r *rand.Rand, g *grant) {
	switch r.IntN(5) {
	case 0, 1:
		ttl := pick(r, 3*time.Second, p.ttl, 3*p.ttl)
		for _, s := range g.seats {
			began := time.Now()
			if _, err := p.lock(s.lock).Extend(p.ctx, g.id, ttl); err == nil {
				p.judgeExtension(g, s, began, ttl)
			}
		}
	case 2, 3:
		var o order
		for _, s := range g.seats {
			o = append(o, item{lock: s.lock})
		}
		o[0].ID, o[0].TTL, p.under = g.id, p.ttl, g
		_ = p.run(r, o)
	default:
		p.mu.Lock()
		p.endPromises(g.id)
		p.mu.Unlock()
		for _, s := range g.seats {
			_ = p.lock(s.lock).Release(p.ctx, g.id)
		}
	}
}
