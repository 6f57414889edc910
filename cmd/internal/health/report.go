package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A Report is what check found.
type Report struct {
	// Where is the URL of the prefix or the lock.
	Where string
	// Jobs counts the locks that have a history or a problem, and Undated those of
	// them that have a schedule but no known next run.
	Jobs, Undated int
	// Problems has the most urgent first.
	Problems []Problem
	// Failure is why some of the jobs, or all, could not be judged.
	Failure error
}

// Judge fills in the report. It fails if there is nothing to judge, so that a
// mistyped prefix is not "OK" for ever.
func (r *Report) Judge(where string, locks []lockfile.Status, late time.Duration) error {
	r.Where = where
	for _, s := range locks {
		problems := ProblemsOf(s, late)
		r.Problems = append(r.Problems, problems...)
		if state.IsKept(s) || len(problems) > 0 {
			r.Jobs++
		}
		if s.Period != nil && state.NextRun(s).IsZero() {
			r.Undated++
		}
	}
	slices.SortStableFunc(r.Problems, byUrgency)
	if !slices.ContainsFunc(locks, state.IsKept) && Worst(r.Problems) != Critical && !slices.ContainsFunc(r.Problems, isUnreadable) {
		return config.Usage("no lock with a history is at "+where, "check the spelling; "+words.KeptHint)
	}
	return nil
}

func isUnreadable(p Problem) bool { return p.Kind == Unreadable }

// Verdict is that of the most urgent problem. What could not be judged hides nothing
// that is critical.
func (r *Report) Verdict() Verdict {
	worst := Worst(r.Problems)
	if r.Failure != nil && worst != Critical {
		return Unknown
	}
	return worst
}

// Summary names the first jobs that need attention, since a pager may show no more
// than this line.
func (r *Report) Summary() string {
	if r.Failure != nil && r.Verdict() != Critical {
		return r.Failure.Error()
	}
	var names []string
	seen := map[string]bool{}
	for _, p := range r.Problems {
		if !seen[p.Lock] {
			seen[p.Lock] = true
			names = append(names, strings.TrimPrefix(p.Lock, words.DirectoryOf(r.Where)))
		}
	}
	text := fmt.Sprintf("%s at %s, and no problem", words.Count(r.Jobs, "job"), r.Where)
	if len(names) > 0 {
		text = fmt.Sprintf("problems in %d of %s at %s: %s", len(names), words.Count(r.Jobs, "job"), r.Where, words.FewOf(names, 5))
	}
	if r.Undated > 0 {
		text += fmt.Sprintf("; the next run of %s is not known", words.Count(r.Undated, "scheduled job"))
	}
	if r.Failure != nil {
		text += "; there may be more: " + r.Failure.Error()
	}
	return text
}
