package boottime

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// A test cannot suspend the machine, but it can ask which clock the timer uses.
func TestKernelTimerCountsSuspend(t *testing.T) {
	timer, ok := newTimer(func() {}).(*kernelTimer)
	if !ok {
		t.Skip("this kernel has no timerfd on CLOCK_BOOTTIME")
	}
	defer timer.Close()
	info, err := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", timer.fd))
	if err != nil || !strings.Contains(string(info), "clockid: 7\n") {
		t.Errorf("not on CLOCK_BOOTTIME: %s %v", info, err)
	}
}
