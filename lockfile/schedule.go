package lockfile

import "time"

// A Schedule divides time into periods. Package schedule has the usual ones.
//
// It may have two more methods. SameAs(text string) bool reports whether another
// schedule's String describes the same periods; without it, the two texts must
// be equal. Due(t time.Time) time.Time returns the first time after t at which a
// run is certainly expected, or zero for never; without it, that is the end of
// the period.
type Schedule interface {
	// Period returns the bounds of the period in which t lies: start <= t < end.
	Period(t time.Time) (start, end time.Time)
	// String is stored in the lock, to tell the claims of two schedules apart.
	String() string
}

// A Period describes the last period that was claimed.
type Period struct {
	Start    time.Time
	Schedule string
	// NextRun is when the next run is due, or the end of a pause if that is later. With no
	// pause it is zero if none is due, or if the first release of cloudlock made the claim.
	NextRun time.Time
}
