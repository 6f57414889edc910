//go:build unix

package recipes

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

var repository = os.DirFS("../..")

// recipes gives each file in examples/ its test.
var recipes = map[string]func(t *testing.T, text string){
	"cron/crontab":                   testCrontab,
	"cron/fleet":                     testFleetCrontab,
	"kubernetes/cron.yaml":           testCronDeployment,
	"systemd/cloudlock-cron.service": testCronService,
	"cron/limit":                     testFleetLimit,
	"github-actions/deploy.yml":      testGitHub,
	"github-actions/rollback.yml":    testGitHub,
	"github-actions/pool.yml":        testGitHub,
	"make/Makefile":                  testMakefile,
	"script/rest.sh":                 testScript,
	"script/whole.sh":                testScript,
	"gitlab-ci/one-step.yml":         testGitLab,
	"gitlab-ci/across-steps.yml":     testGitLab,
	"gitlab-ci/pool.yml":             testGitLabPool,
	"kubernetes/cronjob.yaml":        testCronJob,
	"kubernetes/migration.yaml":      testMigration,
	"prometheus/crontab":             testExport,
	"prometheus/alerts.yml":          testAlertRules,
	"prometheus/alerts_test.yml":     testAlertsFire,
	"systemd/scheduler.service":      testService,
}

func TestMain(m *testing.M) {
	if len(os.Args) > 3 && os.Args[1] == shimFlag {
		runShim(os.Args[2], os.Args[3], os.Args[4:])
	}
	// Started in the background, we would pass an ignored INT on to the steps that we cancel.
	if signal.Ignored(syscall.SIGINT) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT)
	}
	// The tests mostly wait for other processes, so the number of cores is no guide.
	_ = flag.Set("test.parallel", "6")
	os.Exit(testenv.Main(m))
}

func TestRecipes(t *testing.T) {
	t.Parallel()
	for name, test := range recipes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, source(t, "examples/"+name))
		})
	}
}

func TestEveryRecipeIsTestedAndListed(t *testing.T) {
	index := source(t, "examples/README.md")
	check(t, fs.WalkDir(repository, "examples", func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, "examples/")
		if err != nil || entry.IsDir() || name == "README.md" || entry.Name()[0] == '.' {
			return err
		}
		if recipes[name] == nil {
			t.Errorf("%s has no test: add it to the table of recipes", path)
		}
		if !strings.Contains(index, "("+name+")") {
			t.Errorf("examples/README.md has no link to %s", name)
		}
		return nil
	}))
}

func source(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	check(t, err)
	return string(text)
}

// find returns the first group of the pattern, which must match.
func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return match[1]
}

// duration returns the value of a flag, or of its CLOUDLOCK_ variable.
func duration(t *testing.T, flag, text string) time.Duration {
	t.Helper()
	d, err := time.ParseDuration(find(t, `(?:--`+flag+`|CLOUDLOCK_`+strings.ToUpper(flag)+`)[ =](\w+)`, text))
	check(t, err)
	return d
}

// requireTimeToRelease checks that a platform which kills after limit leaves room
// for the job's grace and for the release.
func requireTimeToRelease(t *testing.T, command string, limit time.Duration) {
	t.Helper()
	if grace := duration(t, "grace", command); grace+5*time.Second > limit {
		t.Errorf("a grace of %s leaves less than 5s to release before the kill after %s", grace, limit)
	}
}

var dailySchedule = regexp.MustCompile(`\b(\d+) \d+ \* \* \*`)

// midPeriod moves daily schedules to the far side of the clock, so that no period
// ends during a test.
func midPeriod(text string) string {
	return dailySchedule.ReplaceAllString(text, fmt.Sprintf("$1 %d * * *", (started.UTC().Hour()+12)%24))
}

var started = time.Now()
