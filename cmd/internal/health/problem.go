package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// DefaultLate is how overdue a run may be before that is a problem.
const DefaultLate = 15 * time.Minute

// A Kind is a promise to scripts, as the "kind" of check --json.
type Kind string

const (
	Failed     Kind = "failed"
	Retrying   Kind = "retrying"
	Missed     Kind = "missed"
	Clash      Kind = "clash"
	Overdue    Kind = "overdue"
	Overrun    Kind = "overrun"
	Paused     Kind = "paused"
	Unreadable Kind = "unreadable"
	Unstopped  Kind = "unstopped"
)

// A Problem is something about a lock that a person should know.
type Problem struct {
	Lock, Slot string
	Verdict    Verdict
	Kind       Kind
	// Detail says it in full, and Gist in the few words that fit in a list.
	Detail, Gist string
}

// ProblemsOf judges a lock on the store's clock, and returns the most urgent
// problem first.
func ProblemsOf(s lockfile.Status, late time.Duration) []Problem {
	var found []Problem
	add := func(p Problem) {
		p.Lock = s.Lock
		found = append(found, p)
	}
	s.LastRun = lastResult(s)
	for _, part := range state.Parts(s) {
		if p, ok := faultOf(part); ok && (p.Kind != Failed || !isOvertaken(s, part, late)) {
			add(unlessRetrying(p, part))
		}
	}
	if p, ok := missedOf(s); ok {
		add(p)
	}
	if p, ok := clashOf(s); ok {
		add(p)
	}
	if p, ok := delayOf(s, late); ok {
		add(p)
	}
	for _, part := range state.Parts(s) {
		if pause := part.Paused; pause != nil {
			add(Problem{
				Slot: part.Slot, Verdict: Warning, Kind: Paused,
				Detail: "paused " + words.Pause(part), Gist: "paused, " + words.Rough(pause.Until.Sub(part.ReadAt)) + " left",
			})
		}
	}
	for _, url := range s.Damaged {
		add(Problem{Verdict: Warning, Kind: Unreadable, Detail: url + " is damaged; `cloudlock destroy --force` removes it with the lock", Gist: "damaged"})
	}
	slices.SortStableFunc(found, byUrgency)
	return found
}

// lastResult returns the run by which a lock is judged. To hold a scheduled job's lock for
// a while, as for maintenance, does not make up for its failure.
func lastResult(s lockfile.Status) *lockfile.PastRun {
	if s.Period == nil || s.LastRun == nil || s.LastRun.Outcome != lockfile.Released {
		return s.LastRun
	}
	for _, run := range s.History() {
		if run.Outcome == lockfile.Failed || run.Outcome == lockfile.Succeeded {
			return &run
		}
	}
	return s.LastRun
}

// faultOf says what is wrong with the last holder of a lock or of one slot.
func faultOf(part lockfile.Status) (Problem, bool) {
	p := Problem{Slot: part.Slot, Verdict: Critical, Kind: Failed}
	switch run := part.LastRun; {
	case part.Unreadable && part.Slot != "":
		p.Verdict, p.Kind, p.Detail, p.Gist = Unknown, Unreadable, part.Object()+" is out of service: "+part.Detail, "unreadable"
	case part.Unreadable:
		p.Verdict, p.Kind, p.Detail, p.Gist = Unknown, Unreadable, "cannot be judged: "+part.Detail, "unreadable"
	case part.Holder != nil && part.Holder.Survivors != "":
		p.Kind, p.Gist = Unstopped, "cannot be stopped on "+words.HostInList(part.Holder.Host)
		p.Detail = fmt.Sprintf("its job cannot be stopped on %s, and keeps the lock: %s", part.Holder.Host, part.Holder.Survivors)
	case run != nil && run.Outcome == lockfile.Failed:
		p.Detail, p.Gist = words.Run(run), howItFailed(part)+" on "+words.HostInList(run.Host)
	case diedAtWork(part) && !part.Shared:
		// A lock that is not kept has no other trace of a crash. It has none at all of
		// the readers who came later, so a reader's crash would never clear.
		p.Detail, p.Gist = fmt.Sprintf("its holder died on %s, or never released it", part.Holder.Host), "died on "+words.HostInList(part.Holder.Host)
	default:
		return Problem{}, false
	}
	return p, true
}

// diedAtWork reports whether a lease ran out under a job. A caller who was killed while
// it only waited for the slots, or for its other locks, has harmed nothing.
func diedAtWork(part lockfile.Status) bool {
	return part.State == lockfile.Expired && part.Holder != nil && !part.Pending
}

// howItFailed describes a last run that failed, in a word or two.
func howItFailed(part lockfile.Status) string {
	switch run := part.LastRun; {
	case diedAtWork(part):
		return "died"
	case run.ExitCode == nil:
		return "failed"
	case *run.ExitCode == exit.Timeout && run.Reason != "": // with no reason, the code is the job's own
		return "timed out"
	default:
		return fmt.Sprint("exit ", *run.ExitCode)
	}
}

// delayOf says whether the next run should have started.
func delayOf(s lockfile.Status, late time.Duration) (Problem, bool) {
	due := state.NextRun(s)
	behind := s.ReadAt.Sub(due)
	if due.IsZero() || behind <= 0 {
		return Problem{}, false
	}
	p := Problem{Verdict: Critical, Kind: Overdue}
	if behind <= late {
		p.Verdict, p.Kind = Warning, Overrun
	}
	switch running := state.Occupied(s); {
	case len(running) > 0 && running[0].Holder != nil && running[0].Holder.AcquiredAt.Before(due):
		p.Gist = "still " + words.Activity(running[0])
		p.Detail = fmt.Sprintf("%s on %s after %s, and its next run was due %s ago", p.Gist, running[0].Holder.Host, words.Brief(running[0].HeldFor), words.Brief(behind))
	case behind > late:
		p.Detail = fmt.Sprintf("overdue: a run was due %s ago, at %s", words.Brief(behind), due.Format(time.RFC3339))
		if s.Detail != "" {
			p.Detail += "; " + s.Detail // such as that it is waiting for another lock
		}
		p.Gist = "overdue"
	default:
		return Problem{}, false
	}
	return p, true
}
