package lockfile_test

import (
	"context"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/scratch"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A host has clocks that are offset, and drift.
type host struct {
	*world
	number     uint64
	rate       float64
	wallOffset time.Duration
}

func (w *world) newHost(number uint64) *host {
	return &host{world: w, number: number, rate: 1, wallOffset: w.storeOffset}
}

// A process is one invocation on a host. It can be paused, cut off and killed.
type process struct {
	*host
	ctx  context.Context
	kill context.CancelFunc
	// waives marks an operation that gives up exclusion, and destroying one that
	// may delete a kept lock.
	waives, destroying bool
	pausing            *pause
	// under is set if the process runs a step.
	under *grant

	// The world's mutex guards these.
	pausedUntil, cutOffUntil time.Time
	call                     *call
	sent                     int
}

func (h *host) spawn() *process {
	p := &process{host: h}
	p.ctx, p.kill = context.WithCancel(context.Background())
	return p
}

func (p *process) lock(name string) *lockfile.Lock {
	jitter := func() float64 { return p.dice(p.salt(name) | 3).Float64() }
	lock, err := lockfile.New(p.store(), name, lockfile.WithSimulatedHost(p.now, p.wall, jitter), lockfile.WithParallelRequests(max(1, p.parallel)))
	if err != nil {
		panic(err)
	}
	return lock
}

// salt gives different luck to what a host does to different objects in one instant.
func (h *host) salt(key string) uint64 {
	if scratch.IsKey(key) {
		key = "" // its name does not come from the seed
	}
	return uint64(crc32.ChecksumIEEE([]byte(key)))<<32 | h.number<<8
}

// resume returns once the process is not paused. Its goroutines wake one by one.
func (p *process) resume() {
	for {
		p.mu.Lock()
		left := time.Until(p.pausedUntil)
		p.mu.Unlock()
		if left <= 0 {
			return
		}
		time.Sleep(left + between(p.dice(4), 1, time.Millisecond))
	}
}

func (p *process) now() time.Duration {
	p.resume()
	return time.Duration(float64(time.Since(p.began))*p.rate) + time.Duration(p.number)*time.Hour
}

// wall is kept by NTP at a fixed offset.
func (p *process) wall() time.Time { return time.Now().Add(p.wallOffset) }

func between(r *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(r.Int64N(int64(high-low)+1))
}

// delay is how long something goes wrong for: mostly about a lease, and
// sometimes about the life of a signature.
func (w *world) delay(r *rand.Rand) time.Duration {
	switch n := r.IntN(100); {
	case n < w.longDelays:
		return signatureLife + between(r, -pick(r, time.Minute, 8*time.Minute), pick(r, 0, 4*w.ttl))
	case n < 50:
		return between(r, time.Millisecond, w.ttl)
	default:
		return between(r, w.ttl/2, 3*w.ttl)
	}
}

// mishap may pause, cut off or kill the process at this point.
func (p *process) mishap(r *rand.Rand) {
	if p.unlucky(r) {
		p.mu.Lock()
		switch n := r.IntN(10); {
		case n < 2:
			p.kill()
		case n < 7 && p.pauses:
			p.pausedUntil = time.Now().Add(p.delay(r))
		default:
			p.cutOffUntil = time.Now().Add(p.delay(r))
		}
		p.mu.Unlock()
	}
	p.resume()
}

type request[T any] struct {
	key    string
	writes bool
	// leaving, if set, is called as the request leaves the process.
	leaving    func()
	apply      func() (T, error)
	repeatable bool
	// hazardous requests are held up more often than others.
	hazardous bool
}

// A passage is what the network does to one request.
type passage struct {
	out, back, again time.Duration
	lost, unanswered bool
	// failure replaces the answer, or the request itself if that is lost.
	failure error
}

// latency is the longest that a request or its answer takes when nothing goes wrong.
const latency = 40 * time.Millisecond

func (w passage) isSmooth() bool {
	return max(w.out, w.back) <= latency && w.again == 0 && !w.lost && !w.unanswered && w.failure == nil
}

func (p *process) passage(r *rand.Rand) passage {
	least, most := time.Millisecond, latency/2
	if p.writeGap > 0 {
		least, most = 15*time.Millisecond, latency
	}
	way := passage{out: between(r, least, most), back: between(r, least, most)}
	for i := 0; i < 2 && p.unlucky(r) || i == 1 && r.IntN(4) == 0; i++ {
		switch r.IntN(9) {
		case 0:
			way.lost, way.unanswered = true, true
		case 1:
			way.lost, way.failure = true, fault([]lockfile.Fault{lockfile.Throttled, lockfile.Unreachable, lockfile.Unknown}[r.IntN(3)])
		case 2:
			way.unanswered = true
		case 3:
			way.failure = fault(lockfile.Unknown)
		case 4:
			way.out = p.delay(r)
		case 5:
			way.out, way.failure = p.delay(r), fault(lockfile.Unknown) // a proxy gives up, and the request goes on
		case 6:
			way.back = p.delay(r)
		case 7:
			way.again = p.delay(r)
		case 8:
			way.again = between(r, 1, way.back) // the answer to the copy comes first
		}
	}
	if way.failure != nil && lockfile.FaultOf(way.failure) != lockfile.Unknown {
		way.lost = true
	}
	return way
}

// send carries a request to the store and its answer back, or fails to.
func send[T any](ctx context.Context, p *process, req request[T]) (T, error) {
	var none T
	r := p.dice(p.salt(req.key) | 5)
	// This puts the requests that a process makes in one instant into an order.
	time.Sleep(between(r, 1, 100*time.Microsecond))
	p.mishap(r)
	if p.ctx.Err() != nil {
		return none, fault(lockfile.Unusable)
	}
	if req.leaving != nil {
		req.leaving()
	}
	way := p.passage(r)
	if req.hazardous && p.faulty() && r.IntN(100) < p.longDelays {
		way.out = p.delay(r)
	}
	p.mu.Lock()
	p.sent++
	p.tally.requests++
	if time.Now().Before(p.cutOffUntil) && p.faulty() {
		way = passage{lost: true, unanswered: true}
	}
	p.mu.Unlock()

	var got answer[T]
	if way.isSmooth() {
		time.Sleep(way.out)
		got = req.arrive(p)
		time.Sleep(way.back)
	} else {
		answers := req.travel(p, r, way)
		if ctx.Err() == nil {
			select {
			case got = <-answers:
			case <-ctx.Done():
			}
		}
	}
	if ctx.Err() != nil {
		got = answer[T]{err: fault(lockfile.Unknown)}
	}
	p.mishap(r)
	return got.value, got.err
}

type answer[T any] struct {
	value T
	err   error
}

func (req request[T]) arrive(p *process) answer[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if req.writes && !p.admitWrite(req.key) {
		return answer[T]{err: fault(lockfile.Throttled)}
	}
	value, err := req.apply()
	return answer[T]{value, err}
}

// travel lets a request go its way, which may outlast its sender.
func (req request[T]) travel(p *process, r *rand.Rand, way passage) <-chan answer[T] {
	answers := make(chan answer[T], 3)
	deliver := func(out, back time.Duration) {
		p.inFlight.Go(func() {
			time.Sleep(out)
			if got := req.arrive(p); !way.unanswered && way.failure == nil {
				time.Sleep(back)
				answers <- got
			}
		})
	}
	if !way.lost {
		deliver(way.out, way.back)
		if req.repeatable && way.again > 0 {
			deliver(way.out+way.again, 1)
		}
	}
	if way.failure != nil {
		time.AfterFunc(between(r, time.Millisecond, 50*time.Millisecond), func() { answers <- answer[T]{err: way.failure} })
	}
	return answers
}
