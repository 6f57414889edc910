package flags

import "github.com/spf13/pflag"

// flockNames are flock's long options that mean the same as one of ours.
var flockNames = map[string]string{
	"nb": "no-wait", "nonblock": "no-wait", "nonblocking": "no-wait",
	"conflict-exit-code": "busy-exit-code",
	"close":              "leave-children",
}

// flockHints answer the options of flock that have no counterpart.
var flockHints = map[string]string{
	"u": unlockHint, "unlock": unlockHint,
	"F": noForkHint, "no-fork": noForkHint,
	"timeout": "to limit the wait for a busy lock, pass --wait to run or acquire",
}

const (
	unlockHint = "to give up a lock that acquire took, use `cloudlock release --id ID`"
	noForkHint = "drop it: cloudlock has to stay beside the job, to renew the lease"
)

// acceptFlockNames lets a command line that was written for flock keep its options.
func acceptFlockNames(set *pflag.FlagSet, name string) pflag.NormalizedName {
	if ours, ok := flockNames[name]; ok && set.Lookup(ours) != nil {
		name = ours
	}
	return pflag.NormalizedName(name)
}
