package renewer

import (
	"context"
	"os"
	"slices"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/work"
	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// guardedHoldsOn returns this host's holds that guard some work under one of the locks.
func guardedHoldsOn(requests []lockfile.Request) []hold {
	isRequested := func(l describedLock) bool {
		return slices.ContainsFunc(requests, func(r lockfile.Request) bool { return r.Lock.URL() == l.URL })
	}
	return slices.DeleteFunc(findHolds("hold-*"), func(h hold) bool {
		return h.Work == nil || !slices.ContainsFunc(h.Locks, isRequested) || h.Renewer.Ended()
	})
}

// AwaitFinished waits for the release of those of the locks whose scripts have ended on
// this host. A script's caller goes on a moment before its renewer can release.
func AwaitFinished(ctx context.Context, requests []lockfile.Request) {
	for _, h := range guardedHoldsOn(requests) {
		if h.Work.HasRoot() && h.Work.Root.Ended() && !h.coversCaller() {
			h.ask(ctx, request{}, func(string) {})
		}
	}
}

// CoversAny reports whether this process is part of the work under one of the locks.
func CoversAny(requests []lockfile.Request) bool {
	return slices.ContainsFunc(guardedHoldsOn(requests), hold.coversCaller)
}

// Covers reports whether this process is part of the work that the holder id guards, and so
// will be stopped before that holder's lock goes.
func Covers(id string) bool {
	h, found := findHold(id)
	return found && h.Work != nil && !h.Renewer.Ended() && h.coversCaller()
}

// Guards reports whether a release on this host would first stop the work of the holder id.
func Guards(id string) bool {
	h, _ := findHold(id)
	return h.Work != nil
}

func (h hold) coversCaller() bool {
	self, err := work.FindProcess(os.Getpid())
	_, stopped := work.ReadLoss(h.workLossFile())
	return err == nil && !stopped && !h.isEnding() && h.Work.Covers(self)
}

// LocksOf returns the namespaces and names of the locks that this host keeps alive for id.
func LocksOf(id string) (targets []config.Target) {
	h, _ := findHold(id)
	for _, lock := range h.Locks {
		targets = append(targets, config.Target{Namespace: lock.Namespace, Name: lock.Name})
	}
	return targets
}
