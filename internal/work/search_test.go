package work

import (
	"slices"
	"testing"
	"time"
)

// No system has PIDs this high, so the search learns nothing but what the table says.
const base = 1 << 30

func at(pid, parent int, started time.Duration) entry {
	return entry{Process: Process{base + pid, started}, parent: base + parent}
}

func TestASearchTakesNoStrangerForADescendant(t *testing.T) {
	root, child := at(10, 2, 100), at(11, 10, 110)
	for name, c := range map[string]struct {
		others      []entry
		known       []entry
		interactive bool
		want        []int
	}{
		"a grandchild":                         {others: []entry{at(12, 11, 120)}, want: []int{10, 11, 12}},
		"a sibling":                            {others: []entry{at(12, 2, 120)}, want: []int{10, 11}},
		"the child of a PID's earlier owner":   {others: []entry{at(12, 11, 105)}, want: []int{10, 11}},
		"an orphan that was seen before":       {others: []entry{at(12, 2, 120)}, known: []entry{at(12, 11, 120)}, want: []int{10, 12, 11}},
		"the next owner of a known PID":        {others: []entry{at(12, 2, 130)}, known: []entry{at(12, 11, 120)}, want: []int{10, 11}},
		"a script's earlier child":             {others: []entry{at(12, 10, 101)}, want: []int{10, 12, 11}},
		"an interactive shell's earlier child": {others: []entry{at(12, 10, 101), at(13, 12, 120)}, interactive: true, want: []int{10, 11}},
		"its children of the asker's own tick": {others: []entry{at(19, 10, 105), at(21, 10, 105)}, interactive: true, want: []int{10, 21, 11}},
		"a loop of reused PIDs":                {others: []entry{at(12, 13, 120), at(13, 12, 120)}, want: []int{10, 11}},
	} {
		w := Work{Root: root.Process, Asker: at(20, 10, 105).Process, Known: processesOf(c.known), Interactive: c.interactive}
		machine := table{}
		for _, e := range append(c.others, root, child) {
			machine[e.PID] = e
		}
		var got []int
		for _, m := range w.searchIn(machine) {
			got = append(got, m.PID-base)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("with %s the work is %v, want %v", name, got, c.want)
		}
	}
}

func TestAStepThatShowsNoMarkCountsOnlyOnARunnerOfTheJobsOwn(t *testing.T) {
	runner, earlier, step, later := at(10, 2, 100), at(11, 10, 101), at(12, 10, 110), at(13, 10, 130)
	earlierOwnerOfPID := at(10, 2, 90)
	for own, want := range map[Process][]Process{runner.Process: {step.Process}, {}: nil, earlierOwnerOfPID.Process: nil} {
		w := Work{Entry: "MARK=1", Runner: runner.PID, OwnRunner: own, Adopters: []Process{runner.Process}, Asker: Process{Started: 105}, Until: 120}
		if w.searchIn(table{runner.PID: runner, earlier.PID: earlier, step.PID: step, later.PID: later}); !slices.Equal(w.Known, want) {
			t.Errorf("the work is %v, want %v", w.Known, want)
		}
	}
}
