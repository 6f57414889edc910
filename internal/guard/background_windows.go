package guard

// hasBackground reports whether any process of the job is left, since Windows has
// nothing that tells a daemon from a command in the background.
func (j *job) hasBackground() bool { return !j.state.empty }
