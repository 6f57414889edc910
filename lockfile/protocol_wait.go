package lockfile

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/queue"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

const (
	// maxHolderSize bounds the labels, with the rest of what describes a holder.
	maxHolderSize = 8 << 10
	// raceTime is how long even a caller who does not wait gives another, who arrived
	// with it and is still taking its locks, to go on or to give way.
	raceTime = 3 * time.Second
	// restartPause lies between two tries to take all of a caller's locks.
	restartPause = 200 * time.Millisecond
)

// A standing is what a caller has gained at one lock, and keeps if it has to start over.
type standing struct {
	// ticket is its place in the queue, once it has one.
	ticket int64
	// hasBeenRead is shared by the lock's objects. contested is set once somebody has been
	// in the caller's way, and entered once it has been in the record.
	hasBeenRead        atomic.Bool
	contested, entered bool
	warnedOfDamage     bool
}

// An attempt returns nil once the caller has what it is waiting for.
type attempt func(context.Context, object.Policy) error

// waitForTurn returns nil once the caller is in the record of the lock or of a slot.
func (h *holding) waitForTurn(ctx context.Context) error {
	if _, err := encodeWithin(record.Record{Holder: &h.holder}, maxHolderSize); err != nil {
		return err
	}
	if h.isStep() {
		return h.repeat(ctx, h.waitUntil, h.takeStep)
	}
	try := h.takeAny
	if h.options.Wait > 0 {
		h.line = newLine(h)
		try = h.line.takeInTurn
	}
	err := h.repeat(ctx, h.waitUntil, try)
	if h.line != nil {
		q := h.line.queue
		if h.standing.ticket, h.line = q.me.Ticket, nil; q.writes > 0 {
			h.handle.leaving.Go(func() { q.leave(ctx) }) // the job need not wait for this
		}
	}
	if err == nil {
		h.standing.entered = true
		h.warnOfDamagedSlots(ctx)
	}
	return err
}

// takeAny tries for the whole lock, or for any slot that will do, ignoring the queue.
func (h *holding) takeAny(ctx context.Context, p object.Policy) error {
	if want := h.options.want(); !want.Whole() {
		return h.takeAnySlot(ctx, p, want.Shuffled(h.bucket.clock.Random))
	}
	return h.claim(ctx, p, h.main)
}

// repeat repeats an attempt while the lock is busy or the store is failing, until
// the given instant or the end of the caller's period.
func (h *holding) repeat(ctx context.Context, until clock.Instant, try attempt) error {
	c := h.bucket.clock
	var pace queue.Pace
	failures := 0
	p := h.bucket.policy(storePatience)
	p.Linger = linger
	p.OnFailure = func(err error) {
		h.standing.contested = h.standing.contested || FaultOf(err) == Conflict
		h.waited = h.waited || h.options.Wait > 0 && FaultOf(err) != Conflict
	}

	for ctx.Err() == nil {
		err := try(ctx, p)
		busy, isBusy := errors.AsType[*BusyError](err)
		if isBusy {
			if err := h.checkLaterWork(ctx); err != nil {
				return err
			}
			if busy.Status.isAboutToStart() && h.periodic() {
				until = max(until, h.began+raceTime) // the other is probably about to do this period
			}
		}
		if isBusy && busy.inDoubt {
			until = max(until, h.doubtUntil())
		} else if err == nil || isOtherSchedule(err) || isBusy && busy.passed || h.over(until) {
			return err
		}

		var pause time.Duration
		switch {
		case isBusy:
			h.standing.contested, failures, p.Until = true, 0, c.After(storePatience)
			if h.line == nil {
				pause = nextPause(c, &pace, 0, busy.Status)
			} else {
				pause, busy.Status.Place = h.line.stand(ctx, busy.Status)
			}
			if h.options.OnWait != nil && h.options.Wait > 0 {
				h.options.OnWait(busy.Status)
			}
		case h.mayPass(err):
			if failures == 0 && !h.silent {
				h.bucket.log.Warn("still waiting, but the store is failing", "error", err)
			}
			pause = c.Backoff(failures, time.Second)
			failures++
		default:
			return err
		}
		h.waited = true
		_ = c.SleepUntil(ctx, min(until, c.After(pause))) // the loop looks at ctx
	}
	return context.Cause(ctx)
}

// mayPass reports whether a wait should ride out err. A store that has answered
// properly is down when it fails, whatever the failure looks like.
func (h *holding) mayPass(err error) bool {
	request, isRequest := errors.AsType[*requestError](err)
	hasBeenRead, contested := h.standing.hasBeenRead.Load(), h.standing.contested
	switch {
	case is[lastingDamage](err):
		return false
	case h.bucket.Classify(err).Transient():
		return true
	case isGarbled(err):
		return hasBeenRead
	case !isRequest:
		return false
	case request.verb == reading:
		// A conflict also shows that the store has answered, unless it calls every
		// request one, which makes this read Unusable.
		hasAnswered := hasBeenRead || contested && FaultOf(err) != Unusable
		return hasAnswered
	case FaultOf(err) == NoCredentials && hasBeenRead:
		return true // they worked a moment ago
	default:
		// A write that is refused on a free lock has probably never been allowed.
		return contested || h.standing.entered
	}
}

// isOutage reports whether err is a failure of a store in which the caller has been able
// to take each of its locks.
func (c *call) isOutage(err error) bool {
	hadAll := !slices.ContainsFunc(c.standings, func(s *standing) bool { return !s.entered })
	return hadAll && (is[*requestError](err) || isGarbled(err))
}

// isGarbled reports whether err may be due to a proxy's page, or a reply that was cut short.
func isGarbled(err error) bool {
	return (errors.Is(err, cause.ErrDamaged) || errors.Is(err, cause.ErrUnrelated)) && !is[lastingDamage](err)
}
