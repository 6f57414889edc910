package guard

import (
	"cmp"
	"strconv"
	"syscall"
	"time"
)

// killTimeout is how long a process may take to die of KILL before it counts
// as a survivor.
const killTimeout = 5 * time.Second

// forbiddenTimeout is the same for a process that we may not signal. It is short,
// since a revoked lease must be kept for such a process before it runs out.
const forbiddenTimeout = 200 * time.Millisecond

// SurvivorCheckGap is the time between tries to kill a survivor.
const SurvivorCheckGap = time.Second

// A process is a member of the job's tree.
type process struct {
	pid    int
	group  int
	name   string
	zombie bool
	// forbidden is set by a round of killing if the process is another user's.
	forbidden bool
	// stoppedBy is the signal that stopped it, where the system tells.
	stoppedBy syscall.Signal
	procEntry // is what only Linux tells
}

func (p process) String() string {
	name := []byte(p.name)
	for i, b := range name {
		if b < ' ' || b == 0x7f {
			name[i] = '?'
		}
	}
	if len(name) == 0 {
		name = []byte("process")
	}
	return string(name) + " (" + strconv.Itoa(p.pid) + ")"
}

func names(processes []process) []string {
	var list []string
	for _, p := range processes {
		if !p.zombie {
			list = append(list, p.String())
		}
	}
	return list
}

// killUntil repeats a round of killing until the tree is empty, since a process
// may fork between being listed and being killed. It names the survivors once
// one of them has used up its own killTimeout, however long it took to find. Two rounds
// in a row must show that, because this process may itself have been suspended.
func killUntil(round func() []process, empty func() bool) []string {
	const unidentified = 0
	var killedAt map[int]time.Time // of those that the last round found
	lateBefore := false
	for pause := 500 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		began := time.Now()
		found := round()
		time.Sleep(pause)
		if empty() {
			return nil
		}
		timed := found
		if len(timed) == 0 {
			timed = []process{{pid: unidentified}}
		}
		earlier, late := killedAt, false
		killedAt = map[int]time.Time{}
		for _, p := range timed {
			killedAt[p.pid] = cmp.Or(earlier[p.pid], time.Now())
			waited := began.Sub(killedAt[p.pid])
			late = late || waited > killTimeout || p.forbidden && !p.zombie && waited > forbiddenTimeout
		}
		if late && lateBefore {
			if survivors := names(found); len(survivors) > 0 {
				return survivors
			}
			return []string{"a process that cannot be identified"}
		}
		lateBefore = late
	}
}
