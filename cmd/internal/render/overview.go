package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/grid"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/health"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// besideName is what the overview keeps of a screen's width for all but the names.
const besideName = 58

// Overview is list for a terminal. The locks with problems come last, and
// the summary after them, because the top of a long list scrolls out of sight.
func Overview(screen grid.Screen, prefix string, locks []lockfile.Status, late time.Duration) error {
	type entry struct {
		lockfile.Status
		problems []health.Problem
	}
	entries, tally := make([]entry, len(locks)), map[health.Verdict]int{}
	for i, s := range locks {
		entries[i] = entry{s, health.ProblemsOf(s, late)}
		tally[health.Worst(entries[i].problems)]++
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Compare(health.Worst(a.problems).Urgency(), health.Worst(b.problems).Urgency())
	})

	var g grid.Grid
	if len(entries) > 0 {
		g.Header("  LOCK", "RUNS", "LAST RUN", "NEXT", "NOW")
	}
	for _, e := range entries {
		v := health.Worst(e.problems)
		name := grid.Shorten(strings.TrimPrefix(e.Lock, words.DirectoryOf(prefix)), max(screen.Width-besideName, 16))
		runs, age := strip(e.Status), "-"
		if last, _ := state.LastRuns(e.Status); last != nil {
			age = words.Rough(last.Age) + " ago"
		}
		// The newest runs line up, however few a lock has had.
		runs = append(plain(strings.Repeat(" ", stripLength-len(runs))), runs...)
		facts := factsOf(e.Status, e.problems)
		g.Add(grid.Text(verdictColour(v), verdictMark(v)+" "+name), runs, plain(age), plain(words.UntilNext(e.Status, words.Rough)), facts[0])
		for _, fact := range facts[1:] {
			g.Add(nil, nil, nil, nil, fact)
		}
	}

	summary := plain(words.Count(len(entries), "lock") + " at " + prefix)
	for _, v := range []health.Verdict{health.Critical, health.Unknown, health.Warning} {
		if tally[v] > 0 {
			summary = slices.Concat(summary, plain(", "), grid.Text(verdictColour(v), verdictCount(v, tally[v])))
		}
	}
	g.Add(summary)
	return screen.Print(g)
}

func verdictColour(v health.Verdict) grid.Colour {
	return [...]grid.Colour{health.OK: grid.Plain, health.Warning: grid.Yellow, health.Critical: grid.Red, health.Unknown: grid.Yellow}[v]
}

// verdictCount writes how many locks have this verdict.
func verdictCount(v health.Verdict, n int) string {
	if v == health.Warning {
		return words.Count(n, "warning")
	}
	return fmt.Sprint(n, " ", strings.ToLower(v.String()))
}

func verdictMark(v health.Verdict) string {
	return [...]string{health.OK: " ", health.Warning: "*", health.Critical: "!", health.Unknown: "?"}[v]
}

// factsOf returns at least one short line on a lock: its problems, who holds it,
// and who waits.
func factsOf(s lockfile.Status, problems []health.Problem) (facts []grid.Cell) {
	for _, p := range problems {
		text := p.Gist
		if p.Slot != "" {
			text = "slot " + p.Slot + ": " + text
		}
		facts = append(facts, grid.Text(verdictColour(p.Verdict), text))
	}
	for _, text := range slotFacts(s) {
		facts = append(facts, grid.Text(grid.Cyan, text))
	}
	for _, part := range state.Occupied(s) {
		if part.Slot == "" && part.Holder != nil {
			facts = append(facts, grid.Text(grid.Cyan, holderFact(part)))
		}
	}
	if len(facts) == 0 {
		facts = append(facts, plain(words.State(s)))
	}
	if n := len(s.Waiters()); n > 0 {
		facts = append(facts, grid.Text(grid.Cyan, fmt.Sprintf("%d waiting: %s", n, waitingHosts(s, words.HostInList))))
	}
	return facts
}

// namedSlots is how many of a lock's slots get a line each.
const namedSlots = 8

// slotFacts says who holds which slot.
func slotFacts(s lockfile.Status) (facts []string) {
	named, shared := heldSlots(s)
	for _, part := range named[:min(len(named), namedSlots)] {
		text := fmt.Sprintf("%s: %s@%s", part.Slot, part.Holder.User, words.HostInList(part.Holder.Host))
		if part.Unattended && part.ExpiresIn != lockfile.Forever {
			text += ", " + words.Rough(part.ExpiresIn) + " left"
		}
		facts = append(facts, text)
	}
	if len(named) > namedSlots {
		facts = append(facts, "and "+words.Count(len(named)-namedSlots, "more slot"))
	}
	if len(shared) > 0 {
		facts = append(facts, readers(shared, words.HostInList))
	}
	return facts
}

func holderFact(part lockfile.Status) string {
	host := words.HostInList(part.Holder.Host)
	if part.State == lockfile.Held && part.Pending {
		return host + " waiting to start"
	}
	return fmt.Sprintf("%s %s by %s", part.State, words.Rough(part.HeldFor), host)
}
