//go:build linux

package process

import (
	"slices"
	"syscall"
	"testing"
)

const untilAskedToStop = "trap 'exit 0' TERM INT; " + idleJob

func TestJobThatWasAskedToStopCompletesNothing(t *testing.T) {
	t.Parallel()
	for name, work := range map[string][]string{"key": {"--once=3"}, "period": {"--every=3650d", "--retry-failed"}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			holder := s.run(append(work, onSuccess, onFailure, "-c", untilAskedToStop)...)
			s.awaitJob()
			holder.signal(syscall.SIGTERM)
			holder.expect(143, "asked to stop")
			s.expectFile("told", "143 the job exited 0 after it was asked to stop, so its work does not count as done")
			s.run(append(work, "-c", "exit 3")...).expect(3)
		})
	}
	t.Run("with neither, its status stands", func(t *testing.T) {
		s := newScene(t)
		holder := s.run("-c", untilAskedToStop)
		s.awaitJob()
		holder.signal(syscall.SIGTERM)
		holder.expect(0).expectSilence()
	})
}

func TestHangUpCompletesNothingUnlessTheJobGoesOn(t *testing.T) {
	s := newScene(t)
	holder := s.run("--once=3", "--grace=1h", "-c", "trap 'exit 0' HUP; "+idleJob)
	s.awaitJob()
	holder.signal(syscall.SIGHUP)
	holder.expect(129, "asked to stop")

	holder = s.run("--once=3", "--grace=0", "-c", "trap 'sleep 1.5; exit 0' HUP; echo >ready; "+untilFinish)
	s.await("ready")
	holder.signal(syscall.SIGHUP)
	holder.expect(0)
}

func TestSignalToEveryProcessCompletesNothingIfTheJobHasItFirst(t *testing.T) {
	s := newScene(t)
	// The job's child passes the signal on a moment after the job has ended.
	s.write("job.sh", `trap 'exit 0' TERM; rm -f ended; mkfifo ended; read -r _ _ _ wrapper _ </proc/$PPID/stat
		setsid sh -c "read nothing <ended; sleep 0.03; kill $wrapper" &
		exec 9>ended; sleep 0.2 9>&-; kill $$; sleep 600`)
	// On a busy machine that moment can be too long.
	s.eventually("a run to fail", func() bool {
		return s.shell("cloudlock run --once=$$ ./job.sh; echo $?").expect(0).output() == "143\n"
	})
}

func TestCtrlCThatGoesStraightToTheJobCompletesNothing(t *testing.T) {
	s := newScene(t)
	s.write("job.sh", untilAskedToStop)
	term := s.interactive()
	term.enter("cloudlock run --once=3 ./job.sh")
	s.awaitJob()
	s.eventually("the watch for Ctrl-C", func() bool {
		return slices.ContainsFunc(s.processes(), func(pid int) bool { return status(pid, "Name") == "ctrl-c-watch" })
	})
	term.press(ctrlC)
	term.expectStatus("130")
	// A job may signal its own group to clean up.
	term.enter(`cloudlock run --once=3 -c 'trap "" TERM; sleep 0.5; kill 0; echo >ran'`)
	term.expectStatus("0")
	s.await("ran")
	s.run("--once=3", "false").expect(0)
}

func TestRunWithAKeyLastsUntilItsBackgroundCommandsEnd(t *testing.T) {
	const upload = "(echo >uploading; " + untilFinish + "; echo >uploaded) & "
	t.Parallel()
	t.Run("but stops a daemon", func(t *testing.T) {
		s := newScene(t)
		holder := s.run("--once=1", "-c", upload+"setsid sleep 999 &")
		s.await("uploading")
		s.run("--wait=1s", "true").expect(75)
		s.write("finish", "")
		holder.expect(0, "left running: sleep")
		s.await("uploaded")
	})
	t.Run("within the timeout", func(t *testing.T) {
		s := newScene(t)
		s.run("--once=1", "--timeout=1s", "-c", upload).expect(124)
		s.run("--once=1", "-c", "exit 3").expect(3)
	})
	t.Run("or it is asked to stop", func(t *testing.T) {
		s := newScene(t)
		holder := s.run("--once=1", "-c", upload+"echo $$ >job")
		job := s.awaitPID("job")
		s.eventually("the shell's end", func() bool { return status(job, "State") == "" })
		holder.signal(syscall.SIGTERM)
		holder.expect(143)
	})
}

func TestSignalBeforeTheReleaseLimitsTheHook(t *testing.T) {
	s := newScene(t)
	holder := s.run("--grace=1h", "--on-success=sleep 999", "-c", `sh -c 'trap "echo >swept" TERM; echo >child; `+untilFinish+`' & until [ -e child ]; do sleep 0.05; done`)
	s.await("swept")
	holder.signal(syscall.SIGTERM)
	s.write("finish", "")
	holder.expect(0, "on-success hook failed", "signal")
}
