// Package health says what is wrong with a lock. check, list and the metrics all ask
// it, so they always agree. It does no I/O and reads no clock.
package health

import (
	"cmp"
	"slices"
)

// A Verdict is a monitoring plug-in's, and its exit status.
type Verdict int

const (
	OK Verdict = iota
	Warning
	Critical
	Unknown
)

func (v Verdict) String() string { return [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[v] }

// Urgency orders the verdicts on locks. Many monitors page nobody for "unknown",
// so one lock that cannot be judged must not hide another's failure.
func (v Verdict) Urgency() int {
	return slices.Index([]Verdict{OK, Warning, Unknown, Critical}, v)
}

func byUrgency(a, b Problem) int { return cmp.Compare(b.Verdict.Urgency(), a.Verdict.Urgency()) }

// Worst returns the verdict of problems that are in order of urgency.
func Worst(problems []Problem) Verdict {
	if len(problems) == 0 {
		return OK
	}
	return problems[0].Verdict
}
