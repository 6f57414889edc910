//go:build linux

package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/lockfile"
	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

const fleetPeriod = 3 * time.Second

func nextFiring() time.Time { return time.Now().Truncate(fleetPeriod).Add(fleetPeriod) }

// fleetLines each add $AT and a fixed word to the file that has their name.
var fleetLines = []struct{ name, command, word string }{
	{"plain", `echo $AT ok >> $OUT/plain`, "ok"},
	{"pipeline", `echo $AT rows | gzip | gunzip >> $OUT/pipeline`, "rows"},
	{"report", `echo full > $OUT/report.txt && echo $AT $(cat $OUT/report.txt) >> $OUT/report`, "full"},
	{"two-steps", `true; echo $AT second >> $OUT/two-steps 2>&1`, "second"},
	{"directory", `cd $OUT && echo $AT here >> directory`, "here"},
	{"variable", `echo $AT "$GREETING" >> $OUT/variable`, "$not-expanded"},
	{"escaped", `echo $AT 100\% >> $OUT/escaped`, "100%"},
	{"quoted", `printf '%s %.2s\n' $AT "$(date +%Y)" >> $OUT/quoted`, "20"},
	{"background", `(sleep 0.2; echo $AT late >> $OUT/background) &`, "late"},
	{"user", `echo $AT $(id -un) >> $OUT/user`, ""},
}

// A fleet is three copies with one crontab, each with its own way to the bucket.
type fleet struct {
	*scene
	out     string
	proxies [3]*testenv.Proxy
	copies  [3]*command
	// asRoot allows a system crontab, whose last line is another user's.
	asRoot bool
}

func newFleet(t *testing.T, kind testenv.Kind) *fleet {
	f := &fleet{scene: sceneWith(t, testenv.NewBucket(t, kind)), asRoot: os.Getuid() == 0}
	var err error
	if f.out, err = os.MkdirTemp("", "cloudlock-fleet"); err != nil || os.Chmod(f.out, 0o777) != nil { // The test's own is closed to other users.
		t.Fatal("cannot make a directory: ", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(f.out) })
	for i := range f.proxies {
		f.proxies[i] = f.bucket.Proxy(t)
	}
	return f
}

// writeCrontab puts a comment after each command, so that an edit can change every job.
func (f *fleet) writeCrontab(comment string) {
	text := "OUT=" + f.out + "\nGREETING=\"$not-expanded\"\n"
	for _, line := range fleetLines {
		user := ""
		if f.asRoot && line.name == "user" {
			user = "nobody"
		} else if f.asRoot {
			user = "root"
		}
		command := strings.ReplaceAll(line.command, "$AT", "$CLOUDLOCK_SCHEDULED_AT")
		text += fmt.Sprintf("# cloudlock: %s\n@every %s %s %s # %s\n", line.name, fleetPeriod, user, command, comment)
	}
	f.write("crontab", text)
}

// startCopy makes the first copy PID 1.
func (f *fleet) startCopy(i int) {
	f.env = slices.Concat(f.proxies[i].Env(), f.ownEnv())
	line := fmt.Sprintf("exec cloudlock cron --ttl=4s --system=%t crontab", f.asRoot)
	if i == 0 {
		f.copies[i] = f.container(ownProc, line)
	} else {
		f.copies[i] = f.shell(line)
	}
	f.t.Cleanup(f.copies[i].drain)
	f.copies[i].awaitMessage("has 10 jobs")
}

// runs returns the firings for which a job has written its line, and what it wrote.
func (f *fleet) runs(name string) (firings []time.Time, words []string) {
	text, _ := os.ReadFile(filepath.Join(f.out, name))
	for line := range strings.Lines(string(text)) {
		at, word, _ := strings.Cut(strings.TrimSpace(line), " ")
		firing, _ := time.Parse(time.RFC3339, at)
		firings, words = append(firings, firing), append(words, word)
	}
	return firings, words
}

// awaitRound returns once every job has run for a firing that is yet to come.
func (f *fleet) awaitRound() { f.awaitRunAfter(time.Now()) }

func (f *fleet) awaitRunAfter(then time.Time) {
	f.t.Helper()
	for _, line := range fleetLines {
		f.eventually(line.name+" to run", func() bool {
			firings, _ := f.runs(line.name)
			return slices.ContainsFunc(firings, then.Before)
		})
	}
}

// awaitFirstRun returns while the next round is under way.
func (f *fleet) awaitFirstRun() {
	f.t.Helper()
	before, _ := f.runs("plain")
	f.eventually("a round to begin", func() bool { now, _ := f.runs("plain"); return len(now) > len(before) })
}

// This starts some twenty jobs every few seconds, so it does not run beside the other tests.
func TestThreeCopiesOfCronRunEachFiringAtMostOnce(t *testing.T) {
	for _, kind := range []testenv.Kind{testenv.GCS, testenv.Azure} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, kind)
			f.writeCrontab("first")
			for i := range f.copies {
				f.startCopy(i)
			}
			f.awaitRound()

			// The death of PID 1 is that of its jobs too, as when a host fails.
			f.awaitFirstRun()
			for i, c := range f.copies[:2] {
				c.signal(syscall.SIGKILL)
				c.wait()
				f.startCopy(i)
			}
			f.writeCrontab("edited")
			for i, c := range f.copies {
				c.awaitFileRead(2).signal(syscall.SIGTERM)
				if strings.Contains(c.expect(0).messages(), "another command") {
					t.Error("an edited job was taken for a second one")
				}
				f.startCopy(i)
			}

			// All are cut off when a firing comes, and one stays so.
			for _, proxy := range f.proxies {
				proxy.Refuse()
			}
			time.Sleep(time.Until(nextFiring().Add(fleetPeriod / 6)))
			f.proxies[0].Accept()
			f.proxies[1].Accept()
			f.awaitRound()
			f.proxies[2].Accept()

			// All are down for a whole period.
			for _, c := range f.copies {
				c.drain()
			}
			lost := nextFiring()
			time.Sleep(time.Until(lost.Add(fleetPeriod)))
			f.startCopy(1)
			f.awaitRunAfter(lost)
			f.copies[1].drain()
			for _, line := range fleetLines {
				f.judge(line.name, line.word, lost)
			}
		})
	}
}

// awaitFileRead waits until the copy has read the file that often.
func (c *command) awaitFileRead(times int) *command {
	c.s.t.Helper()
	c.s.eventually("the edit to be read", func() bool { return strings.Count(c.messages(), "has 10 jobs") >= times })
	return c
}

// judge checks each firing from a job's first run to its last. One that has left no line
// must be in the history, as missed or as a run whose host failed.
func (f *fleet) judge(name, word string, lost time.Time) {
	t := f.t
	lock, err := lockfile.New(f.bucket.Store(t), name)
	if err != nil {
		t.Fatal(err)
	}
	status, err := lock.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	missed := func(firing time.Time) bool {
		return slices.ContainsFunc(status.History(), func(run lockfile.PastRun) bool {
			return run.Outcome == lockfile.Missed && !firing.Before(run.StartedAt) && !firing.After(run.EndedAt)
		})
	}
	// A slow claim may land after its period, so a failure accounts for any one firing before it.
	failures := slices.DeleteFunc(slices.Clone(status.History()), func(run lockfile.PastRun) bool { return run.Outcome != lockfile.Failed })
	slices.Reverse(failures)
	failed := func(firing time.Time) bool {
		i := slices.IndexFunc(failures, func(run lockfile.PastRun) bool { return !run.StartedAt.Before(firing) })
		failures = failures[i+1:]
		return i >= 0
	}
	firings, words := f.runs(name)
	if name == "user" && f.asRoot {
		word = "nobody"
	}
	if word != "" && slices.ContainsFunc(words, func(got string) bool { return got != word }) {
		t.Errorf("%s wrote %q, want %q each time", name, words, word)
	}
	for i := 1; i < len(firings); i++ {
		if !firings[i].After(firings[i-1]) {
			t.Errorf("%s ran twice, or out of order: %v", name, firings)
		}
		for gap := firings[i-1].Add(fleetPeriod); gap.Before(firings[i]); gap = gap.Add(fleetPeriod) {
			if !missed(gap) && !failed(gap) {
				t.Errorf("%s did not run for %s, and its history does not say so: %+v", name, gap, status.History())
			}
		}
	}
	if !missed(lost) {
		t.Errorf("%s is not shown as missed for %s, when no copy was up: %+v", name, lost, status.History())
	}
}
