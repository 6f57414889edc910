package record

import (
	"encoding/json"
	"slices"
	"time"
)

const (
	maxRuns        = 20
	maxHistorySize = 3 << 10
	// RememberedKeys is how many keys that succeeded a record keeps.
	RememberedKeys = 32
)

// An entry is a Run in few bytes: [host, start, seconds, result, reason, extras]. The
// start is in Unix seconds, the result is an exit code or else an outcome, and the last two
// may be missing. Entries are kept as they were read, so later releases can add to them.
type entry = json.RawMessage

// extras are the parts of an entry that most runs lack.
type extras struct {
	Sequence *uint64 `json:"seq,omitzero"`
	CIURL    string  `json:"ci,omitzero"`
}

// lastSecond is the end of the year 9999, after which a time has no RFC 3339 form.
const lastSecond = 253402300799

func entryOf(r Run) entry {
	fields := []any{r.Host, r.StartedAt.Unix(), max(0, r.EndedAt.Unix()-r.StartedAt.Unix()), r.Outcome}
	if r.ExitCode != nil {
		fields[3] = *r.ExitCode
	}
	if more := (extras{Sequence: r.Sequence, CIURL: r.CIURL}); more != (extras{}) {
		fields = append(fields, r.Reason, more)
	} else if r.Reason != "" {
		fields = append(fields, r.Reason)
	}
	e, _ := json.Marshal(fields) // strings and numbers cannot fail
	return e
}

func runOf(e entry) (r Run, ok bool) {
	var start, seconds int64
	var result json.RawMessage
	var more extras
	err := json.Unmarshal(e, &[]any{&r.Host, &start, &seconds, &result, &r.Reason, &more})
	if err != nil || start < 0 || seconds < 0 || seconds > lastSecond-start {
		return r, false
	}
	r.Sequence, r.CIURL = more.Sequence, more.CIURL
	r.StartedAt, r.EndedAt = time.Unix(start, 0).UTC(), time.Unix(start+seconds, 0).UTC()
	if json.Unmarshal(result, &r.Outcome) == nil {
		return r, true
	}
	r.ExitCode, r.Outcome = new(int), Failed
	ok = json.Unmarshal(result, r.ExitCode) == nil
	if *r.ExitCode == 0 {
		r.Outcome = Succeeded
	}
	return r, ok
}

// entries returns the history, newest first, with any last run that a release which
// keeps no history has recorded since.
func (r *Record) entries() []entry {
	if r.LastRun == nil || r.LastRun.InHistory {
		return r.History
	}
	return slices.Concat([]entry{entryOf(*r.LastRun)}, r.History)
}

// Runs returns the last runs, newest first.
func (r *Record) Runs() []Run {
	var runs []Run
	if missed, ok := r.missedRun(); ok {
		runs = append(runs, missed)
	}
	for _, e := range r.entries() {
		if run, ok := runOf(e); ok && len(runs) < maxRuns {
			runs = append(runs, run)
		}
	}
	if len(runs) == 0 && r.LastRun != nil {
		return []Run{*r.LastRun} // there was no room for more
	}
	return runs
}

// WithRun returns r with run as its last.
func (r Record) WithRun(run Run) Record {
	if run.Outcome == Succeeded {
		r.LastSuccess = new(run)
	}
	r.History = slices.Concat([]entry{entryOf(run)}, r.entries())
	run.InHistory = true
	r.LastRun = &run
	return r
}

// Trimmed returns r with as much of its history as there is room for, in a record
// of at most limit bytes.
func (r Record) Trimmed(limit int) Record {
	history := r.History[:min(len(r.History), maxRuns)]
	if len(history) == 0 {
		return r
	}
	r.History = nil
	room := min(maxHistorySize, limit-r.size()) - len(`,"history":[]`)
	for _, e := range history {
		if room -= len(e) + 1; room >= 0 {
			r.History = append(r.History, e)
		}
	}
	return r
}

func (r Record) size() int {
	body, _ := r.Encode() // the write itself reports any error
	return len(body)
}
