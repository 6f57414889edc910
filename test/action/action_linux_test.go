package action

import (
	"strings"
	"testing"
)

func TestItHoldsThroughAStepOfThreeLeases(t *testing.T) {
	r := newRunner(t).start(`
- uses: ./
  id: lock
  with: {lock: prod, ttl: 6s, shared: false}
- run: |
    CLOUDLOCK_UNGUARDED=true cloudlock run --lock prod --wait 18s -- true || echo $? >>"$OUT/marks"
    cloudlock status --lock prod --id '${{ steps.lock.outputs.id }}'`)
	r.succeeds()
	r.wantMarks("75")
	r.wantReleased()
}

func TestItRecordsHowTheJobEnded(t *testing.T) {
	for status, outcome := range map[string]string{"0": "succeeded", "3": "failed"} {
		t.Run(outcome, func(t *testing.T) {
			r := newRunner(t).start(`
- uses: ./
  with: {lock: prod, sequence: 1}
- run: exit ` + status)
			if status == "0" {
				r.succeeds()
			} else {
				r.fails()
			}
			if history := r.cloudlock("history", "--lock=prod", "--json"); !strings.Contains(history, `"`+outcome+`"`) {
				t.Error("the history is", history)
			}
			r.wantReleased()
		})
	}
}

func TestItReleasesAfterACancellation(t *testing.T) {
	r := newRunner(t).start(`
- uses: ./
  with: {lock: prod}
- run: echo started >>"$OUT/marks"; exec sleep 600`)
	r.await("out/marks", "started")
	r.cancel()
	r.fails()
	r.wantReleased()
}

func TestItReleasesNothingThatItDidNotGet(t *testing.T) {
	for name, wait := range map[string]string{"busy": "0", "cancelled while it waits": "10m"} {
		t.Run(name, func(t *testing.T) {
			r := newRunner(t)
			other := r.cloudlock("acquire", "--ttl=1h", "--lock=prod")
			// Neither a lasting -E 0 nor an ID in the environment may mislead it.
			r.env = append(r.env, "CLOUDLOCK_BUSY_EXIT_CODE=0", "CLOUDLOCK_ID="+other)
			r.start(`
- uses: ./
  id: lock
  with: {lock: prod, wait: ` + wait + `}
- run: echo deployed >>"$OUT/marks"
- if: failure()
  run: echo ${{ steps.lock.outputs.acquired }} ${{ steps.lock.outputs.reason }} >"$OUT/outputs"`)
			if wait == "0" {
				r.fails("it is busy", "nothing to release")
				r.await("out/outputs", "false busy")
			} else {
				r.await("log", "waiting up to")
				r.cancel()
				r.fails("nothing to release")
			}
			r.wantMarks("")
			r.cloudlock("release", "--strict", "--lock=prod")
		})
	}
}

func TestItFailsTheJobIfTheLockWasTakenAway(t *testing.T) {
	r := newRunner(t).start(`
- uses: ./
  with: {lock: prod}
- run: |
    cloudlock unlock --lock prod --force --now
    cloudlock acquire --lock prod --ttl 1h --id-file "$OUT/other"`)
	r.fails("the lock was lost during the job")
	r.cloudlock("release", "--strict", "--lock=prod", "--id-file=out/other")
}

func TestAJobIsARunAroundItsSteps(t *testing.T) {
	r := newRunner(t).start(`
- uses: ./
  id: lock
  with: {lock: prod}
- uses: ./
  with: {lock: prod, reentrant: true}
- run: |
    cloudlock run --lock prod --wait forever true || echo $? >>"$OUT/marks"
    cloudlock run --lock prod --reentrant true
    cloudlock run --lock prod --id ${{ steps.lock.outputs.id }} true
    echo ${{ steps.lock.outputs.acquired }} >>"$OUT/marks"`)
	r.succeeds()
	r.wantMarks("64 true")
	r.wantReleased()
}

func TestTheReleaseNeedsNothingThatALaterStepCanChange(t *testing.T) {
	r := newRunner(t).start(`
- uses: ./
  with: {lock: prod}
- run: printf '%s\n' CLOUDLOCK_BUCKET=/missing TMPDIR=/missing >>"$GITHUB_ENV"`)
	r.succeeds()
	r.wantReleased()
}

func TestItTakesASlotAndASecondLock(t *testing.T) {
	r := newRunner(t)
	other := r.cloudlock("acquire", "--ttl=1h", "--lock=staging", "--pool=a")
	r.start(`
- uses: ./
  id: lock
  with:
    pool: a, b
    lock: |
      staging
      db $(echo pasted) *
- shell: cloudlock-bash {0}
  run: |
    echo ${{ steps.lock.outputs.slot }} "$CLOUDLOCK_SLOT" >>"$OUT/marks"
    cloudlock status --lock 'db $(echo pasted) *' --id ${{ steps.lock.outputs.id }}`).succeeds()
	r.wantMarks("b b")
	r.cloudlock("release", "--strict", "--lock=staging", "--id="+other)
	r.wantReleased()
}

func TestStepsInTheActionsShellRunTogether(t *testing.T) {
	r := newRunner(t).start(`
- uses: ./
  with: {lock: prod}
- run: |
    cloudlock-bash -c 'touch a; until [ -e b ]; do sleep 0.1; done' &
    cloudlock-bash -c 'touch b; until [ -e a ]; do sleep 0.1; done'
    wait $!`)
	r.succeeds()
}

func TestItSharesALockAndCountsSlots(t *testing.T) {
	r := newRunner(t)
	r.cloudlock("acquire", "--ttl=1h", "--lock=db", "--shared")
	r.cloudlock("acquire", "--ttl=1h", "--lock=tests", "--slots=1")
	r.start(`
- uses: ./
  with: {lock: db, shared: true}
- uses: ./
  id: lock
  with: {lock: tests, slots: 2, timeout: 1h}
- run: echo ${{ steps.lock.outputs.slot }} >>"$OUT/marks"`).succeeds()
	r.wantMarks("2")
}

func TestAnOlderBuildRunsOnlyAsARollback(t *testing.T) {
	r := newRunner(t)
	r.cloudlock("run", "--lock=prod", "--sequence=8", "true")
	r.start(`
- uses: ./
  id: lock
  with: {lock: prod, sequence: 7}
- run: echo deployed >>"$OUT/marks"
- if: failure()
  run: echo ${{ steps.lock.outputs.reason }} >>"$OUT/marks"
- uses: ./
  id: rollback
  if: failure()
  with: {lock: prod, sequence: 7, again: true}
- run: echo fence ${{ steps.rollback.outputs.fence }} >>"$OUT/marks"
  if: failure()`).fails("a newer build")
	r.wantMarks("outdated fence 2")
	r.wantReleased()
}

func TestItSaysThatALockIsPaused(t *testing.T) {
	r := newRunner(t)
	r.cloudlock("run", "--lock=prod", "--keep", "true")
	r.cloudlock("pause", "--lock=prod", "--for=1h")
	r.start(`
- uses: ./
  with: {lock: prod}`).fails("it is paused")
}

func TestItRefusesAnEmptyLock(t *testing.T) {
	r := newRunner(t)
	r.env = append(r.env, "CLOUDLOCK_LOCK=another")
	r.start(`
- uses: ./
  with: {lock: "${{ vars.MISSPELT }}"}`).fails("the input lock is empty", "nothing to release")
}
