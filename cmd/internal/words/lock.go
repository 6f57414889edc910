package words

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// KeptHint explains why a lock may have no history.
const KeptHint = "only a kept lock has a history, as after `run --keep` or `run --schedule`"

// State names the state, and says when a minimum hold ends.
func State(s lockfile.Status) string {
	if s.State == lockfile.Free && s.AvailableIn > 0 {
		return "free in " + Brief(max(time.Second, s.AvailableIn))
	}
	return string(s.State)
}

// LeaseLeft is empty if no lease is running.
func LeaseLeft(s lockfile.Status) string {
	if !state.HasLease(s) {
		return ""
	}
	return Brief(s.ExpiresIn)
}

// Labels returns a holder's labels in order, each as KEY=VALUE.
func Labels(h *lockfile.Holder) []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(h.Labels)) {
		pairs = append(pairs, name+"="+h.Labels[name])
	}
	return pairs
}

// Run completes the words "the run", and is empty for no run.
func Run(run *lockfile.PastRun) string {
	if run == nil {
		return ""
	}
	text := fmt.Sprintf("%s %s ago on %s%s", run.Outcome, Brief(run.Age), run.Host, WhyEnded(run))
	if run.Sequence != nil {
		text += fmt.Sprint(" with sequence ", *run.Sequence)
	}
	return text
}

// WhyEnded returns what to add to a run's outcome, if anything.
func WhyEnded(run *lockfile.PastRun) string {
	switch {
	case run.Reason != "":
		return " (" + run.Reason + ")"
	case run.ExitCode != nil && *run.ExitCode != 0:
		return fmt.Sprintf(" (exit status %d)", *run.ExitCode)
	default:
		return ""
	}
}

// UntilNext says how far off the next run is, or how late.
func UntilNext(s lockfile.Status, format func(time.Duration) string) string {
	switch due := state.NextRun(s); {
	case due.IsZero():
		return "-"
	case due.Before(s.ReadAt):
		return format(s.ReadAt.Sub(due)) + " late"
	default:
		return "in " + format(due.Sub(s.ReadAt))
	}
}

// Pause completes the word "paused", for a lock that is.
func Pause(s lockfile.Status) string {
	text := fmt.Sprintf("by %s until %s (%s left)", s.Paused.By, s.Paused.Until.Format(time.RFC3339), Brief(s.Paused.Until.Sub(s.ReadAt)))
	if s.Paused.Reason != "" {
		text += ": " + s.Paused.Reason
	}
	return text
}

// Activity says what the holder of an occupied part is doing.
func Activity(part lockfile.Status) string {
	if part.Pending {
		return "waiting to start"
	}
	return "running"
}

// ShortStatus is a status that is short enough for a live line. It leaves out a lease
// that is being renewed, whose end would read as a forecast.
func ShortStatus(s lockfile.Status) string {
	if slots := state.Occupied(s); s.Holder == nil && s.Slot == "" && len(slots) > 0 && slots[0].Slot != "" {
		return "slot " + slots[0].Slot + " " + ShortStatus(slots[0]) // a line has room for one
	}
	text := string(s.State)
	if h := s.Holder; h != nil {
		text += fmt.Sprintf(" by %s@%s for %s", h.User, h.Host, Brief(s.HeldFor))
		if facts := strings.TrimSpace(h.Command + " " + strings.Join(Labels(h), " ")); facts != "" {
			text += " (" + facts + ")"
		}
	}
	renewed := s.State == lockfile.Held && !s.Unattended
	if state.HasLease(s) && !renewed {
		text += ", lease " + Brief(s.ExpiresIn)
	}
	return text
}

// FormerState describes a lock that has since been freed, and so leaves out when
// its lease would have ended.
func FormerState(s lockfile.Status) string {
	if s.State != lockfile.Held || s.Holder == nil {
		return s.String()
	}
	return fmt.Sprintf("held by %s since %s", s.Holder, s.Holder.AcquiredAt.Format(time.RFC3339))
}
