package bench

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// BenchmarkStandbys has 50 hosts fire for a job that always fails, on a store that allows
// one write a second. Three retries should give four attempts, one hook and no output.
func BenchmarkStandbys(b *testing.B) {
	const hosts = 50
	const line = `exec "$0" run --every 36500d --retries 3 --retry-delay 10s --on-failure 'echo >>hooks' -c 'echo >>attempts; exit 3' >>said 2>&1`
	dir, proxy := b.TempDir(), testenv.NewBucket(b, testenv.GCS).Proxy(b)
	proxy.SetRule(testenv.OneWriteASecond())
	env, program := append(proxy.Env(), "CLOUDLOCK_LOCK=job"), testenv.Binary(b)
	began, statuses := time.Now(), make([]func(time.Duration) int, hosts)
	for i := range statuses {
		statuses[i] = start(b, dir, env, "sh", "-c", line, program).status
	}
	failed := 0
	for _, status := range statuses {
		if status(5*time.Minute) != 0 {
			failed++
		}
	}
	if said, _ := os.ReadFile(dir + "/said"); len(said) > 0 {
		b.Errorf("the hosts said: %s", strings.TrimSpace(string(said)))
	}
	report(b, map[string]float64{
		"attempts": float64(size(dir + "/attempts")), "hooks": float64(size(dir + "/hooks")), "failed-hosts": float64(failed),
		"requests/s/host": float64(len(proxy.Requests())) / time.Since(began).Seconds() / hosts,
	})
}
