package lockfile_test

import (
	"fmt"
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// A jobEnd is what a simulated job returns. It signs the job's entry in the history.
type jobEnd struct {
	number int
	err    error
	// tenure is the job's time in its first seat.
	tenure *tenure
}

func (e *jobEnd) Error() string { return fmt.Sprintf("%s ends with %v", e.Reason(), e.err) }

func (e *jobEnd) Unwrap() error { return e.err }

func (e *jobEnd) Reason() string { return fmt.Sprint("job ", e.number) }

func (e *jobEnd) ExitCode() int {
	if e.err == nil {
		return 0
	}
	return 1
}

// look reads a lock's status, and holds its histories against the jobs that ran.
func (p *process) look(lock string) error {
	status, err := p.lock(lock).Status(p.ctx)
	if err != nil || p.forced || p.byHand {
		return err // a holder who is forced out may run at any time afterwards
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range append(status.Slots(), status) {
		if len(s.Slot) == 0 || s.Slot[0] != '~' {
			p.judgeHistory(seat{lock, s.Slot}, s.History())
		}
	}
	return nil
}

// judgeHistory checks that the signed entries are true and in order, and that each
// job between two of them has an entry too, as one whose holder died does.
func (w *world) judgeHistory(s seat, history []lockfile.PastRun) {
	ran := w.ran[s]
	newer, unsigned := -1, 0
	for _, entry := range history {
		if entry.Outcome == lockfile.Missed {
			continue
		}
		signed := func(e *jobEnd) bool { return e.Reason() == entry.Reason }
		i := slices.IndexFunc(ran, signed)
		switch succeeded := entry.Outcome == lockfile.Succeeded; {
		case i < 0 && succeeded && !slices.ContainsFunc(w.ran[seat{s.lock, someSlot}], signed):
			w.violate("the history of %s has a success that no job had: %+v", s, entry)
		case i < 0:
			unsigned++
			continue
		case succeeded != (ran[i].err == nil):
			w.violate("the history of %s says %s where %v", s, entry.Outcome, ran[i])
		case newer >= 0 && i >= newer:
			w.violate("the history of %s has job %d before job %d", s, ran[i].number, ran[newer].number)
		case newer-i-1 > unsigned:
			w.violate("the history of %s lacks a job between %d and %d", s, ran[i].number, ran[newer].number)
		}
		newer, unsigned = i, 0
	}
}
