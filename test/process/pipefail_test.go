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

func TestAPipelineIsRefusedUnderAShellThatWouldHideItsFailure(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"fish", "ksh"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			shell := s.path(name)
			// Like those shells, this one takes -c and has no pipefail.
			s.write(name, "#!/bin/sh\n[ \"$1\" = -c ] && exec /bin/sh \"$@\"\n")
			s.env = append(s.env, "SHELL="+shell)
			s.run("-c", "false | touch ran").expect(64, "no pipefail", "SHELL=/bin/bash")
			s.run("-c", "false || exit 3").expect(3)

			s.write("crontab", "SHELL="+shell+"\n"+everySecond("dump", "false | touch ran"))
			s.cronCommand().start().expect(64, "crontab:3", "no pipefail")
			if s.exists("ran") {
				t.Error("the pipeline ran")
			}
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
