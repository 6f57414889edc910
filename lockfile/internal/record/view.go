package record

import (
	"bytes"
	"cmp"
	"errors"
	"time"
)

const (
	// expirySlack covers Date and Last-Modified having one-second resolution and
	// coming from different servers.
	expirySlack = 2 * time.Second
	// javaLease is how long the Java cloud-lock library honours its own lock.
	javaLease = Span(2 * time.Minute)
)

// A Content is the kind of thing that stands at a lock's key.
type Content int

const (
	Absent Content = iota
	Ours
	FromJava
	FromNewer
	Damaged
	Unrelated
)

// A View is a lock object at one moment, judged on the store's clock alone.
type View struct {
	Content Content
	// Record is set for Ours, and is an empty free record for Absent.
	Record *Record
	// Damage says what is wrong with a damaged record.
	Damage error
	// Date is the store's clock at that moment, and Modified at the last write.
	Date, Modified time.Time
}

// Nothing returns the view of a missing object, without its times.
func Nothing() View { return View{Content: Absent, Record: &Record{State: Free}} }

// Parse returns the view of a body, without its times.
func Parse(body []byte) View {
	r, err := Decode(body)
	switch {
	case err == nil:
		return View{Content: Ours, Record: r}
	case errors.Is(err, errNewer):
		return View{Content: FromNewer}
	case !errors.Is(err, errNotARecord):
		return View{Content: Damaged, Damage: err}
	case isJavaTimestamp(body):
		return View{Content: FromJava}
	default:
		return View{Content: Unrelated}
	}
}

// isJavaTimestamp recognises a LocalDateTime, which omits zero seconds.
func isJavaTimestamp(body []byte) bool {
	text := string(bytes.TrimSpace(body))
	_, long := time.Parse("2006-01-02T15:04:05", text)
	_, short := time.Parse("2006-01-02T15:04", text)
	return long == nil || short == nil
}

// Garbled reports whether the object might be a proxy's page, or a reply that
// was cut short, rather than what the store holds.
func (v View) Garbled() bool { return v.Content == Unrelated || v.Content == Damaged }

// AcquiredAt returns when the holder took the lock, on the store's clock. A holder
// whose first request was the create had only its own clock to go by.
func (v View) AcquiredAt() time.Time {
	stored := v.Record.Holder.AcquiredAt
	if v.Record.Seq == 1 && !v.Modified.IsZero() && stored.Sub(v.Modified).Abs() > expirySlack {
		return Stamp(v.Modified)
	}
	return stored
}

// end returns when a span ends, given the end that the record may hold for it.
func (v View) end(s Span, stored time.Time) time.Time {
	if !stored.IsZero() {
		return stored
	}
	return v.Modified.Add(time.Duration(s)).UTC()
}

// left returns what remains of a span. It is negative once the span has ended.
func (v View) left(s Span, stored time.Time) time.Duration {
	if s == Forever {
		return time.Duration(s)
	}
	return min(time.Duration(s), v.end(s, stored).Sub(v.Date))
}

func (v View) leaseEnd() time.Time { return v.end(v.Record.TTL, v.Record.Ends.TTL) }

// LeaseLeft returns what remains of the lease, if there is one.
func (v View) LeaseLeft() time.Duration {
	if v.Content == FromJava {
		return v.left(javaLease, time.Time{})
	}
	return v.left(v.Record.TTL, v.Record.Ends.TTL)
}

// Leased reports whether somebody's lease may still be running.
func (v View) Leased() bool {
	if v.Content == FromJava {
		return v.LeaseLeft() > 0
	}
	return v.Record != nil && v.Record.State != Free && v.LeaseLeft() > -expirySlack
}

// StepRunning reports whether a job may be running under an acquired lock.
func (v View) StepRunning() bool {
	return v.Record.Step != nil && v.left(v.Record.Step.TTL, v.Record.Ends.Step) > -expirySlack
}

// HoldLeft returns what remains of a minimum hold.
func (v View) HoldLeft() time.Duration {
	if v.Record == nil {
		return 0
	}
	end := v.end(v.Record.Hold, v.Record.Ends.Hold)
	if v.Modified.Nanosecond() == 0 {
		end = end.Add(time.Second) // a time in whole seconds may be up to one too early
	}
	return max(0, v.left(v.Record.Hold, end))
}

// Busy reports whether a lease or a minimum hold keeps others from the lock.
func (v View) Busy() bool { return v.Leased() || v.HoldLeft() > 0 }

// Carried returns the record such that writing it moves no span's end. Whoever
// rewrites spans that are not their own starts from this.
func (v View) Carried() Record {
	r := v.upToDate()
	if r.HasHolder() {
		holder := *r.Holder
		holder.AcquiredAt = v.AcquiredAt()
		if holder.Kind == ByAcquire {
			holder.Lease = r.Length() // not every stored record has it
		}
		r.Holder, r.Ends.Heard = &holder, v.lastHeard()
	}
	carry := func(s Span, stored time.Time) (Span, time.Time) {
		if s == 0 || s == Forever {
			return s, time.Time{}
		}
		roundedUp := max(v.left(s, stored), 0) + time.Second
		return min(s, Span(roundedUp)), v.end(s, stored)
	}
	r.TTL, r.Ends.TTL = carry(r.TTL, r.Ends.TTL)
	if r = r.WithHold(0); v.HoldLeft() > 0 {
		r.Hold, r.Ends.Hold = carry(v.Record.Hold, v.Record.Ends.Hold)
	}
	if r = r.WithStep(nil); v.StepRunning() {
		step := *v.Record.Step
		step.TTL, r.Ends.Step = carry(step.TTL, v.Record.Ends.Step)
		r.Step = &step
	}
	return r
}

// lastHeard returns when the lease was last renewed, or revoked. A write that only
// carries it along, such as a pause, is no sign of the holder's life.
func (v View) lastHeard() time.Time {
	if ends := v.Record.Ends; !ends.TTL.IsZero() && !ends.Heard.IsZero() {
		return ends.Heard
	}
	return Stamp(v.Modified)
}

// Vacated returns the record freed by somebody other than its holder, whose run
// therefore counts as failed.
func (v View) Vacated() Record {
	r, reason, end := v.upToDate(), "its holder died", v.lastHeard()
	if v.Record.State == Revoked || v.Leased() {
		r, reason = r.Stopped(), "the lock was revoked"
	} else {
		// Its job may have run until the lease ended, so a retry's delay counts from then.
		r = r.withClaim(func(c *Claim) { c.EndedAt, c.Died = v.leaseEnd(), true })
	}
	if v.Leased() {
		end = Stamp(v.Date)
	}
	return r.Freed(&Run{EndedAt: end, Outcome: Failed, Reason: reason})
}

// Revoked returns the record that asks the holder to stop. Its lease runs on.
func (v View) Revoked() Record {
	r := v.Carried().WithHold(0)
	r.State, r.Ends.Heard = Revoked, time.Time{}
	return r
}

// Extended returns the record with a lease of at least ttl from now. Zero means
// the lease's own length.
func (v View) Extended(ttl Span) Record {
	r := v.Carried()
	r.Holder.Lease = max(v.Record.Length(), ttl)
	return r.Renewed(cmp.Or(ttl, r.Holder.Lease))
}

// Attended is Extended for a holder who counts on all of ttl from its write. A longer lease
// keeps its fixed end only while that leaves room for a write which is sent late.
func (v View) Attended(ttl Span) Record {
	r := v.Extended(ttl)
	if r.TTL/2 < ttl {
		return r.Renewed(r.TTL)
	}
	return r
}
