package render

import (
	"encoding/json"
	"io"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// JSON writes a value, with whatever could steer a terminal or a CI system escaped.
func JSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(console.JSONWriter(out))
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// StatusJSON is the output of --json. Its fields are a promise to scripts.
type StatusJSON struct {
	Lock string `json:"lock"`
	// Slot is set when the status is that of one slot, as after extend.
	Slot string `json:"slot,omitzero"`
	partJSON
	Slots    []slotJSON        `json:"slots,omitempty"`
	Waiters  []lockfile.Waiter `json:"waiters,omitempty"`
	Paused   *lockfile.Pause   `json:"paused,omitzero"`
	Damaged  []string          `json:"damaged,omitempty"`
	Sequence *uint64           `json:"highest_sequence,omitzero"`
	Schedule string            `json:"schedule,omitzero"`
	NextRun  time.Time         `json:"next_run_at,omitzero"`
	Missed   time.Time         `json:"missed_run_at,omitzero"`
	Retry    *lockfile.Retry   `json:"retry,omitzero"`
	Clash    *lockfile.Clash   `json:"clash,omitzero"`
}

type slotJSON struct {
	Name string `json:"name"`
	partJSON
	Paused *lockfile.Pause `json:"paused,omitzero"`
}

// partJSON is what a lock and a slot both have.
type partJSON struct {
	State       lockfile.State `json:"state"`
	Holder      *holderJSON    `json:"holder,omitzero"`
	ExpiresIn   *int64         `json:"expires_in_seconds,omitzero"`
	Forever     bool           `json:"forever,omitzero"`
	AvailableIn int64          `json:"available_in_seconds,omitzero"`
	Fence       uint64         `json:"fence,omitzero"`
	LastRun     *runJSON       `json:"last_run,omitzero"`
	LastSuccess *runJSON       `json:"last_success,omitzero"`
	Detail      string         `json:"detail,omitzero"`
}

type holderJSON struct {
	lockfile.Holder
	// Labels is there even when empty, so that scripts can index it.
	Labels map[string]string `json:"labels"`
}

type runJSON struct {
	lockfile.PastRun
	Age int64 `json:"age_seconds"`
}

// NewStatusJSON describes a lock with its slots and its queue.
func NewStatusJSON(s lockfile.Status) StatusJSON {
	out := StatusJSON{Lock: s.Lock, Slot: s.Slot, partJSON: newPartJSON(s), Waiters: s.Waiters(), Paused: s.Paused, Sequence: s.Sequence, NextRun: state.NextRun(s)}
	last, success := state.LastRuns(s)
	out.Damaged = s.Damaged
	out.LastRun, out.LastSuccess = newRunJSON(last), newRunJSON(success)
	for _, slot := range s.Slots() {
		out.Slots = append(out.Slots, slotJSON{slot.Slot, newPartJSON(slot), slot.Paused})
	}
	if p := s.Period; p != nil {
		out.Schedule, out.Missed, out.Retry, out.Clash = p.Schedule, p.Missed, p.Retry, p.Clash
	}
	if _, err := json.Marshal(out); err != nil {
		// Anybody can write a time that has no RFC 3339 form. That must not cost a list its other locks.
		return StatusJSON{Lock: s.Lock, Slot: s.Slot, partJSON: partJSON{State: s.State, Detail: "it holds a time that is out of range, so no more is shown"}}
	}
	return out
}

func newPartJSON(s lockfile.Status) partJSON {
	out := partJSON{
		State: s.State, Forever: s.ExpiresIn == lockfile.Forever, AvailableIn: secondsUp(s.AvailableIn),
		Fence: s.Fence, LastRun: newRunJSON(s.LastRun), LastSuccess: newRunJSON(s.LastSuccess), Detail: s.Detail,
	}
	if s.Holder != nil {
		out.Holder = &holderJSON{Holder: *s.Holder, Labels: s.Holder.Labels}
		if out.Holder.Labels == nil {
			out.Holder.Labels = map[string]string{}
		}
	}
	if state.HasLease(s) && !out.Forever {
		out.ExpiresIn = new(secondsUp(s.ExpiresIn))
	}
	return out
}

func newRunJSON(run *lockfile.PastRun) *runJSON {
	if run == nil {
		return nil
	}
	return &runJSON{PastRun: *run, Age: int64(run.Age / time.Second)}
}

func secondsUp(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }
