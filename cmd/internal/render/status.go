package render

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/state"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// Status writes one lock's facts, one to a line.
func Status(out io.Writer, s lockfile.Status) error {
	var t table
	fact := func(name, value string) {
		if value != "" {
			t.add(name, value)
		}
	}
	fact("lock", s.Lock)
	fact("state", string(s.State))
	fact("detail", s.Detail)
	if h := s.Holder; h != nil {
		fact("holder", fmt.Sprintf("%s@%s, pid %d", h.User, h.Host, h.PID))
		fact("id", h.ID)
		fact("command", h.Command)
		fact("since", h.AcquiredAt.Format(time.RFC3339))
		if h.Sequence != nil {
			fact("its sequence", strconv.FormatUint(*h.Sequence, 10))
		}
		fact("ci", h.CIURL)
		fact("pod", h.Pod)
		for _, label := range words.Labels(h) {
			fact("label", label)
		}
	}
	if s.State == lockfile.Held && s.Holder != nil {
		fact("held for", words.Brief(s.HeldFor))
	}
	fact("lease left", words.LeaseLeft(s))
	if s.AvailableIn > 0 {
		fact("available in", words.Brief(max(time.Second, s.AvailableIn)))
	}
	if s.Fence > 0 {
		fact("fence", strconv.FormatUint(s.Fence, 10))
	}
	if s.Sequence != nil {
		fact("sequence", fmt.Sprintf("%d is the highest that has started", *s.Sequence))
	}
	if s.Paused != nil {
		fact("paused", words.Pause(s))
	}
	for _, slot := range s.Slots() {
		fact("slot "+slot.Slot, describeSlot(slot))
	}
	for _, url := range s.Damaged {
		fact("damaged", url)
	}
	for i, w := range s.Waiters() {
		fact(fmt.Sprint("waiter ", i+1), strings.TrimSpace(fmt.Sprintf("%s for %s %s", w.Host, words.Brief(s.ReadAt.Sub(w.Since)), w.CIURL)))
	}
	last, success := state.LastRuns(s)
	fact("last run", words.Run(last))
	fact("last success", words.Run(success))
	fact("runs", strip(s).String())
	period := state.PeriodOf(s)
	fact("schedule", period.Schedule)
	fact("retries", words.Retry(s, words.Brief))
	fact("clash", words.Clash(s))
	if !period.Missed.IsZero() {
		fact("missed", "the run at "+period.Missed.Format(time.RFC3339)+", during a pause")
	}
	if due := state.NextRun(s); !due.IsZero() {
		fact("next run", fmt.Sprintf("%s (%s)", due.Format(time.RFC3339), words.UntilNext(s, words.Brief)))
	}
	return t.print(out)
}

// describeSlot gives the holder's ID too, which unlock --id needs.
func describeSlot(slot lockfile.Status) string {
	slot.Slot = "" // the line begins with its name
	if slot.LastRun == nil {
		return slot.String()
	}
	return fmt.Sprintf("%s; the last run %s", slot, words.Run(slot.LastRun))
}
