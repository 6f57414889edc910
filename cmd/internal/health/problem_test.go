package health

import (
	"slices"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func TestProblemsOf(t *testing.T) {
	now := time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)
	failed := &lockfile.PastRun{Host: "web-1", Outcome: lockfile.Failed, ExitCode: new(3)}
	dueAgo := func(d time.Duration) *lockfile.Period {
		return &lockfile.Period{Start: now.Add(-24 * time.Hour), NextRun: now.Add(-d)}
	}
	holder := &lockfile.Holder{Host: "web-2", AcquiredAt: now.Add(-24 * time.Hour)}
	for name, c := range map[string]struct {
		status  lockfile.Status
		verdict Verdict
		kinds   []Kind
	}{
		"idle":                     {lockfile.Status{State: lockfile.Free}, OK, nil},
		"failed":                   {lockfile.Status{State: lockfile.Free, LastRun: failed}, Critical, []Kind{Failed}},
		"a little late":            {lockfile.Status{State: lockfile.Free, Period: dueAgo(time.Minute)}, OK, nil},
		"overdue":                  {lockfile.Status{State: lockfile.Free, Period: dueAgo(time.Hour)}, Critical, []Kind{Overdue}},
		"running into the next":    {lockfile.Status{State: lockfile.Held, Holder: holder, Period: dueAgo(time.Minute)}, Warning, []Kind{Overrun}},
		"damaged":                  {lockfile.Status{State: lockfile.Foreign, Unreadable: true}, Unknown, []Kind{Unreadable}},
		"somebody else's file":     {lockfile.Status{State: lockfile.Foreign}, OK, nil},
		"a pause hides no failure": {lockfile.Status{State: lockfile.Free, LastRun: failed, Paused: &lockfile.Pause{Until: now.Add(time.Hour)}}, Critical, []Kind{Failed, Paused}},
	} {
		t.Run(name, func(t *testing.T) {
			c.status.ReadAt = now
			problems := ProblemsOf(c.status, DefaultLate)
			var kinds []Kind
			for _, p := range problems {
				kinds = append(kinds, p.Kind)
			}
			if Worst(problems) != c.verdict || !slices.Equal(kinds, c.kinds) {
				t.Errorf("got %v with %v; want %v with %v", Worst(problems), kinds, c.verdict, c.kinds)
			}
		})
	}
}
