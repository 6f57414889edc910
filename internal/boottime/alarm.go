package boottime

import (
	"sync"
	"time"
)

// horizon is further off than any deadline, yet fits a 32-bit timespec.
const horizon = 30 * 365 * 24 * time.Hour

// Never is an instant that the clock does not reach.
const Never = 2 * horizon

// After returns the instant d after t, without overflowing.
func After(t, d time.Duration) time.Duration { return t + min(d, horizon) }

// An Alarm is a timer on this clock: it rings on time although the machine was
// suspended in between. It may also ring for an earlier setting, so the
// receiver checks Now.
type Alarm struct {
	C <-chan struct{}
	timer
}

type timer interface {
	// Set makes the alarm ring at an instant, replacing the previous one.
	Set(at time.Duration)
	// Close frees the alarm.
	Close()
}

// NewAlarm returns an alarm that is not set.
func NewAlarm() *Alarm {
	c := make(chan struct{}, 1)
	return &Alarm{C: c, timer: newTimer(func() {
		select {
		case c <- struct{}{}:
		default:
		}
	})}
}

// pollInterval bounds how late a pollingTimer rings after a suspend.
const pollInterval = 500 * time.Millisecond

// pollingTimer serves where the kernel has no timer on this clock.
type pollingTimer struct {
	ring func()

	mu   sync.Mutex
	at   time.Duration
	next *time.Timer
}

func newPollingTimer(ring func()) *pollingTimer {
	t := &pollingTimer{ring: ring, at: Never}
	t.next = time.AfterFunc(Never, t.check)
	return t
}

func (t *pollingTimer) Set(at time.Duration) {
	t.mu.Lock()
	t.at = at
	t.mu.Unlock()
	t.check()
}

func (t *pollingTimer) Close() { t.Set(Never) }

func (t *pollingTimer) check() {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch left := t.at - Now(); {
	case t.at == Never:
		t.next.Stop()
	case left <= 0:
		t.ring()
	default:
		t.next.Reset(min(left, pollInterval))
	}
}
