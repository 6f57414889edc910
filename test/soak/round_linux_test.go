package soak

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

const (
	contenders    = 5
	callsPerRound = 100
	// sequenceSpread is how far a sequence may be ahead of its call's number.
	sequenceSpread = 15
	// drainWait outlasts a stall of the server and then the leases that it leaves behind.
	// Azurite collects its garbage every ten minutes, and answers nobody meanwhile.
	drainWait = "--wait=6m"

	exitStore, exitBusy, exitLost, killed = 69, 75, 76, -1
)

// A lane plays one round after another, through a proxy of its own.
type lane struct {
	*store
	number            int
	proxy             *testenv.Proxy
	env               []string
	root              string
	current, released string // the two programs
}

// A round has three new locks. Random callers contend for them under faults. Then
// the faults stop, and every kind of caller has to get through.
type round struct {
	*lane
	dir string
	// Only the second lock is taken with a sequence, and only the third by slot.
	plain, ordered, divided string
	keep                    bool
	// slotsFrom is the first call that may take a slot. Until then the released
	// program can hold that lock too.
	slotsFrom int64

	calls, files atomic.Int64
	// struck describes each caller that got a signal, for the report of a violation.
	struck []string
}

func (l *lane) play(r *rand.Rand) {
	for i := 0; !l.done(); i++ {
		name := fmt.Sprintf("%s-%d-%d", l.kind, l.number, i)
		n := &round{
			lane: l, dir: filepath.Join(l.root, name), keep: (l.number+i)%2 == 1, slotsFrom: r.Int64N(12),
			plain: name + "-plain", ordered: name + "-ordered", divided: name + "-divided",
		}
		if err := os.Mkdir(n.dir, 0o700); err != nil {
			l.Error(err)
			return
		}
		l.proxy.SetRule(l.faults(split(r)))
		n.contend(r)
		l.proxy.SetRule(nil)
		n.drain()
		n.checkJobs()
		l.proxy.Reset()
		l.count("rounds")
	}
}

// split returns a source of its own for another goroutine.
func split(r *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(r.Uint64(), r.Uint64())) }

func (n *round) contend(r *rand.Rand) {
	var running sync.WaitGroup
	var closing atomic.Bool
	for range contenders {
		r := split(r)
		running.Go(func() {
			for call := n.calls.Add(1); call <= callsPerRound && !closing.Load() && !n.done(); call = n.calls.Add(1) {
				if result := n.callUnderFaults(r, n.pick(r, call)); strings.Contains(result.messages, "is busy: closing") {
					closing.Store(true)
				}
			}
		})
	}
	running.Wait()
}

// pick chooses a caller. Sequences rise with the calls, but not in step with them.
func (n *round) pick(r *rand.Rand, call int64) caller {
	c := n.pickClaims(r, call)
	c.script, c.releases = isolated && !c.released && r.IntN(4) == 0, r.IntN(2) == 0
	return c
}

func (n *round) pickClaims(r *rand.Rand, call int64) caller {
	ways := []claim{whole(n.divided)}
	if call >= n.slotsFrom {
		ways = append(ways, whole(n.divided), shared(n.divided), shared(n.divided),
			slots(n.divided, 2), slots(n.divided, 3), pool(n.divided, "a", "2"), pool(n.divided, "a"))
	}
	divided := ways[r.IntN(len(ways))]
	claims := []claim{whole(n.plain), sequenced(n.ordered, call+r.Int64N(sequenceSpread)), divided}
	r.Shuffle(len(claims), func(i, j int) { claims[i], claims[j] = claims[j], claims[i] })
	switch r.IntN(8) {
	case 0:
		return releasedTaking([]string{n.plain, n.divided}[r.IntN(2)])
	case 1, 2:
		return taking(claims[:2+r.IntN(2)]...)
	case 3, 4, 5:
		return taking(claims[0])
	default:
		return taking(divided)
	}
}

func (n *round) callUnderFaults(r *rand.Rand, c caller) result {
	work, victim := shortJob, r.IntN(25) == 0
	// On a starved machine, the released program can be killed just after it has killed a
	// late guard, which leaves a long job running.
	if victim && r.IntN(2) == 0 && !c.released {
		work = longJob
	}
	if c.script {
		if work, victim = shortScript, r.IntN(12) == 0; victim {
			work = longScript
		}
	}
	p, blow := n.start(c, work, "--ttl=3s", "--grace=0.3s", "--wait=8s"), ""
	switch {
	case !victim || p.Process == nil:
	case c.script:
		blow = n.strikeScript(r, p)
	default:
		blow = n.strike(r, p.Process, p.guardFile, work == longJob, p.ended)
	}
	result := p.wait()
	if blow != "" {
		n.mu.Lock()
		n.struck = append(n.struck, fmt.Sprintf("%s, ended at %s: %s", blow, time.Now().Format(time.TimeOnly), result))
		n.mu.Unlock()
	}
	n.count(fmt.Sprint("exit ", result.code))
	if result.ran {
		n.count(jobUnderFaults)
		n.count("as " + c.kind())
	}
	if result.outdated() {
		n.count("outdated")
	}
	if result.toldToUpgrade() {
		n.count("told to upgrade")
	}
	expected := []int{exitStore, exitLost, exitBusy}
	if result.ran || result.outdated() {
		expected = []int{exitStore, exitLost, 0}
	}
	if c.script && !result.ran {
		expected = []int{exitStore, exitLost, exitBusy}
	}
	// A script that loses its lock dies of a signal.
	if blow == "KILL wrapper" || c.script {
		expected = append(expected, killed)
	}
	if !slices.Contains(expected, result.code) {
		n.Errorf("after %q: %s", blow, result)
	}
	return result
}

// drain starts every kind of caller at once, with several locks in opposite orders.
// A deadlock, or anything that the faults left behind for good, keeps one from running.
func (n *round) drain() {
	if n.closing() {
		return
	}
	newest := sequenced(n.ordered, callsPerRound+sequenceSpread)
	var started []*process
	for _, c := range []caller{
		taking(whole(n.plain), whole(n.divided)), taking(whole(n.divided), whole(n.plain)),
		taking(newest, slots(n.divided, 2)), taking(shared(n.divided), newest, whole(n.plain)),
		taking(slots(n.divided, 2)), taking(pool(n.divided, "a", "2")), taking(shared(n.divided)),
		releasedTaking(n.plain),
	} {
		started = append(started, n.start(c, shortJob, drainWait))
	}
	for _, p := range started {
		if result := p.wait(); result.ran && result.code == 0 {
			n.count("jobs after faults")
		} else if !n.closing() {
			n.Errorf("with no faults: %s", result)
		}
	}
	if n.Failed() || n.closing() {
		return
	}
	if result := n.start(taking(sequenced(n.ordered, 1)), shortJob).wait(); !result.outdated() {
		n.Errorf("the lowest sequence was not outdated: %s", result)
	}
	if result := n.start(releasedTaking(n.ordered), shortJob).wait(); !result.toldToUpgrade() {
		n.Errorf("the released program did not refuse a lock with a sequence: %s", result)
	}
	n.count("rounds drained")
}

// closing reports whether a fault has closed a lock or a slot, which on OSS lasts
// for 70 seconds.
func (n *round) closing() bool {
	if n.kind != testenv.OSS {
		return false
	}
	return slices.ContainsFunc([]string{n.plain, n.ordered, n.divided}, func(lock string) bool {
		status := exec.Command(n.current, "status", "--json", "--lock", lock)
		status.Env = n.env
		out, _ := status.Output() // Its exit status only repeats the state.
		return bytes.Contains(out, []byte(`"closing"`))
	})
}

// checkJobs reads what the jobs have written down. The files are absent until then.
func (n *round) checkJobs() {
	if violations, _ := os.ReadFile(filepath.Join(n.dir, "violations")); len(violations) > 0 {
		n.Errorf("%sThe signals of this round:\n%s", violations, strings.Join(n.struck, "\n"))
	}
	text, _ := os.ReadFile(filepath.Join(n.dir, "sequences"))
	var sequences []int
	for field := range strings.FieldsSeq(string(text)) {
		sequence, _ := strconv.Atoi(field)
		sequences = append(sequences, sequence)
	}
	if !slices.IsSorted(sequences) {
		n.Errorf("a lower sequence ran after a higher one under %s: %v", n.ordered, sequences)
	}
}
