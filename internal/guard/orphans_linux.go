package guard

import (
	"syscall"
	"time"
)

// KillOrphans is for the wrapper, which must have called [AdoptOrphans], once
// it has reaped a guard that did not finish. It kills the job's tree and names
// the survivors. The job, whose PID is 0 if unknown, did not start before the
// boottime instant since.
//
// The wrapper's other children are left alone: credential helpers, which share
// its process group, and those that it inherited, which are older than the job.
func KillOrphans(guard, job int, since time.Duration) (survivors []string) {
	ownGroup, sinceTick := syscall.Getpgrp(), int64(since/tick)
	t := tree{job: job, foreign: func(p process) bool {
		older := p.pid < guard // all there is to go by without /proc, or within a tick
		if p.entry != 0 && p.startTick != sinceTick {
			older = p.startTick < sinceTick
		}
		return p.group == ownGroup || older && (job == 0 || p.group != job)
	}}
	if job != 0 && t.groupInUse() {
		_ = syscall.Kill(-job, syscall.SIGKILL)
	}
	var found []process
	round := func() []process {
		found = t.killRound()
		return found
	}
	// The top of any branch stays listed until it is reaped here, so a round
	// that finds nothing has missed nothing.
	return killUntil(round, func() bool {
		for _, p := range found {
			Reap(p.pid)
		}
		return len(found) == 0
	})
}
