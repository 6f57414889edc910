//go:build linux

package process

import (
	"syscall"
	"testing"
)

const borrow = "cloudlock run --reentrant --wait=forever "

func TestBorrowersTakeTurns(t *testing.T) {
	s := newScene(t)
	s.write("alone.sh", "mkdir inside && sleep 0.3 && rmdir inside")
	// Each takes its turn through a chain, and through a run of another lock.
	s.write("two.sh", borrow+borrow+"./alone.sh & cloudlock run --lock=other "+borrow+"./alone.sh && wait $!")
	s.run("./two.sh").expect(0)
	s.run("-c", borrow+"./two.sh").expect(0)
}

func TestBorrowerThatDoesNotWaitIsBusy(t *testing.T) {
	s := newScene(t)
	s.write("job.sh", idleJob)
	s.run("-c", borrow+"--shared ./job.sh & until [ -e job ]; do sleep 0.05; done\n"+
		"cloudlock run --reentrant --shared true || exit 1\n"+
		"cloudlock run --reentrant true; busy=$?; touch finish; wait; exit $busy").expect(75, "has its turn")
}

func TestTurnOfAKilledBorrowerLastsUntilItsJobIsDead(t *testing.T) {
	s := newScene(t)
	s.write("job.sh", "trap '' TERM; "+jobWithEscapee)
	outer := s.run("-c", borrow+"--grace=1s ./job.sh & until [ -e job ]; do sleep 0.05; done; "+borrow+"flock --nonblock alive true")
	inner := s.awaitJobWithEscapee()
	outer.awaitWaiting()
	s.kill(inner.wrapper, syscall.SIGKILL)
	outer.expect(0)
}

func TestLeaveChildrenWaitsForABorrower(t *testing.T) {
	s := newScene(t)
	s.write("job.sh", idleJob)
	outer := s.run("--leave-children", "-c", "setsid "+borrow+"./job.sh & until [ -e job ]; do sleep 0.05; done")
	s.awaitJob()
	s.run("--wait=1s", "true").expect(75)
	s.write("finish", "")
	outer.expect(0).expectSilence()
}

func TestOnlyADescendantBorrows(t *testing.T) {
	s := newScene(t)
	outer := s.run("-c", `echo "$CLOUDLOCK_HELD_IDS" >ids; `+idleJob)
	s.env = append(s.env, "CLOUDLOCK_HELD_IDS="+s.await("ids"))
	s.run("--reentrant", "true").expect(75, "borrows nothing")
	s.shell("cloudlock acquire --reentrant --ttl=1m").expect(75, "borrows nothing")
	s.run("--lock=other", "cloudlock", "run", "--reentrant", "true").expect(75, "borrows nothing")
	s.write("finish", "")
	outer.expect(0)
}
