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
		holder, since, next, lastRun, lastSuccess := cmp.Or(slotHolders(s, inFull), "-"), "-", words.UntilNext(s, words.Brief), "-", "-"
		if h := s.Holder; h != nil {
			holder = strings.TrimSpace(fmt.Sprintf("%s@%s %s", h.User, cmp.Or(h.Pod, h.Host), cmp.Or(h.CIURL, h.Command)))
			since = h.AcquiredAt.Format(time.RFC3339)
		}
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

// slotHolders counts the slots that are held, and names some of their hosts as show
// writes them.
func slotHolders(s lockfile.Status, show func(host string) string) string {
	var hosts []string
	noun := "reader"
	for _, part := range state.Occupied(s) {
		if part.Slot != "" && part.Holder != nil {
			hosts = append(hosts, show(part.Holder.Host))
			if !part.Shared {
				noun = "slot"
			}
		}
	}
	if len(hosts) == 0 {
		return ""
	}
	return words.Count(len(hosts), noun) + ": " + words.FewOf(hosts, namedHosts)
}

func waitingHosts(s lockfile.Status, show func(host string) string) string {
	var hosts []string
	for _, w := range s.Waiters() {
		hosts = append(hosts, show(w.Host))
	}
	return words.FewOf(hosts, namedHosts)
}

func inFull(host string) string { return host }
