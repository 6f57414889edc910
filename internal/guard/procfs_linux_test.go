package guard

import (
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

func TestProcessNameCannotForgeFieldsOrControlCharacters(t *testing.T) {
	stat := "42 (a) Z 1 1 (\x1b\n) S 7 8 9 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 123456 0 0\n"
	p, ok := parseStat(42, []byte(stat))
	if !ok || p.parent != 7 || p.group != 8 || p.startTick != 123456 || p.zombie {
		t.Errorf("got %#v, %v", p, ok)
	}
	if got, want := p.String(), "a) Z 1 1 (?? (42)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, cut := range []string{"", "42 (a", "42 (a) S 7"} {
		if _, ok := parseStat(42, []byte(cut)); ok {
			t.Errorf("accepted %q", cut)
		}
	}
}

func TestRecycledPIDIsNotSignalled(t *testing.T) {
	stranger := exec.Command("sleep", "99")
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	listed := new(tree).list()
	i := slices.IndexFunc(listed, func(p process) bool { return p.pid == stranger.Process.Pid })
	if i < 0 {
		t.Fatalf("the child is not among %v", listed)
	}
	predecessor := listed[i]
	predecessor.startTick--
	predecessor.signal(syscall.SIGKILL)
	listed[i].signal(syscall.SIGTERM)
	if err := stranger.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("the process ended with %v, want only the TERM that was meant for it", err)
	}
}
