package lockfile

import (
	"context"
	"errors"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// confirmAll confirms each pending record. Another caller who sees the claim of a period
// or a sequence skips its own job, so whatever may still refuse this one comes first.
func confirmAll(ctx context.Context, holdings []*holding) error {
	var claiming []*holding
	for _, h := range holdings {
		if h.pending && h.work.claims() {
			claiming = append(claiming, h)
		} else if err := h.confirm(ctx); err != nil {
			return err
		}
	}
	if len(claiming) == 0 {
		return nil
	}
	for _, h := range claiming[1:] { // the first is admitted by its own write
		if err := h.admitForGood(ctx); err != nil {
			return err
		}
	}
	for _, h := range claiming {
		if err := h.confirm(ctx); err != nil {
			return err
		}
	}
	return nil
}

// admitForGood admits the caller to a lock that it will confirm in a moment. A pause that
// comes in between finds the job started, and leaves it alone.
func (h *holding) admitForGood(ctx context.Context) error {
	f := h.bucket.file(h.main.key) // the renewals are using the caller's own
	p := h.bucket.policy(storePatience)
	p.RetryAll = true
	if err := f.look(ctx, p); err != nil {
		return err
	}
	if err := h.readmit(f); err != nil {
		return err
	}
	h.options.ignorePause = true
	return nil
}

// readmit returns nil if f still shows the caller's lease, and its job may still start.
func (h *holding) readmit(f *file) error {
	if v := f.view(); !h.owns(v) || v.Record.State != record.Held {
		return f.lostError(h.holder.ID)
	}
	return h.admit(f)
}

// confirm turns a pending record into the one under which the job starts. The caller
// may have waited for hours since it wrote that, so it is admitted afresh.
func (h *holding) confirm(ctx context.Context) error {
	if !h.pending {
		return nil
	}
	h.renewals.Stop()
	p := h.bucket.policy(storePatience)
	p.Linger, p.RetryAll = linger, true
	if h.file != h.main && h.waited {
		// A pause is in the main object, which the holder of a slot has not seen since.
		if err := h.main.look(ctx, p); err != nil {
			return err
		}
		if err := h.refuseIfPaused(h.main); err != nil {
			return err
		}
	}
	if h.file.view().Paused() {
		h.file.Forget() // that was at the last renewal, and a refusal must rest on the present state
	}
	err := h.file.update(ctx, p, func(v record.View) (edit, error) {
		if err := h.readmit(h.file); err != nil {
			return edit{}, err
		}
		return h.enter(v.Carried(), false)
	})
	if err != nil {
		return err
	}
	// What the caller has seen of other objects counts only if its lease never lapsed.
	if h.bucket.clock.Now() >= h.renewals.Deadline() {
		return &LostError{Status: h.file.blankStatus(), Reason: "the lease ran out before the job could start"}
	}
	if err := h.noteEntry(ctx, p); err != nil {
		return err
	}
	h.startRenewing()
	return nil
}

// withdrawalTime is how long after its claim a caller may find that its work cannot begin,
// and have withdrawn it. On Cloud Storage that write has to wait a second.
const withdrawalTime = 3 * time.Second

// doubtFreshClaim turns being outdated into being busy while the higher sequence may yet
// be withdrawn. The callers behind a build see its claim at once, and if they all left and
// it then never started, nothing would be deployed.
func (h *holding) doubtFreshClaim(f *file, err error) error {
	skip, ok := errors.AsType[*SkippedError](err)
	if !ok || !skip.Outdated || h.over(h.doubtUntil()) {
		return err
	}
	if s := skip.Status; s.State == Held && s.HeldFor < withdrawalTime && s.Holder.ID == f.view().Record.Sequence.By {
		return &BusyError{Status: s, inDoubt: true}
	}
	return err
}

// doubtUntil allows even a caller who does not wait to see one claim withdrawn.
func (h *holding) doubtUntil() clock.Instant { return max(h.waitUntil, h.began+withdrawalTime) }
