//go:build linux

package process

import "testing"

func TestFailureAnywhereInAPipelineFailsTheScript(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"sh", "bash"} {
		t.Run(shell, func(t *testing.T) {
			s := newScene(t)
			s.need("bash")
			s.env = append(s.env, "SHELL="+shell)
			s.run("-c", "(exit 3) | cat").expect(3)
			s.run("-c", "set +o pipefail; (exit 3) | cat").expect(0).expectSilence()
		})
	}
}

func TestBashInPlaceOfDashKeepsItsEcho(t *testing.T) {
	s := newScene(t)
	const script = `echo 'a\tb' | cat`
	if got, want := s.run("-c", script).expect(0).output(), s.shell(script).expect(0).output(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
