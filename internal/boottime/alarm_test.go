package boottime

import (
	"testing"
	"time"
)

func TestTimersRingAtTheLatestSetting(t *testing.T) {
	for name, create := range map[string]func(func()) timer{
		"native":  newTimer,
		"polling": func(ring func()) timer { return newPollingTimer(ring) },
	} {
		t.Run(name, func(t *testing.T) {
			rang := make(chan time.Duration, 8)
			timer := create(func() { rang <- Now() })
			defer timer.Close()
			for _, wait := range []time.Duration{pollInterval + 20*time.Millisecond, -Never} {
				at := Now() + wait
				timer.Set(Never)
				timer.Set(at)
				select {
				case now := <-rang:
					if now < at {
						t.Errorf("rang %v early", at-now)
					}
				case <-time.After(30 * time.Second):
					t.Fatalf("an alarm set %v ahead did not ring", wait)
				}
			}
		})
	}
}
