package lockfile_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// exclusion is what the judge of overlaps and fences knows.
type exclusion struct {
	tenures []*tenure
	// grants have the time at which another holder first came in their way, if any has.
	grants map[occupant]time.Time
	// waived holds the IDs whose exclusion a forced operation gave up, and
	// waivedUntil covers the delete that one may have let loose.
	waived      map[string]bool
	waivedUntil time.Time
	// givenUp holds the IDs to which an extension promises nothing any more.
	givenUp   map[string]bool
	revokedAt map[occupant]time.Time
	fences    map[seat]uint64
}

func newExclusion() exclusion {
	return exclusion{
		grants: map[occupant]time.Time{}, waived: map[string]bool{}, givenUp: map[string]bool{},
		revokedAt: map[occupant]time.Time{}, fences: map[seat]uint64{},
	}
}

type occupant struct {
	seat
	id string
}

// A tenure is a stretch of time for which somebody counts on a seat: a running job,
// or the lease that Acquire or Extend promised.
type tenure struct {
	occupant
	job          bool
	since, until time.Time
}

func (s seat) excludes(other seat) bool {
	return s.lock == other.lock && (s.slot == "" || other.slot == "" || s.slot == other.slot && s.slot != someSlot)
}

// judgeChange notes whose exclusion a change gives up, and whose lease it revokes.
func (w *world) judgeChange(by *process, s seat, old, next *blob) {
	now, gone := time.Now(), next == nil || next.byHand
	if by == nil || by.waives || next == nil && now.Before(w.waivedUntil) {
		w.waived[old.field("id")] = true
		if s.slot == "" && (gone || by.destroying) {
			w.waiveSlots(s.lock) // the list of slots goes with the main object
		}
	}
	if by != nil && by.waives && old.field("state") == "closing" {
		w.waivedUntil = now.Add(signatureLife + time.Minute)
	}
	w.judgeClosing(by, s, old, next)
	if gone {
		if by != nil && !by.destroying && now.After(w.waivedUntil) && old.has(`"keep":true`) {
			w.violate("%s was kept, and is deleted", s)
		}
		delete(w.fences, s)
	}

	if by != nil && by.call != nil && next.field("state") == "held" {
		by.call.wishFor(s.lock).renewedAt = now
	}

	if last := (occupant{s, old.field("id")}); !w.waived[last.id] && (last.id != next.field("id") || next.field("state") == "closing") {
		// Whether somebody then takes the seat in time to overlap is a matter of luck.
		if slices.ContainsFunc(w.tenures, func(t *tenure) bool { return t.occupant == last && t.until.After(now) }) {
			w.violate("%s is taken from a holder who still counts on it", s)
		}
	}

	holder := occupant{s, next.field("id")}
	if holder.id != old.field("id") {
		delete(w.revokedAt, holder) // a caller who never learnt of its first lease may take another
	}
	if next.field("state") == "revoked" {
		if w.revokedAt[holder].IsZero() {
			w.revokedAt[holder] = now
		}
		if next.has(`"step"`) {
			w.endPromises(holder.id) // the step will free the lock when it has stopped
		}
	}
}

// judgeClosing checks that nobody holds an object whose delete may still arrive.
// Whether that delete then hits a job is a matter of luck.
func (w *world) judgeClosing(by *process, s seat, old, next *blob) {
	wasClosing := old.field("state") == "closing"
	switch state := next.field("state"); {
	case state == "closing" && wasClosing:
		next.closedAt = old.closedAt
	case state == "closing":
		next.closedAt = time.Now()
	case state == "held" && wasClosing && by != nil && time.Since(old.closedAt) < deleteLife(old):
		w.violate("%s is held %s after it was closed", s, time.Since(old.closedAt))
	}
}

// deleteLife is how long the delete after a closing record is valid: a release backdates it.
func deleteLife(closing *blob) time.Duration {
	if lease, _ := time.ParseDuration(closing.field("ttl")); lease > signatureLife {
		return signatureLife
	}
	return time.Minute
}

func (w *world) waiveSlots(lock string) {
	for key, b := range w.blobs {
		if s, ok := seatAt(key); ok && s.lock == lock {
			w.waived[b.field("id")] = true
		}
	}
}

func (w *world) endPromises(id string) {
	w.givenUp[id] = true
	w.tenures = slices.DeleteFunc(w.tenures, func(t *tenure) bool { return t.id == id && !t.job })
}

// occupy checks that a tenure overlaps no other. It reports whether the tenure counts.
func (w *world) occupy(t *tenure) bool {
	t.since = time.Now()
	void := func(t *tenure) bool { return !t.until.After(time.Now()) || w.waived[t.id] }
	if void(t) || !t.job && w.givenUp[t.id] {
		return false
	}
	w.tenures = slices.DeleteFunc(w.tenures, void)
	for _, other := range w.tenures {
		if t.excludes(other.seat) && (other.id != t.id || other.job && t.job) {
			w.violate("overlap: %s is given out while the holder of %s has %s left (job: %v)", t.seat, other.seat, time.Until(other.until), other.job)
		}
	}
	for g, passedAt := range w.grants {
		if t.excludes(g.seat) && g.id != t.id && passedAt.IsZero() {
			w.grants[g] = t.since
		}
	}
	w.tenures = append(w.tenures, t)
	return true
}

func (w *world) judgeFence(s seat, fence uint64) {
	if last := w.fences[s]; last > 0 && fence <= last && s.slot != someSlot {
		w.violate("fence %d follows %d in %s", fence, last, s)
	}
	w.fences[s] = fence
}

// seatFor returns the seat that a caller was told it has, if that is what it asked for.
func (w *world) seatFor(i item, slot string) seat {
	switch {
	case i.exclusive():
		return seat{lock: i.lock}
	case i.named() && slot != someSlot && !slices.Contains(i.pool(), slot):
		w.violate("a caller for %s is given the slot %q", order{i}, slot)
	}
	return seat{i.lock, slot}
}

// A grant is what Acquire has given out.
type grant struct {
	id    string
	seats []seat
}

// judgeGrant takes the answer of an Acquire that has succeeded.
func (p *process) judgeGrant(c *call, statuses []lockfile.Status) *grant {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := &grant{id: statuses[0].Holder.ID}
	p.note(fmt.Sprint("host ", p.number, " acquires ", c.order))
	p.count(c.order)
	p.tally.unattended++
	ttl := min(c.order[0].TTL, 3*p.ttl)
	until := c.began.Add(ttl)
	if p.undisturbed {
		until = time.Now().Add(ttl / 3) // however long it has waited
	}
	c.offered, c.started, c.ended = true, true, true
	for i, x := range c.wishes {
		s := p.seatFor(x.item, statuses[i].Slot)
		g.seats = append(g.seats, s)
		p.grants[occupant{s, g.id}] = time.Time{}
		if p.occupy(&tenure{occupant: occupant{s, g.id}, until: until}) {
			p.judgeFence(s, statuses[i].Fence)
			p.judgeStart(x)
			p.judgeTurn(x, s)
		}
	}
	return g
}

// judgeExtension also checks that no lease is revived once another holder has passed
// it, even if that holder has gone by now.
func (w *world) judgeExtension(g *grant, s seat, began time.Time, ttl time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.note("an extension of " + s.String() + " is confirmed")
	if passedAt := w.grants[occupant{s, g.id}]; !passedAt.IsZero() && passedAt.Before(began) && !w.waived[g.id] {
		w.violate("the lease of %s is revived %s after another holder passed it", s, time.Since(passedAt))
	}
	w.occupy(&tenure{occupant: occupant{s, g.id}, until: began.Add(ttl)})
}

// seats returns where the process's job runs. A lease names only its first slot.
func (p *process) seats(lease *lockfile.Lease) (seats []seat) {
	if p.under != nil {
		return p.under.seats
	}
	slot := lease.Slot()
	for _, i := range p.call.order {
		if !i.named() {
			seats = append(seats, p.seatFor(i, someSlot))
			continue
		}
		seats, slot = append(seats, p.seatFor(i, slot)), someSlot
	}
	return seats
}

// startJob shows a job that starts now to every judge.
func (p *process) startJob(lease *lockfile.Lease, until time.Time) (*jobEnd, []*tenure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c, seats := p.call, p.seats(lease)
	p.count(c.order)
	p.note(fmt.Sprint("host ", p.number, " starts job ", p.tally.acquisitions, " in ", seats))
	end := &jobEnd{number: p.tally.acquisitions}
	c.started = true

	var tenures []*tenure
	for i, s := range seats {
		t := &tenure{occupant: occupant{s, lease.ID()}, job: true, until: until}
		tenures = append(tenures, t)
		counts := p.occupy(t)
		if p.under != nil {
			continue
		}
		p.ran[s] = append(p.ran[s], end)
		if counts {
			p.judgeStart(c.wishes[i])
			p.judgeTurn(c.wishes[i], s)
		}
		if counts && i == 0 {
			p.judgeFence(s, lease.Fence())
		}
	}
	end.tenure = tenures[0]
	return end, tenures
}

func (w *world) count(o order) {
	one := func(counts bool) int {
		if counts {
			return 1
		}
		return 0
	}
	w.tally.add(tally{
		acquisitions: 1, several: one(len(o) > 1), undisturbed: one(w.undisturbed),
		inSlot:    one(slices.ContainsFunc(o, item.named)),
		tracked:   one(slices.ContainsFunc(o, item.tracked)),
		shared:    one(slices.ContainsFunc(o, func(i item) bool { return i.Shared })),
		sequenced: one(slices.ContainsFunc(o, func(i item) bool { return i.Sequence != nil })),
	})
}

// work stands for the guard and a job that ignores TERM. The job dies at the last
// deadline that the process passed on, even while the process is paused.
func (p *process) work(lease *lockfile.Lease, length time.Duration, result error) error {
	deadline := func() time.Time {
		left := time.Duration(float64(lease.Remaining()) / p.rate)
		p.judgeDeadline(left)
		return time.Now().Add(left)
	}
	until := deadline()
	if !until.After(time.Now()) || p.ctx.Err() != nil {
		return lockfile.ErrNotStarted
	}
	finish := time.Now().Add(length)
	until = earlier(finish, until)
	end, tenures := p.startJob(lease, until)

	for time.Now().Before(until) {
		timer := time.NewTimer(time.Until(until))
		select {
		case <-timer.C:
		case <-lease.Renewed():
			time.Sleep(time.Microsecond)
			if next := deadline(); time.Now().Before(until) && p.ctx.Err() == nil {
				until = earlier(finish, next)
				p.prolong(tenures, until)
			}
		}
		timer.Stop()
	}
	p.resume()

	p.mu.Lock()
	defer p.mu.Unlock()
	if end.err = result; until.Before(finish) {
		end.err = context.DeadlineExceeded
	}
	p.call.succeeded = end.err == nil
	return end
}

// judgeDeadline checks that a job is not given longer than the store has given its
// leases. That shows a deadline which is too late even if nobody happens to take over.
func (p *process) judgeDeadline(left time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, x := range p.call.wishes {
		if excess := left - time.Until(x.renewedAt.Add(x.order[0].TTL)); excess > 0 {
			p.violate("host %d counts on %s for %s longer than its lease", p.number, x.lock, excess)
		}
	}
}

func (w *world) prolong(tenures []*tenure, until time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range tenures {
		t.until = until
		if at := w.revokedAt[t.occupant]; !at.IsZero() && until.Sub(at) > 4*w.ttl {
			w.violate("a job goes on long after its lease of %s was revoked", t.seat)
		}
	}
}
