package supervise

import "time"

// SetLeaseGrace replaces the Spec's LeaseGrace before Run, for a caller who
// learns the length of its lease only on getting it.
func (s *Supervisor) SetLeaseGrace(grace time.Duration) { s.spec.LeaseGrace = grace }
