package lockfile

import (
	"cmp"
	"context"
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/clock"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/queue"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/slot"
)

// A scan is a waiter's reading of slots. Only the first who wants a slot reads it while
// the lock stays full, so that waiting costs the same however many slots there are.
type scan struct {
	// sight was worked out for these rivals.
	sight  *queue.Sight
	rivals []queue.Waiter
	// readIn has the number of the look that last read each slot.
	readIn map[string]int
	// hasSwept is set once the waiter has read all its own slots in one look. From then on
	// it reads a few in each, for which credit has built up since creditAt.
	hasSwept bool
	credit   float64
	creditAt clock.Instant
}

func (l *line) sight() queue.Sight {
	if l.queue.me.Want.Shared && l.readersFit() {
		return queue.Sight{}
	}
	rivals := l.queue.rivals()
	if s := &l.scan; s.sight == nil || !slices.EqualFunc(rivals, s.rivals, func(a, b queue.Waiter) bool { return a.Want.Equal(b.Want) }) {
		s.sight, s.rivals = new(queue.SightOf(rivals, l.queue.me.Want)), rivals
	}
	return *l.scan.sight
}

// freeSlots reads some of the slots that decide whose turn it is, and returns the free ones.
func (l *line) freeSlots(ctx context.Context, p object.Policy) ([]string, error) {
	sight, needed := l.sight(), 1
	if l.mustJoinFirst() {
		if needed += spareSlots; len(sight.Own)+len(sight.Contested) < needed {
			// The caller cannot go yet, but may begin to count how long its rivals let their turn pass.
			return l.findFree(ctx, p, sight.Contested, 1, func() int { return 1 })
		}
	}
	free, err := l.findFree(ctx, p, sight.Own, l.scan.allowance(l, len(sight.Own)), func() int { return needed })
	if err != nil || len(free) > 0 {
		return free, err
	}

	// A waiter goes beside its rivals if it finds a slot for each of them too. To see
	// that the first of them lets its turn pass, one is enough.
	rivals := func() int { return len(l.queue.rivals()) }
	switch mayGoBeside := rivals() < len(sight.Contested) || l.queue.me.Want.Whole(); {
	case mayGoBeside && l.isAlert():
		return l.findFree(ctx, p, sight.Contested, 1+min(len(sight.Contested)/slotsAtOnce, 2), func() int { return rivals() + needed })
	case len(sight.Watched) == 0 && (l.looks == 1 || l.watch.Suspects() || !l.queue.joined && !l.watch.AwaitsBeats()):
		return l.findFree(ctx, p, sight.Contested, 1, func() int { return 1 })
	default:
		return l.findFree(ctx, p, sight.Watched, 1, func() int { return len(sight.Watched) })
	}
}

// allowance returns how many of its own slots the waiter reads in this look.
func (s *scan) allowance(l *line, own int) int {
	now := l.h.bucket.clock.Now()
	elapsed, sweeps := now-s.creditAt, !s.hasSwept || l.h.over(l.h.waitUntil)
	s.creditAt, s.hasSwept = now, own > 0
	if sweeps {
		return own
	}
	s.credit = min(s.credit+elapsed.Seconds()*l.pace.SlotsPerSecond(now, own), slotsAtOnce)
	allowed := int(s.credit)
	s.credit -= float64(allowed)
	return min(allowed, own)
}

// findFree reads the slots that were free at the last look, and count more of those that
// it has not read for longest. It goes on for as long as many turn out to be free, and
// stops once it has found enough.
func (l *line) findFree(ctx context.Context, p object.Policy, names []string, count int, enough func() int) (free []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	var wasFree, rest []string
	for _, name := range names {
		if l.scan.readIn[name] > 0 && len(wasFree) < enough() && l.isFree(name) {
			wasFree = append(wasFree, name)
		} else {
			rest = append(rest, name)
		}
	}
	// Slots fill up from the first, so a waiter who began there would miss the free ones.
	start := int(l.h.bucket.clock.Random() * float64(len(rest)))
	rest = slices.Concat(rest[start:], rest[:start])
	slices.SortStableFunc(rest, func(a, b string) int { return cmp.Compare(l.scan.readIn[a], l.scan.readIn[b]) })
	unread := slices.Concat(wasFree, rest)

	for count += len(wasFree); min(count, len(unread)) > 0 && len(free) < enough(); {
		batch := unread[:min(count, len(unread), slotsAtOnce)]
		unread, count = unread[len(batch):], count-len(batch)
		if err := l.h.slots.read(ctx, p, batch); err != nil {
			return nil, err
		}
		fresh := 0
		for _, name := range batch {
			l.scan.readIn[name] = l.looks
			served := l.noteHolder(l.h.slots.file(name), slot.Want{Pool: []string{name}})
			if l.isFree(name) {
				free = append(free, name)
			}
			if served || l.isFree(name) {
				fresh++
			}
		}
		if 4*fresh >= len(batch) {
			count = max(count, 2*len(batch), 3)
		}
	}
	// All waiters share out the slots in the same order, so that few collide.
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(free, name) }), nil
}

func (l *line) isFree(name string) bool {
	f := l.h.slots.file(name)
	return !l.h.slots.isOutOfService(name) && (!f.view().Busy() || l.h.owns(f.view()))
}
