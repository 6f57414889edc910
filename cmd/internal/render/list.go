package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// List is list for a pipe: one line for each lock, with nothing cut.
func List(out io.Writer, locks []lockfile.Status) error {
	var t table
	t.add("LOCK", "STATE", "HOLDER", "SINCE", "LEASE LEFT", "WAITING", "NEXT RUN", "RUNS", "LAST RUN", "LAST SUCCESS")
	for _, s := range locks {
		holder, since, next, lastRun, lastSuccess := cmp.Or(slotHolders(s), "-"), "-", words.UntilNext(s, words.Brief), "-", "-"
		if h := s.Holder; h != nil {
			holder = strings.TrimSpace(fmt.Sprintf("%s@%s %s", h.User, cmp.Or(h.Pod, h.Host), cmp.Or(h.CIURL, h.Command)))
			since = h.AcquiredAt.Format(time.RFC3339)
		}
		next = cmp.Or(words.Retry(s, words.Brief), next)
		if s.Paused != nil {
			next = "paused for " + words.Brief(s.Paused.Until.Sub(s.ReadAt))
		}
		last, success := state.LastRuns(s)
		if last != nil {
			lastRun = fmt.Sprintf("%s %s ago", last.Outcome, words.Brief(last.Age))
		}
		if success != nil {
			lastSuccess = words.Brief(success.Age) + " ago"
		}
		t.add(s.Lock, words.State(s), holder, since, cmp.Or(words.LeaseLeft(s), "-"), cmp.Or(waitingHosts(s, inFull), "-"), next, cmp.Or(strip(s).String(), "-"), lastRun, lastSuccess)
	}
	return t.print(out)
}

// namedHosts is how many holders or waiters a list names.
const namedHosts = 3

// heldSlots returns the slots that are held: those with a name that means something
// to people, and the readers'.
func heldSlots(s lockfile.Status) (named, shared []lockfile.Status) {
	for _, part := range state.Occupied(s) {
		switch {
		case part.Slot == "" || part.Holder == nil:
		case part.Shared:
			shared = append(shared, part)
		default:
			named = append(named, part)
		}
	}
	return named, shared
}

// slotHolders says who holds each named slot, and counts the readers.
func slotHolders(s lockfile.Status) string {
	named, shared := heldSlots(s)
	var holders, groups []string
	for _, part := range named {
		holders = append(holders, fmt.Sprintf("%s by %s@%s", part.Slot, part.Holder.User, part.Holder.Host))
	}
	if len(named) > 0 {
		groups = append(groups, words.Count(len(named), "slot")+": "+strings.Join(holders, ", "))
	}
	if len(shared) > 0 {
		groups = append(groups, readers(shared, inFull))
	}
	return strings.Join(groups, "; ")
}

// readers counts the holders of shared slots, and names some of their hosts as show writes them.
func readers(shared []lockfile.Status, show func(host string) string) string {
	var hosts []string
	for _, part := range shared {
		hosts = append(hosts, show(part.Holder.Host))
	}
	return words.Count(len(hosts), "reader") + ": " + words.FewOf(hosts, namedHosts)
}

func waitingHosts(s lockfile.Status, show func(host string) string) string {
	var hosts []string
	for _, w := range s.Waiters() {
		hosts = append(hosts, show(w.Host))
	}
	return words.FewOf(hosts, namedHosts)
}

func inFull(host string) string { return host }
