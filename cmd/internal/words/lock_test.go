package words

import (
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

func TestAShortStatusHasNoEmptyBrackets(t *testing.T) {
	for command, want := range map[string]string{
		"":        "held by ann@web-1 for 3s",
		"sync.sh": "held by ann@web-1 for 3s (sync.sh)",
	} {
		holder := &lockfile.Holder{User: "ann", Host: "web-1", Command: command}
		if got := ShortStatus(lockfile.Status{State: lockfile.Held, Holder: holder, HeldFor: 3 * time.Second}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
