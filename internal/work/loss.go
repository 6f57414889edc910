package work

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/boottime"
)

const (
	// KillLead is how long before the deadline the search for KILL begins.
	KillLead = 100 * time.Millisecond
	// gateDelay is the time that a step has to appear, if it passed the gate as that closed.
	gateDelay = 30 * time.Millisecond
	// filePatience keeps a stalled disk or a full pipe from holding up a stop.
	filePatience = 200 * time.Millisecond
)

// A Loss says why a lock no longer covers its work.
type Loss struct {
	Reason string
	// Until is the [Work]'s.
	Until time.Duration
}

// ReadLoss returns the loss that a file records, if it exists.
func ReadLoss(file string) (loss Loss, lost bool) {
	text, err := os.ReadFile(file)
	if err == nil && json.Unmarshal(text, &loss) != nil {
		loss.Reason = "its keeper could not record why"
	}
	return loss, err == nil
}

// Record writes the loss to a file, and reports whether an earlier one stands there instead.
func (l Loss) Record(file string) (earlier bool) {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = json.NewEncoder(f).Encode(l) // The file's existence says what matters most.
		_ = f.Close()
	}
	return errors.Is(err, fs.ErrExist)
}

// StopAll stops the work because its lock is lost. KILL follows the stop signal after the
// grace, and before the deadline on the boottime clock. Of several processes that call
// this, only the first sends the stop signal, since many programs take a second one as the
// order to skip their clean-up.
func (w *Work) StopAll(reason string, grace, deadline time.Duration) *Stop {
	killAt := min(boottime.After(boottime.Now(), grace), deadline-KillLead)
	w.Until = clock() + gateDelay
	earlier := briefly(Loss{reason, w.Until}.announcer(w.Gate, w.LossFile))
	if earlier != nil && earlier.Until != 0 {
		w.Until = earlier.Until
	}
	if w.Gate != "" {
		// What starts because of our signals has to be visibly later than Until.
		time.Sleep(min(w.Until-clock()+2*clockTick, 2*gateDelay))
	}

	s := &Stop{work: w, spares: func(member) bool { return false }}
	// Above all, no CONT may wake a process past the deadline.
	if earlier == nil && boottime.Now() < killAt {
		targets := s.targets()
		briefly(w.explainer(targets, reason))
		s.ask(targets)
	}
	s.kill(s.await(killAt))
	if w.Interactive {
		s.narrow()
	}
	return s
}

// announcer returns a function that closes the gate and records the loss, and returns the
// earlier one if there is any.
func (l Loss) announcer(gate, file string) func() *Loss {
	return func() *Loss {
		if gate != "" {
			_ = os.Rename(filepath.Join(gate, "closed"), filepath.Join(gate, "gate")) // It may be closed already.
		}
		if !l.Record(file) {
			return nil
		}
		earlier, _ := ReadLoss(file)
		return &earlier
	}
}

// explainer returns a function that tells the script, or each running step, why it is
// being stopped. Our own standard error leads nowhere.
func (w *Work) explainer(targets []member, reason string) func() bool {
	var steps []Process
	for _, m := range targets {
		if w.isStep(m.entry) {
			steps = append(steps, m.Process)
		}
	}
	root, stderr := w.Root, w.Stderr
	return func() bool {
		text := "cloudlock: stopping this work, because its lock is lost: " + reason + "\n"
		writeToStderr(root, stderr, text)
		for _, step := range steps {
			failStep(step)
			writeToStderr(step, stderr, text)
		}
		return true
	}
}

// failStep makes a step fail even if it answers the stop signal with exit status 0, so
// that the job goes on to no ordinary step. GitHub's runner fails a step whose outputs it
// cannot read, and shows the line in its log.
func failStep(step Process) {
	file := variable(environment(step.PID), "GITHUB_OUTPUT")
	if outputs, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = outputs.WriteString("cloudlock stopped this step, because the lock is lost\n")
		_ = outputs.Close()
	}
}

// briefly returns what do does, or zero if that takes too long.
func briefly[T any](do func() T) (result T) {
	done := make(chan T, 1)
	go func() { done <- do() }()
	select {
	case result = <-done:
	case <-time.After(filePatience):
	}
	return result
}
