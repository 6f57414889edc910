package lockfile

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// admit returns why the caller may not take f, as it was last seen, or nil if it may.
// Having nothing to do comes first, since it makes a busy lock no concern of the caller's.
func (h *holding) admit(f *file) error {
	if err := h.work.needed(f, h.holder.ID); err != nil {
		return h.doubtFreshClaim(f, err)
	}
	if f.slot == "" {
		if err := h.refuseIfPaused(f); err != nil {
			return err
		}
	} else if f.view().Paused() {
		return &BusyError{Status: f.status()}
	}
	if !h.owns(f.view()) {
		if err := f.obstacle(); err != nil {
			return err
		}
	}
	return h.work.inTime(f, h.holder.ID, h.waited)
}

// explainConflict looks once more at f, for which the caller has lost every race, so
// that a rival who is there by now makes the lock busy, and not the store a failure.
func (h *holding) explainConflict(ctx context.Context, f *file, err error) error {
	if FaultOf(err) != Conflict || f.look(ctx, h.bucket.policy(0)) != nil {
		return err
	}
	return cmp.Or(h.admit(f), err)
}

// refuseIfPaused makes a caller with a period skip it, unspent, and any other busy. One
// who asks to run again is a person, who must not be told that there is nothing to do.
func (h *holding) refuseIfPaused(main *file) error {
	switch {
	case !main.view().Paused(), h.options.ignorePause:
		return nil
	case slices.ContainsFunc(h.works, func(w *work) bool { return w.periodic() && !w.again }):
		return &SkippedError{Status: main.status(), Reason: "it is paused", lasts: whilePaused}
	default:
		return &BusyError{Status: main.status()}
	}
}

// checkLaterWork returns an error if a lock that the caller has yet to take shows
// that there is nothing to do. A failed read is left for that lock's turn.
func (h *holding) checkLaterWork(ctx context.Context) error {
	for _, later := range h.later {
		if !later.work.tracked() || later.main.look(ctx, h.bucket.policy(0)) != nil {
			continue
		}
		later.main.Forget() // it will be out of date by the time of that lock's turn
		if err := later.admit(later.main); is[*SkippedError](err) || isOtherSchedule(err) {
			return err
		}
	}
	return nil
}

func isOtherSchedule(err error) bool {
	busy, ok := errors.AsType[*BusyError](err)
	return ok && busy.OtherSchedule != ""
}
