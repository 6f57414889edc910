package timetable

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A scene is a timetable that begins at 00:00:30, on a wall clock that can be set.
type scene struct {
	*testing.T
	sets   chan []Entry
	offset atomic.Int64
	stop   context.CancelFunc
	ended  atomic.Bool

	mu     sync.Mutex
	events []string
}

func inScene(t *testing.T, play func(*scene)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(30 * time.Second)
		ctx, stop := context.WithCancel(t.Context())
		s := &scene{T: t, sets: make(chan []Entry), stop: stop}
		go func() {
			Run(ctx, s.now, s.sets)
			s.ended.Store(true)
		}()
		play(s)
		stop()
		time.Sleep(time.Hour)
	})
}

func (s *scene) now() time.Time { return time.Now().Add(time.Duration(s.offset.Load())) }

func (s *scene) note(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event+"@"+s.now().UTC().Format("15:04:05.999"))
}

// everyMinute is an entry whose calls do work, after they have been noted.
func (s *scene) everyMinute(key string, work func(context.Context)) Entry {
	return Entry{
		Key:  key,
		Next: func(t time.Time) time.Time { return t.Truncate(time.Minute).Add(time.Minute) },
		Call: func(ctx context.Context) { s.note(key); work(ctx) },
	}
}

func taking(d time.Duration) func(context.Context) { return func(context.Context) { time.Sleep(d) } }

func (s *scene) expectWithin(d time.Duration, want string) {
	s.Helper()
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.events, " "); got != want {
		s.Errorf("got %q, want %q", got, want)
	}
	s.events = nil
}

func TestCallsComeAtTheStartAndThenOnTime(t *testing.T) {
	inScene(t, func(s *scene) {
		time.Sleep(300 * time.Millisecond)
		s.sets <- []Entry{s.everyMinute("a", taking(7*time.Second))}
		s.expectWithin(3*time.Minute, "a@00:00:30.3 a@00:01:00 a@00:02:00 a@00:03:00")
	})
}

func TestAJumpForwardOrASleepLeadsToOneCall(t *testing.T) {
	inScene(t, func(s *scene) {
		s.sets <- []Entry{s.everyMinute("a", taking(0))}
		s.expectWithin(0, "a@00:00:30")
		s.offset.Store(int64(5 * time.Hour))
		s.expectWithin(time.Minute, "a@05:00:31 a@05:01:00")
	})
}

func TestCallsGoOnAfterAJumpBack(t *testing.T) {
	inScene(t, func(s *scene) {
		s.offset.Store(int64(5 * time.Hour))
		s.sets <- []Entry{s.everyMinute("a", taking(0))}
		s.expectWithin(0, "a@05:00:30")
		s.offset.Store(0)
		s.expectWithin(2*time.Minute, "a@00:01:00 a@00:02:00")
	})
}

func TestCallsNeverPileUp(t *testing.T) {
	inScene(t, func(s *scene) {
		stuck := make(chan struct{})
		s.sets <- []Entry{s.everyMinute("a", func(context.Context) { <-stuck })}
		s.expectWithin(10*time.Minute, "a@00:00:30 a@00:01:00")
		close(stuck)
		s.expectWithin(time.Minute, "a@00:10:30 a@00:11:00")
	})
}

func TestANewSetEndsOnlyWhatItLacks(t *testing.T) {
	inScene(t, func(s *scene) {
		untilEnded := func(key string) Entry {
			return s.everyMinute(key, func(ctx context.Context) { <-ctx.Done(); s.note(key + " ended") })
		}
		s.sets <- []Entry{untilEnded("a")}
		s.expectWithin(time.Second, "a@00:00:30")
		s.sets <- []Entry{untilEnded("a"), untilEnded("b")}
		s.expectWithin(time.Second, "b@00:00:31")
		s.sets <- []Entry{untilEnded("a")}
		s.expectWithin(time.Minute, "b ended@00:00:32 a@00:01:00")
	})
}

func TestTheEndWaitsForCallsAndMakesNoMore(t *testing.T) {
	inScene(t, func(s *scene) {
		s.sets <- []Entry{s.everyMinute("a", taking(5*time.Minute))}
		s.expectWithin(2*time.Minute, "a@00:00:30 a@00:01:00")
		s.stop()
		if s.expectWithin(3*time.Minute, ""); s.ended.Load() {
			t.Error("Run returned during a call")
		}
		if s.expectWithin(time.Minute, ""); !s.ended.Load() {
			t.Error("Run did not return")
		}
	})
}
