package queue

import (
	"testing"
	"time"
)

func TestSlowLooksMakeOnlyThoseBehindSleepLonger(t *testing.T) {
	pause := func(lookTime time.Duration, rivals int) time.Duration {
		p := Pace{LookTime: lookTime}
		return p.Next(0, rivals, "holder", 0)
	}
	const slow = 100 * time.Millisecond
	if got := pause(slow, 5); got < 5*slow {
		t.Errorf("the sixth sleeps for %s", got)
	}
	if got, want := pause(slow, 0), pause(0, 0); got != want {
		t.Errorf("the first sleeps for %s; want %s", got, want)
	}
	if got := pause(time.Minute, 100); got > longestPause {
		t.Errorf("the last sleeps for %s, and would be taken for dead", got)
	}
}
