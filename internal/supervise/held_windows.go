package supervise

import "os"

// startGuardHolding leaves the files to the wrapper, with which the job dies on Windows.
func startGuardHolding(spec Spec, _ []*os.File) (g *guardProcess, held []int, err error) {
	g, err = startGuard(spec)
	return g, nil, err
}
