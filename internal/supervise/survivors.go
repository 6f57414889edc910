package supervise

import (
	"runtime"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/guard"
)

// AwaitSurvivors waits for the end of the processes that Run named as survivors, and of
// any that they start. It passes their names to update from time to time. It returns
// false at once if their end cannot be seen.
func (s *Supervisor) AwaitSurvivors(update func(survivors []string)) (ended bool) {
	for report := range s.guard.reports {
		if len(report.Result.Survivors) == 0 {
			return true
		}
		update(report.Result.Survivors)
	}
	if s.pid == 0 && runtime.GOOS == "darwin" { // Only the job's PID leads to its processes there.
		return false
	}
	<-s.guard.reaped
	s.stopReaping()
	for {
		survivors := s.guard.killOrphans(s.pid, s.startedAt)
		if len(survivors) == 0 {
			return true
		}
		update(survivors)
		time.Sleep(guard.SurvivorCheckGap)
	}
}
