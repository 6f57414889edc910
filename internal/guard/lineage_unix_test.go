//go:build unix

package guard

import (
	"slices"
	"testing"
)

func TestALineageFollowsParentsAndRemembersOrphans(t *testing.T) {
	row := func(name string, pid, parent, group int, started int64) relative {
		return relative{process: process{pid: pid, group: group, name: name}, parent: parent, started: started}
	}
	l := lineage{group: 20}
	want := func(table []relative, want ...string) {
		t.Helper()
		var got []string
		for _, r := range l.members(table, "cloudlock") {
			if r.underRun {
				r.name += " under a run"
			}
			got = append(got, r.name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	launchd, guard, hook := row("launchd", 1, 0, 1, 0), row("cloudlock", 10, 1, 10, 1), row("hook", 11, 10, 11, 2)

	want([]relative{
		row("inner job", 24, 23, 24, 7), row("cloudlock", 23, 20, 20, 6), row("dump", 22, 21, 21, 5), row("timeout", 21, 20, 21, 4),
		row("sh", 20, 10, 20, 3), row("in the background", 25, 1, 20, 8), row("stranger", 30, 1, 30, 9), hook, guard, launchd,
	}, "sh", "cloudlock", "inner job under a run", "timeout", "dump", "in the background")

	// The group has gone, and a stranger has the PID of one of its children.
	want([]relative{launchd, guard, row("dump", 22, 1, 21, 5), row("gzip", 40, 22, 21, 11), row("stranger", 24, 1, 24, 10)}, "dump", "gzip")
	want([]relative{launchd, guard, hook})

	l = lineage{}
	want([]relative{row("kernel_task", 0, -1, 0, 0), launchd, guard})
}
