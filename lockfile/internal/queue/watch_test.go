package queue

import (
	"slices"
	"testing"
	"time"
)

// A scene is the last of a line, who looks twice a second.
type scene struct {
	watch Watch
	now   time.Duration
}

// look repeats a look for at most limit, and returns how long it took to find somebody dead.
func (s *scene) look(look Look, limit time.Duration, ids ...string) time.Duration {
	for _, id := range append(ids, "me") {
		look.Line = append(look.Line, Waiter{ID: id})
	}
	look.Place, look.Joined = len(ids), true
	began := s.now
	for ; s.now-began < limit; s.now += closeLook {
		if look.At = s.now; slices.Contains(s.watch.Note(look).Dead, ids[0]) {
			break
		}
	}
	return s.now - began
}

var firstsTurn = map[string]string{"first": ""}

func TestAnOldAnswerDoesNotProtectTheDead(t *testing.T) {
	var s scene
	s.look(Look{}, time.Second, "first", "second")
	s.look(Look{}, time.Minute, "first", "second again")
	if took := s.look(Look{Turns: firstsTurn}, time.Minute, "first", "second again"); took != lateTurn+answerTime {
		t.Errorf("they were dropped after %s", took)
	}
}

func TestAStoreThatIsAlwaysSlowDoesNotProtectTheDead(t *testing.T) {
	var s scene
	if took := s.look(Look{Turns: firstsTurn, Late: true}, time.Minute, "first"); took > lateTurn+2*answerTime {
		t.Errorf("it was dropped after %s", took)
	}
}
