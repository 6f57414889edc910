//go:build unix

package stores

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func TestRequestsOfAWaiterAndOfASlot(t *testing.T) {
	each(t, []testenv.Kind{testenv.GCS, testenv.Azure, testenv.AWS}, func(t *testing.T, b *testenv.Bucket) {
		p := b.Proxy(t)
		makes := func(want int, flags ...string) {
			t.Helper()
			p.Reset()
			run(t, p.Env(), flags...).wantRan(t)
			if got := opsOf(p.Requests()); len(got) > want {
				skipIfStalled(t, p)
				t.Errorf("run %s: got %v, want at most %d requests", flags, got, want)
			}
		}
		makes(2)
		makes(3, "--wait=1h")
		for _, flag := range []string{"--slots=4", "--pool=a,b", "--shared"} {
			run(t, p.Env(), flag).wantRan(t) // the first use enters the slots in the lock
			makes(4, flag)
		}
	})
}

func TestAQueueThatCannotBeUsedCostsOnlyAWarning(t *testing.T) {
	each(t, clouds, func(t *testing.T, b *testenv.Bucket) {
		p := b.Proxy(t)
		p.SetRule(func(r testenv.Request) testenv.Action {
			if r.Key == "lock.cloudlock-queue" {
				return testenv.Action{Status: http.StatusForbidden}
			}
			return testenv.Action{}
		})
		holder := hold(t, b.Env())
		waiter := start(t, p.Env(), "echo ran", "--wait=forever")
		eventually(t, "the waiter to find the lock busy three times", func() bool {
			others := func(r testenv.Request) bool { return r.Key != "lock" || r.Op != testenv.Read }
			return len(slices.DeleteFunc(p.Requests(), others)) >= 3
		})
		holder.finish().wantRan(t)
		o := waiter.finish()
		if o.code != 0 || o.stdout != "ran\n" || strings.Count(o.said(), "warning") != 1 || !strings.Contains(o.stderr, "queue") {
			t.Errorf("got %+v, want a run and one warning about the queue", o)
		}
	})
}

func TestAReentrantRunThatWaitsRidesOutAnOutage(t *testing.T) {
	each(t, []testenv.Kind{testenv.GCS}, func(t *testing.T, b *testenv.Bucket) {
		p, refusals := b.Proxy(t), 0
		p.SetRule(func(testenv.Request) testenv.Action {
			if refusals++; refusals <= 2 {
				return testenv.Action{Status: http.StatusForbidden}
			}
			return testenv.Action{}
		})
		inner := testenv.Binary(t) + " run --endpoint " + p.Location().Endpoint + " --lock lock --reentrant --wait 1m echo ran"
		if o := start(t, b.Env(), inner).finish(); o.code != 0 || o.stdout != "ran\n" || !strings.Contains(o.stderr, "the store is failing") {
			t.Errorf("got %+v, want a run and a warning", o)
		}
	})
}
