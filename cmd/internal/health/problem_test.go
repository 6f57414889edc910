package health

import (
	"errors"
	"slices"
	"strings"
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
		"to be retried":            {lockfile.Status{State: lockfile.Free, LastRun: failed, Period: &lockfile.Period{Retry: &lockfile.Retry{Attempt: 2, Attempts: 3}}}, Warning, []Kind{Retrying}},
		"missed in a pause":        {lockfile.Status{State: lockfile.Free, Period: &lockfile.Period{Missed: now}}, Warning, []Kind{Missed}},
		"still in that pause":      {lockfile.Status{State: lockfile.Free, Period: &lockfile.Period{Missed: now}, Paused: &lockfile.Pause{}}, Warning, []Kind{Paused}},
		"two schedules":            {lockfile.Status{State: lockfile.Free, Period: &lockfile.Period{Clash: &lockfile.Clash{}}}, Warning, []Kind{Clash}},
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

func TestNoAlarmOnceOthersAreAtWork(t *testing.T) {
	now := time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)
	ended := func(code *int, reason string) *lockfile.PastRun {
		return &lockfile.PastRun{Outcome: lockfile.Failed, ExitCode: code, Reason: reason, EndedAt: now.Add(-time.Hour)}
	}
	terminated, died, crashed := ended(new(143), ""), ended(nil, "its holder died"), ended(new(1), "")
	held := func(last *lockfile.PastRun, d time.Duration) lockfile.Status {
		return lockfile.Status{State: lockfile.Held, LastRun: last, HeldFor: d, Holder: &lockfile.Holder{ID: "next", AcquiredAt: now.Add(-d)}}
	}
	waiting, scheduled := held(terminated, time.Minute), held(terminated, time.Minute)
	waiting.Pending, scheduled.Period = true, &lockfile.Period{}
	dead := &lockfile.Holder{ID: "dead"}
	for name, c := range map[string]struct {
		status lockfile.Status
		want   Verdict
	}{
		"a leader was restarted":              {held(terminated, time.Second), OK},
		"a leader's host died":                {held(died, time.Second), OK},
		"nobody has taken over":               {lockfile.Status{State: lockfile.Free, LastRun: terminated}, Critical},
		"the successor only waits":            {waiting, Critical},
		"a leader may crash again":            {held(crashed, time.Minute), Critical},
		"its successor has lasted":            {held(crashed, time.Hour), OK},
		"a scheduled job is tried again":      {scheduled, Critical},
		"a writer was killed as it waited":    {lockfile.Status{State: lockfile.Expired, Holder: dead, Pending: true}, OK},
		"a writer was killed at work":         {lockfile.Status{State: lockfile.Expired, Holder: dead}, Critical},
		"a reader of a lock that is not kept": {lockfile.Status{State: lockfile.Expired, Holder: dead, Shared: true}, OK},
	} {
		c.status.ReadAt = now
		if got := Worst(ProblemsOf(c.status, DefaultLate)); got != c.want {
			t.Errorf("%s: got %v; want %v", name, got, c.want)
		}
	}
}

func TestWhatIsCriticalOutranksWhatCouldNotBeJudged(t *testing.T) {
	unkept := lockfile.Status{Lock: "s3://b/job", State: lockfile.Expired, Holder: &lockfile.Holder{}}
	var report Report
	if err := report.Judge("s3://b/", []lockfile.Status{unkept}, DefaultLate); err != nil || report.Verdict() != Critical {
		t.Errorf("%v, %v", report.Verdict(), err)
	}
	report.Failure = errors.New("access denied")
	if summary := report.Summary(); report.Verdict() != Critical || !strings.Contains(summary, ": job; ") || !strings.Contains(summary, "access denied") {
		t.Errorf("%v: %s", report.Verdict(), summary)
	}
	report.Problems = []Problem{{Verdict: Warning}}
	if report.Verdict() != Unknown {
		t.Error(report.Verdict())
	}
}
