package lockfile_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// operate does one of the things that people do to a lock from outside.
func (p *process) operate(r *rand.Rand) (err error) {
	name := pick(r, p.locks...)
	switch r.IntN(8) {
	case 0, 1, 2:
		err = p.unlock(r, name)
	case 3, 4, 5:
		p.waives, p.destroying = p.forced && r.IntN(2) == 0, true
		_, err = p.lock(name).Destroy(p.ctx, lockfile.DestroyOptions{Held: p.waives})
	case 6:
		p.pausing = &pause{asked: time.Now(), length: between(r, 5*time.Second, 5*time.Second+3*p.ttl)}
		_, err = p.lock(name).Pause(p.ctx, p.pausing.length, "maintenance")
	default:
		p.pausing = &pause{asked: time.Now()}
		_, err = p.lock(name).Resume(p.ctx)
	}
	return err
}

// unlock checks that every job which it set out to stop has stopped when it returns.
func (p *process) unlock(r *rand.Rand, name string) error {
	target := seat{lock: name}
	if p.slots {
		target.slot = pick(r, "", "", "1", "x")
	}
	p.waives = p.forced && r.IntN(2) == 0
	ctx, cancel := context.WithTimeout(p.ctx, between(r, time.Second, 20*time.Second))
	defer cancel()
	began := time.Now()
	found, err := p.lock(name).Unlock(ctx, lockfile.UnlockOptions{Now: p.waives, Slot: target.slot, Reason: pick(r, "", "by hand")})
	if err != nil {
		return err
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	// An exclusive caller who only waits for the slots is spared.
	waitedForSlots := found.Pending && len(found.Slots()) > 0
	for _, t := range p.tenures {
		aimedAt := t.seat == target || t.lock == name && target.slot == ""
		wasThere := t.since.Before(began) || found.Holder != nil && found.Holder.ID == t.id && !waitedForSlots
		if aimedAt && wasThere && t.job && t.until.After(time.Now()) && !p.waived[t.id] {
			p.violate("unlock of %s returned while the job in %s was running", target, t.seat)
		}
	}
	return nil
}

// attend is the operator who frees an endless lease whose holder has died.
func (w *world) attend(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(10*w.ttl + 12345):
			w.freeForever()
		}
	}
}

func (w *world) freeForever() {
	w.mu.Lock()
	blobs := maps.Clone(w.blobs)
	w.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(blobs)) {
		if s, ok := seatAt(key); ok && blobs[key].field("ttl") == "forever" {
			p := w.newHost(99).spawn()
			p.waives = true
			o := lockfile.UnlockOptions{ID: blobs[key].field("id"), Now: true}
			if w.byHand && s.slot != "" && !strings.HasPrefix(s.slot, "~") {
				o.Slot = s.slot // The list of slots may have gone. An unlisted reader holds up nobody.
			}
			_, err := p.lock(s.lock).Unlock(p.ctx, o)
			if errors.Is(err, lockfile.ErrInvalid) {
				w.fail("an endless lease cannot be ended: %v", err) // after any other error, the operator returns
			}
		}
	}
}

// putByHand has a person put a file at one of the first lock's keys for a while.
// Only with a conditional delete may that happen while the lock is in use.
func (w *world) putByHand(r *rand.Rand, length time.Duration) {
	key := w.locks[0] + pick(r, "", "", slotInfix+"1", queueSuffix)
	set := func(b *blob) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.change(nil, key, b)
	}
	var start time.Duration
	if w.traits.Delete == lockfile.DeleteIfVersion {
		start = between(r, 0, length)
	}
	w.inFlight.Go(func() {
		time.Sleep(start)
		set(&blob{data: []byte("a backup"), version: "backup", modified: w.stamp(2), byHand: true})
		time.Sleep(length / 4)
		set(nil)
	})
}
