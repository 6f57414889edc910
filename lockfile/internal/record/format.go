package record

// A record is written in the oldest format whose readers all understand it, and a
// release refuses a format that is newer than its own. So versions take turns at a
// plain lock, and none ignores something that it has to obey.
const (
	plainFormat = 1
	// slotsFormat lists slots, which must be seen empty before the lock is taken.
	slotsFormat = 2
	// rulesFormat holds something that [Record.hasRules] names.
	rulesFormat = 3

	newestFormat = rulesFormat
)

func (r *Record) format() int {
	switch {
	case r.hasRules():
		return rulesFormat
	case r.Slots != nil:
		return slotsFormat
	default:
		return plainFormat
	}
}

// hasRules reports whether the record holds anything that a reader of formats 1 and 2
// would ignore or misread. A field need not be named here if a release that merely
// preserves it stays correct.
func (r *Record) hasRules() bool {
	return r.Pause != nil ||
		r.Sequence != nil ||
		r.Periods != nil
}

// hasKnownFormat reports whether some release may have given the record its number.
// Pauses and sequences were once written in formats 1 and 2, but slots never in 1.
func (r *Record) hasKnownFormat() bool {
	if r.Slots != nil && r.Format < slotsFormat {
		return false
	}
	return plainFormat <= r.Format && r.Format <= newestFormat
}
