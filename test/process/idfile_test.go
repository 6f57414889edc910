//go:build linux

package process

import "testing"

// sharingScript takes the lock with its arguments, works until the file "finish" appears,
// and releases whether or not it got the lock.
const sharingScript = `#!/bin/sh
trap 'cloudlock release --id-file id' EXIT
shown=$(cloudlock acquire --id-file id "$@") || exit
echo "$shown" >working; ` + untilFinish

func TestAScriptThatWasRefusedReleasesNothing(t *testing.T) {
	t.Parallel()
	for flag, refusal := range map[string]int{"--ttl=1h": 75, "--keep": 75, "--slots=1": 75, "--slots=2": 64, "--shared": 64} {
		t.Run(flag, func(t *testing.T) {
			s := newScene(t)
			s.write("script.sh", sharingScript)
			first := s.shell("./script.sh " + flag)
			id := s.await("working")
			s.shell("./script.sh "+flag).expect(refusal, "did not get the lock")
			s.expectFile("id", id)
			s.shell("cloudlock status --id " + id).expect(0)
			s.write("finish", "")
			first.expect(0).expectSilence()
			s.expectNothingLeft()
		})
	}
}

func TestAScriptThatFailsBeforeItsAcquireReleasesNothing(t *testing.T) {
	s := newScene(t)
	s.write("script.sh", sharingScript)
	first := s.shell("./script.sh")
	id := s.await("working")
	s.shell("trap 'cloudlock release --id-file id' EXIT; exit 3").expect(3, "another script")
	s.shell("cloudlock status --id " + id).expect(0)
	s.write("finish", "")
	first.expect(0).expectSilence()
	s.expectNothingLeft()
}

func TestALateCleanUpLeavesTheNextHolderAlone(t *testing.T) {
	s := newScene(t)
	first := s.shell(`cloudlock acquire --id-file id && cloudlock release --id-file id && echo >released; ` + untilFinish + `; cloudlock release --id-file id; exit`)
	s.await("released")
	s.shell("cloudlock acquire --id-file id; exit").expect(0)
	s.write("finish", "")
	first.expect(0, "not holding")
	// A later step, which took no lock itself, goes by the file.
	s.shell("cloudlock release --strict --id-file id; exit").expect(0)
	s.expectNothingLeft()
}

func TestAFileIsNotTakenFromTheHolderOfAnotherLock(t *testing.T) {
	s := newScene(t)
	s.shell("cloudlock acquire --id-file id; exit").expect(0)
	s.shell("cloudlock acquire --lock other --id-file id; exit").expect(64, "still at work")
	s.shell("cloudlock release --strict --id-file id && cloudlock run --lock other true").expect(0)
}

func TestABuildThatCouldNotBeginOutdatesNobody(t *testing.T) {
	s := newScene(t)
	s.shell("cloudlock acquire --sequence 10 --id-file missing/id").expect(64, "the lock is given back")
	s.shell("cloudlock acquire --sequence 10 --ttl 1h >/dev/full").expect(71, "the lock is given back")
	s.run("--sequence=9", "-c", "echo >ran").expect(0)
	s.await("ran")
}
