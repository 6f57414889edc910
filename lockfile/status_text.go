package lockfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// String describes the state in a line for people. Its wording may change.
func (s Status) String() string {
	var b strings.Builder
	if s.Slot != "" {
		b.WriteString("slot " + s.Slot + " ")
	}
	b.WriteString(string(s.State))
	if s.Holder != nil {
		if s.State != Held {
			b.WriteString(", last held")
		}
		fmt.Fprintf(&b, " by %s", s.Holder)
		if s.State == Held || s.State == Revoked {
			fmt.Fprintf(&b, " for %s,", s.HeldFor.Round(time.Second))
		}
		b.WriteString(" since " + s.Holder.AcquiredAt.Format(time.RFC3339))
		if len(s.Holder.Labels) > 0 {
			b.WriteString("; labels " + describeLabels(s.Holder.Labels, ", "))
		}
	}
	taken := slices.DeleteFunc(s.Slots(), func(one Status) bool { return !one.isTaken() && one.AvailableIn == 0 && one.Paused == nil })
	switch {
	case len(taken) > 0:
		b.WriteString("; " + describeSlots(taken))
	case s.ExpiresIn == Forever:
		b.WriteString("; the lease never ends")
	case s.State == Held && s.Holder != nil && !s.Unattended:
		fmt.Fprintf(&b, "; if its holder has died, the lease ends in %s", s.ExpiresIn.Round(time.Second))
	case s.State == Held || s.State == Revoked || s.State == Closing:
		fmt.Fprintf(&b, "; the lease ends in %s", s.ExpiresIn.Round(time.Second))
	}
	if s.AvailableIn > 0 {
		fmt.Fprintf(&b, "; a minimum hold lasts another %s", max(time.Second, s.AvailableIn.Round(time.Second)))
	}
	if p := s.Paused; p != nil {
		fmt.Fprintf(&b, "; paused by %s until %s", p.By, p.Until.Format(time.RFC3339))
		if p.Reason != "" {
			b.WriteString(": " + p.Reason)
		}
	}
	if s.Detail != "" {
		b.WriteString("; " + s.Detail)
	}
	return b.String()
}

// describeSlots names the first few slots that are taken, and counts the rest.
func describeSlots(taken []Status) string {
	const named = 4
	var parts []string
	for _, one := range taken[:min(len(taken), named)] {
		if one.Holder == nil {
			parts = append(parts, one.String())
			continue
		}
		parts = append(parts, describeHeldSlot(one))
	}
	if len(taken) > named {
		parts = append(parts, fmt.Sprintf("and %d more", len(taken)-named))
	}
	return strings.Join(parts, ", ")
}

// describeHeldSlot says who has a slot, what for and, unless a job is renewing it, until when.
func describeHeldSlot(s Status) string {
	text := fmt.Sprintf("slot %s by %s for %s", s.Slot, s.Holder, s.HeldFor.Round(time.Second))
	if len(s.Holder.Labels) > 0 {
		text += " [" + describeLabels(s.Holder.Labels, " ") + "]"
	}
	switch {
	case s.ExpiresIn == Forever:
		return text + " until it is released"
	case s.Unattended:
		return text + " until " + s.ReadAt.Add(s.ExpiresIn).UTC().Format(time.RFC3339)
	default:
		return text
	}
}

func describeLabels(labels map[string]string, separator string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+"="+labels[name])
	}
	return strings.Join(pairs, separator)
}
