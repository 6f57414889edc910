//go:build unix

package recipes

import (
	"path"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func testService(t *testing.T, text string) {
	setting := func(name string) string { return find(t, `(?m)^`+name+`=(.*)$`, text) }
	number := func(name string) int {
		n, err := strconv.Atoi(setting(name))
		check(t, err)
		return n
	}
	if mode := setting("KillMode"); mode != "mixed" {
		t.Errorf("KillMode is %s, but only cloudlock should get the TERM", mode)
	}
	requireTimeToRelease(t, setting("ExecStart"), time.Duration(number("TimeoutStopSec"))*time.Second)
	stopped := number("SuccessExitStatus")

	s := newScene(t)
	argv := strings.Fields(s.confine(setting("ExecStart")))
	daemon := argv[len(argv)-1]
	s.stub(daemon)
	start := func() *process { return s.start(argv, setting("Environment"), holding) }

	leader := start().untilRan(1)
	standby := start().untilWaiting()
	start().untilWaiting().signal(syscall.SIGTERM).exits(stopped)
	s.wantRan(path.Base(daemon))

	leader.signal(syscall.SIGTERM).exits(stopped)
	standby.untilRan(2).signal(syscall.SIGTERM).exits(stopped)
	s.wantRan(path.Base(daemon), path.Base(daemon))
	s.wantReleased()
}
