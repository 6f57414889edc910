//go:build unix

package cmd_test

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/internal/doctor"
	"github.com/cloudlock-cli/cloudlock/internal/testenv"
)

func TestDoctorOnBrokenStores(t *testing.T) {
	t.Parallel()
	clouds := []testenv.Kind{testenv.GCS, testenv.Azure, testenv.OSS, testenv.S3}
	retention := func(r testenv.Request) testenv.Action {
		if r.Op == testenv.Replace || r.Op == testenv.Delete {
			return testenv.Action{Status: http.StatusForbidden}
		}
		return testenv.Action{}
	}
	for _, c := range []struct {
		name       string
		kinds      []testenv.Kind
		rule       testenv.Rule
		args       []string
		check, fix string
		result     doctor.Result
	}{
		{"no access", clouds, testenv.Always(testenv.Action{Status: http.StatusForbidden}), nil, "credentials", "", doctor.Fail},
		{"no bucket", clouds, nil, []string{"--bucket", "absent"}, "bucket", "", doctor.Fail},
		{"positions ignored", clouds[2:3], testenv.Always(testenv.Action{StripConditions: true}), nil, "replace, right version", "enforces", doctor.Fail},
		{"conditions ignored", []testenv.Kind{testenv.GCS, testenv.Azure, testenv.S3}, testenv.Always(testenv.Action{StripConditions: true}), nil, "create, object exists", "enforces", doctor.Fail},
		{"delete condition ignored", clouds[1:2], testenv.On(testenv.Delete, testenv.Action{StripConditions: true}), nil, "delete, wrong version", "--keep", doctor.Fail},
		{"retention", clouds, retention, nil, "replace, right version", "retention", doctor.Fail},
		{"no Date", clouds, testenv.On(testenv.Read, testenv.Action{DropDate: true}), nil, "store's Date", "proxy", doctor.Fail},
		{"wrong Date", clouds, testenv.Always(testenv.Action{ShiftDate: time.Hour}), nil, "store's Date", "proxy", doctor.Fail},
		{"clock off", clouds[:1], testenv.Always(testenv.Action{ShiftClock: -10 * time.Minute}), nil, "our clock", "NTP", doctor.Warn},
		{"throttled", clouds[:1], testenv.OneWriteASecond(), nil, "replace, right version", "", doctor.OK},
	} {
		for _, kind := range c.kinds {
			t.Run(c.name+"/"+string(kind), func(t *testing.T) {
				t.Parallel()
				proxy := testenv.NewBucket(t, kind).Proxy(t)
				proxy.SetRule(c.rule)
				command := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"doctor", "--json"}, c.args...)...)
				command.Env = proxy.Env()
				out, _ := command.Output() // the status is checked below
				var report struct {
					OK     bool
					Checks []doctor.Check
				}
				if err := json.Unmarshal(out, &report); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				found := slices.ContainsFunc(report.Checks, func(check doctor.Check) bool {
					hasFix := check.Fix != "" && strings.Contains(check.Fix, c.fix)
					return check.Name == c.check && check.Result == c.result && (hasFix || c.result == doctor.OK)
				})
				broken, code := c.result == doctor.Fail, command.ProcessState.ExitCode()
				if !found || report.OK == broken || broken && code != 69 || !broken && code != 0 {
					t.Errorf("exit status %d: %s", code, out)
				}
			})
		}
	}
}
