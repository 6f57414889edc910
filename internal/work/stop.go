package work

import (
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

const (
	// settleTime lets processes that are ending anyway finish before they count as left.
	settleTime = 200 * time.Millisecond
	// killTimeout is how long a process may take to die of KILL before it counts as a survivor.
	killTimeout = 5 * time.Second
	// searchPause is the time between searches while processes are ending.
	searchPause = 20 * time.Millisecond
)

// A Stop is the stopping of a work, or of what is left of it.
type Stop struct {
	work *Work
	// spares picks out the processes that are to go on.
	spares func(member) bool
	// Stopped names the processes that got the stop signal and have ended, and Survivors
	// those that KILL did not end.
	Stopped, Survivors []string
	survivors          []member
}

func (s *Stop) targets() []member {
	return confirmed(func() []member {
		return slices.DeleteFunc(s.work.search(), func(m member) bool {
			return m.PID == os.Getpid() || s.work.Interactive && m.Process == s.work.Root || s.spares(m)
		})
	})
}

// ask sends the stop signal, to parents first so that no script goes on to its next command.
func (s *Stop) ask(targets []member) {
	sig := s.work.StopSignal
	for _, m := range targets {
		if !guard.PassedOnByInnerRun(sig) || !slices.ContainsFunc(m.above, isGuardOfRun) {
			m.standInFor(sig)
			m.Signal(askingSignals(sig)...)
		}
	}
	s.Stopped = names(targets)
}

// isGuardOfRun goes by argv[0] on macOS, where a process has the name of its program's file
// and cannot change it.
func isGuardOfRun(e entry) bool {
	return e.name == guard.Name || runtime.GOOS == "darwin" && slices.Index(arguments(e.PID), guard.Name) == 0
}

// await returns the targets that are left at an instant on the boottime clock, or none as
// soon as there are none.
func (s *Stop) await(until time.Duration) []member {
	for {
		left := s.targets()
		remaining := until - boottime.Now()
		if len(left) == 0 || remaining <= 0 {
			return left
		}
		time.Sleep(min(remaining, searchPause))
	}
}

// kill searches again after each round, since a process may fork between being found and
// being killed. It counts rounds and not time, as this process may itself be suspended.
// A process that we may not signal is a survivor at once, while there is time to keep its lock.
func (s *Stop) kill(targets []member) {
	canKill := func(m member) bool { return !m.Signal(0) }
	for range killTimeout / searchPause {
		if !slices.ContainsFunc(targets, canKill) {
			break
		}
		targets = s.killRound(targets, searchPause)
	}
	s.Survivors, s.survivors = names(targets), targets
	s.Stopped = slices.DeleteFunc(s.Stopped, func(name string) bool { return slices.Contains(s.Survivors, name) })
}

func (s *Stop) killRound(targets []member, pause time.Duration) (left []member) {
	for _, m := range targets {
		m.standInFor(syscall.SIGKILL)
		m.Signal(syscall.SIGKILL)
	}
	if len(s.targets()) == 0 {
		return nil
	}
	time.Sleep(pause)
	return s.targets()
}

// narrow limits the stop to the survivors and their descendants, for when the script or the
// shell is free to go on to other commands.
func (s *Stop) narrow() {
	survived := func(e entry) bool {
		return slices.ContainsFunc(s.survivors, func(m member) bool { return m.Process == e.Process })
	}
	s.spares = func(m member) bool { return !survived(m.entry) && !slices.ContainsFunc(m.above, survived) }
}

// Outlast returns once the survivors have ended, and kills what they start meanwhile.
func (s *Stop) Outlast() {
	if len(s.Survivors) == 0 {
		return
	}
	for targets := s.targets(); len(targets) > 0; {
		targets = s.killRound(targets, time.Second)
	}
}

// StopLeftovers stops what must not outlast a release that the caller has asked for.
func (w *Work) StopLeftovers(caller Process, grace time.Duration) *Stop {
	s := &Stop{work: w, spares: w.sparedBy(caller)}
	if left := s.await(boottime.Now() + settleTime); len(left) > 0 {
		s.ask(left)
		s.kill(s.await(boottime.After(boottime.Now(), grace)))
		s.narrow()
	}
	return s
}

// sparedBy says what goes on after a release. The caller and its ancestors always do, and
// whatever reads its output. If the script itself releases, so does the reader of the script's
// output, and what it began before the hold or in another subshell than the holder's.
func (w *Work) sparedBy(caller Process) func(member) bool {
	line := processesOf(lineOf(caller))
	outputs := []string{descriptor(caller.PID, 1), descriptor(caller.PID, 2)}
	fromWithin := slices.Contains(line, w.Root)
	if fromWithin {
		outputs = append(outputs, descriptor(w.Root.PID, 1), descriptor(w.Root.PID, 2))
	}
	readsOutput := func(e entry) bool {
		input := descriptor(e.PID, 0)
		return isPipe(input) && slices.Contains(outputs, input) && !slices.Contains(line, e.Process)
	}
	return func(m member) bool {
		if slices.Contains(line, m.Process) || readsOutput(m.entry) || slices.ContainsFunc(m.above, readsOutput) || w.outlivesJob(m) {
			return true
		}
		return fromWithin && w.isBesideHolder(line, m)
	}
}

// isBesideHolder reports whether a member began before the hold, or in another subshell than
// the holder's. The line leads from a process of the holder's up through the script.
func (w *Work) isBesideHolder(line []Process, m member) bool {
	holder := slices.IndexFunc(line, func(p Process) bool { return slices.Contains(w.Takers, p) })
	branch := m.entry
	for _, ancestor := range m.above {
		if at := slices.Index(line, ancestor.Process); at >= 0 {
			return branch.precedes(w.Asker) || holder >= 0 && at > holder
		}
		branch = ancestor
	}
	return branch.precedes(w.Asker)
}

// outlivesJob reports whether a step has left a process that it told the runner to spare.
func (w *Work) outlivesJob(m member) bool {
	if w.TrackingID == "" {
		return false
	}
	top := m.entry
	if len(m.above) > 0 {
		top = m.above[len(m.above)-1]
	}
	env := environment(top.PID)
	return slices.Contains(env, w.Entry) && variable(env, trackingVariable) != w.TrackingID && !w.isStep(top)
}
