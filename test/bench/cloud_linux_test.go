package bench

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// The benchmarks in this file have what users of Cloud Storage have: one write a second
// to a name, and 30 to 80 ms for a request. A peer is as far away, but has no such limit.

// faraway returns the address at which a server is reached across such a network.
func faraway(b *testing.B, addr string) string {
	return newUnevenLink(b, addr, 30*time.Millisecond, 80*time.Millisecond).addr
}

// A cloud is a bucket of that kind.
type cloud struct {
	*testenv.Proxy
	b   *testing.B
	dir string
	// env reaches it across the network, and nearEnv and lock directly and with no limit.
	env, nearEnv []string
	lock         *lockfile.Lock
}

func newCloud(b *testing.B) cloud {
	bucket := testenv.NewBucket(b, testenv.GCS)
	proxy := bucket.Proxy(b)
	proxy.SetRule(testenv.OneWriteASecond())
	endpoint, err := url.Parse(proxy.Location().Endpoint)
	check(b, err)
	endpoint.Host = faraway(b, endpoint.Host)
	lock, err := lockfile.New(bucket.Store(b), "job")
	check(b, err)
	return cloud{proxy, b, b.TempDir(), append(proxy.Env(), "CLOUDLOCK_ENDPOINT="+endpoint.String()), bucket.Env(), lock}
}

func (c cloud) locker(flags ...string) locker {
	program := release(c.b)
	return locker{"cloudlock", c.env, func(lock string) []string {
		return slices.Concat([]string{program, "run", "--wait", "forever", "--lock", lock}, flags)
	}}
}

// setUp runs a command on the lock "job" at full speed, and waits for it.
func (c cloud) setUp(args ...string) {
	mustEnd(c.b, start(c.b, c.dir, c.nearEnv, slices.Concat([]string{release(c.b)}, args, []string{"--lock", "job"})...))
}

// awaitWaiters returns once so many are in the queue.
func (c cloud) awaitWaiters(n int) {
	await(c.b, "the waiters", func() bool {
		time.Sleep(time.Second)
		status, err := c.lock.Status(c.b.Context())
		return err == nil && len(status.Waiters()) >= n
	})
}

func mustEnd(b *testing.B, all ...*process) {
	for _, p := range all {
		if status := p.status(5 * time.Minute); status != 0 {
			b.Fatalf("%v exited %d", p.Args, status)
		}
	}
}

// noted is a job that notes in the file $0 its name $1 and the time, and lasts $2 seconds.
const noted = `echo "$1 $(date +%s%N)" >>"$0"; sleep "$2"`

// A jobStart is a line of that file.
type jobStart struct {
	number int
	at     time.Time
}

func starts(b *testing.B, file string) (all []jobStart) {
	text, _ := os.ReadFile(file) // absent until a job has started
	for line := range strings.Lines(string(text)) {
		var number int
		var nanoseconds int64
		_, err := fmt.Sscan(line, &number, &nanoseconds)
		check(b, err)
		all = append(all, jobStart{number, time.Unix(0, nanoseconds)})
	}
	return all
}

// mostPassed returns the most by whom any caller was passed, if they came by their numbers.
func mostPassed(all []jobStart) (most int) {
	for i, s := range all {
		most = max(most, len(slices.DeleteFunc(slices.Clone(all[:i]), func(before jobStart) bool { return before.number < s.number })))
	}
	return most
}

// BenchmarkCloudAlone times a lock and `true` with nobody else there, on a new lock each time.
func BenchmarkCloudAlone(b *testing.B) {
	const runs = 15
	lockers := []locker{etcdctlAt(b, faraway(b, startEtcd(b))), newCloud(b).locker()}
	toStart, toExit := make([][]float64, len(lockers)), make([][]float64, len(lockers))
	for run := range runs {
		for i, l := range lockers {
			log, began := b.TempDir()+"/log", time.Now()
			mustEnd(b, l.start(b, "", fmt.Sprint("job", run), "sh", "-c", noted, log, "0", "0"))
			toExit[i] = append(toExit[i], time.Since(began).Seconds())
			toStart[i] = append(toStart[i], starts(b, log)[0].at.Sub(began).Seconds())
		}
	}
	for i, l := range lockers {
		b.Run(l.name, func(b *testing.B) {
			report(b, map[string]float64{"start-s": median(toStart[i]), "exit-s": median(toExit[i])})
		})
	}
}

// BenchmarkCloudLine has 30 callers with jobs of 50 ms arrive 0.2 s apart. It reports the
// mean time from one job's start to the next, and the most by whom a caller was passed.
func BenchmarkCloudLine(b *testing.B) {
	const callers = 30
	for _, l := range []locker{etcdctlAt(b, faraway(b, startEtcd(b))), newCloud(b).locker()} {
		b.Run(l.name, func(b *testing.B) {
			log := b.TempDir() + "/log"
			var all []*process
			for i := range callers {
				all = append(all, l.start(b, "", "job", "sh", "-c", noted, log, strconv.Itoa(i), "0.05"))
				time.Sleep(200 * time.Millisecond)
			}
			mustEnd(b, all...)
			got := starts(b, log)
			report(b, map[string]float64{
				"hand-over-s": got[callers-1].at.Sub(got[0].at).Seconds() / (callers - 1), "most-passed": float64(mostPassed(got)),
			})
		})
	}
}

// BenchmarkCloudSlots has 12 workers run jobs of 2 s through 4 slots, again and again.
func BenchmarkCloudSlots(b *testing.B) {
	const workers, length = 12, 30 * time.Second
	for _, l := range []locker{consulAt(b, faraway(b, startConsul(b)), 4), newCloud(b).locker("--slots", "4")} {
		b.Run(l.name, func(b *testing.B) {
			log, began := b.TempDir()+"/log", time.Now()
			var running []*process
			for number := 0; time.Since(began) < length; time.Sleep(100 * time.Millisecond) {
				running = slices.DeleteFunc(running, func(p *process) bool { return p.status(0) == 0 })
				if len(running) < workers {
					running = append(running, l.start(b, "", "job", "sh", "-c", noted, log, strconv.Itoa(number), "2"))
					number++
				}
			}
			mustEnd(b, running...)
			got := starts(b, log)
			report(b, map[string]float64{"jobs/s": float64(len(got)) / time.Since(began).Seconds(), "most-passed": float64(mostPassed(got))})
		})
	}
}

// BenchmarkCloudDead ends 12 waiters at once, frees the lock or one of its slots, and times
// the next caller.
func BenchmarkCloudDead(b *testing.B) {
	const waiters = 12
	for _, c := range []struct {
		name   string
		signal syscall.Signal
		slots  int
	}{{"TERM", syscall.SIGTERM, 0}, {"KILL-128-slots", syscall.SIGKILL, 128}} {
		b.Run(c.name, func(b *testing.B) {
			store := newCloud(b)
			l := store.fill(c.slots)
			victims := store.queueUp(l, waiters)
			for _, p := range victims {
				check(b, p.Process.Signal(c.signal))
			}
			store.setUp("release", "--id-file", "id")
			began := time.Now()
			mustEnd(b, l.start(b, store.dir, "job", "sh", "-c", noted, "log", "0", "0"))
			report(b, map[string]float64{"delay-s": starts(b, store.dir+"/log")[0].at.Sub(began).Seconds()})
		})
	}
}

// fill takes the lock, or each of so many slots, and leaves the last ID in the file "id".
// It returns a locker that wants the same.
func (c cloud) fill(slots int) locker {
	if slots == 0 {
		c.setUp("acquire", "--ttl", "1h", "--id-file", "id")
		return c.locker()
	}
	for slot := range slots - 1 {
		_, err := c.lock.Acquire(c.b.Context(), lockfile.Options{Pool: []string{strconv.Itoa(slot + 1)}, TTL: time.Hour})
		check(c.b, err)
	}
	c.setUp("acquire", "--ttl", "1h", "--id-file", "id", "--slots", strconv.Itoa(slots))
	return c.locker("--slots", strconv.Itoa(slots))
}

// queueUp starts waiters, and lifts the write limit until all have joined, to save time.
func (c cloud) queueUp(l locker, n int) (waiters []*process) {
	c.SetRule(nil)
	for range n {
		waiters = append(waiters, l.start(c.b, c.dir, "job", "true"))
		time.Sleep(200 * time.Millisecond)
	}
	c.awaitWaiters(n)
	c.SetRule(testenv.OneWriteASecond())
	return waiters
}

// BenchmarkCloudCost counts what waiters send while the lock stays full.
func BenchmarkCloudCost(b *testing.B) {
	const settle, window = 12 * time.Second, 30 * time.Second
	for _, c := range []struct{ waiters, slots int }{{100, 0}, {100, 256}, {5, 4}, {5, 256}} {
		b.Run(fmt.Sprintf("%d-waiters-%d-slots", c.waiters, c.slots), func(b *testing.B) {
			store := newCloud(b)
			store.queueUp(store.fill(c.slots), c.waiters)
			time.Sleep(settle)
			store.Reset()
			time.Sleep(window)
			report(b, map[string]float64{"requests/s/waiter": float64(len(store.Requests())) / window.Seconds() / float64(c.waiters)})
		})
	}
}
