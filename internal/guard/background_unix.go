//go:build unix

package guard

// hasBackground reports whether a process of the job is still in the session that the
// job began in. One that has left it is a daemon.
func (j *job) hasBackground() (found bool) {
	session := sessionOf(0)
	j.tree.each(func(p pinned) { found = found || !p.zombie && sessionOf(p.pid) == session })
	return found
}
