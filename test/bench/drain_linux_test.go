package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// A locker is a tool that waits for a lock and then runs a job.
type locker struct {
	name string
	env  []string
	// command returns the arguments that come before the job's.
	command func(lock string) []string
}

func (l locker) start(b *testing.B, dir, lock string, job ...string) *process {
	return start(b, dir, l.env, append(l.command(lock), job...)...)
}

func cloudlockOn(b *testing.B, kind testenv.Kind, flags ...string) locker {
	program := release(b)
	return locker{string(kind), testenv.NewBucket(b, kind).Env(), func(lock string) []string {
		return slices.Concat([]string{program, "run", "--wait", "forever", "--lock", lock}, flags)
	}}
}

func etcdctl(b *testing.B) locker { return etcdctlAt(b, startEtcd(b)) }

func etcdctlAt(b *testing.B, server string) locker {
	return locker{"etcdctl", peerEnv(b), func(lock string) []string { return []string{"etcdctl", "--endpoints", server, "lock", lock, "--"} }}
}

func consulAt(b *testing.B, server string, slots int) locker {
	return locker{"consul", peerEnv(b), func(lock string) []string {
		return []string{"consul", "lock", "-shell=false", "-http-addr", server, "-n", strconv.Itoa(slots), lock}
	}}
}

// BenchmarkDrain times 20 callers with jobs of 50 ms, through a lock and through
// 4 slots. They either arrive together at an idle lock, or have queued behind
// holders. The first locker is the peer, and all take turns.
func BenchmarkDrain(b *testing.B) {
	const rounds = 3
	compare := func(b *testing.B, slots int, lockers ...locker) {
		together, queued := make([][]float64, len(lockers)), make([][]float64, len(lockers))
		for range rounds {
			for i, l := range lockers {
				together[i] = append(together[i], drain(b, l, slots, false).Seconds())
				queued[i] = append(queued[i], drain(b, l, slots, true).Seconds())
			}
		}
		for i, l := range lockers {
			b.Run(l.name, func(b *testing.B) {
				report(b, map[string]float64{
					"together-s": median(together[i]), "together-x-peer": median(together[i]) / median(together[0]),
					"queued-s": median(queued[i]), "queued-x-peer": median(queued[i]) / median(queued[0]),
				})
			})
		}
	}
	onEveryStore := func(b *testing.B, peer locker, flags ...string) []locker {
		lockers := []locker{peer}
		for _, kind := range testenv.Kinds {
			lockers = append(lockers, cloudlockOn(b, kind, flags...))
		}
		return lockers
	}
	b.Run("lock", func(b *testing.B) { compare(b, 1, onEveryStore(b, etcdctl(b))...) })
	b.Run("slots", func(b *testing.B) { compare(b, 4, onEveryStore(b, consulAt(b, startConsul(b), 4), "--slots", "4")...) })
}

// drain returns the time until the last caller has exited, from the first one's
// start or, if they queue, from the end of the jobs that they waited behind.
func drain(b *testing.B, l locker, slots int, queue bool) time.Duration {
	const callers, timeToQueue = 20, 2 * time.Second
	dir := b.TempDir()
	gate := flock.New(filepath.Join(dir, "gate"))
	var all []*process
	if queue {
		check(b, gate.Lock())
		for range slots {
			all = append(all, l.start(b, dir, "job", "sh", "-c", "echo >>holders; exec flock --shared gate true"))
		}
		await(b, "the holders", func() bool { return size(dir+"/holders") == int64(slots) })
	}
	began := time.Now()
	for range callers {
		all = append(all, l.start(b, dir, "job", "sh", "-c", "printf + >>log; sleep 0.05; printf - >>log"))
	}
	if queue {
		time.Sleep(timeToQueue)
		began = time.Now()
		check(b, gate.Unlock())
	}
	for _, p := range all {
		if status := p.status(5 * time.Minute); status != 0 {
			b.Fatalf("%s exited %d", l.name, status)
		}
	}
	took := time.Since(began)
	if err := checkTurns(dir+"/log", callers, slots); err != nil {
		b.Fatalf("%s: %v", l.name, err)
	}
	return took
}

// checkTurns reads a log with a + for each job's start and a - for its end.
func checkTurns(file string, jobs, slots int) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	log := string(text)
	for i := range log {
		if running := strings.Count(log[:i+1], "+") - strings.Count(log[:i+1], "-"); running > slots {
			return fmt.Errorf("%d jobs ran at once", running)
		}
	}
	if len(log) != 2*jobs {
		return fmt.Errorf("the log of %d jobs is %s", jobs, log)
	}
	return nil
}
