package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// BenchmarkRequests counts the requests of an uncontended run: the first on a
// lock, and a later one.
func BenchmarkRequests(b *testing.B) {
	for _, kind := range []testenv.Kind{testenv.GCS, testenv.Azure, testenv.AWS, testenv.OSS, testenv.S3} {
		for _, c := range []struct {
			name         string
			first, later []string
		}{
			{"plain", nil, nil},
			{"wait", []string{"--wait", "1m"}, []string{"--wait", "1m"}},
			{"slot", []string{"--slots", "4"}, []string{"--slots", "4"}},
			{"slot-and-wait", []string{"--slots", "4", "--wait", "1m"}, []string{"--slots", "4", "--wait", "1m"}},
			{"keep", []string{"--keep"}, []string{"--keep"}},
			{"plain-after-keep", []string{"--keep"}, nil},
		} {
			b.Run(string(kind)+"/"+c.name, func(b *testing.B) {
				proxy := testenv.NewBucket(b, kind).Proxy(b)
				count := func(flags []string) float64 {
					proxy.Reset()
					args := slices.Concat([]string{release(b), "run", "--lock", "job"}, flags, []string{"true"})
					if status := start(b, "", proxy.Env(), args...).status(time.Minute); status != 0 {
						b.Fatal("the run exited ", status)
					}
					return float64(len(proxy.Requests()))
				}
				first := count(c.first)
				report(b, map[string]float64{"first": first, "later": count(c.later)})
			})
		}
	}
}
