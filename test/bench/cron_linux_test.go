package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

// crontabOf writes a crontab with n jobs, each of which is that line.
func crontabOf(b *testing.B, dir string, n int, line string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "# cloudlock: job-%d\n%s\n", i, line)
	}
	return writeFile(b, dir, "crontab", text.String())
}

// stamp is a command that adds the time to a file, and stamps reads those.
func stamp(path string) string { return `date +\%s.\%N >>` + path }

func stamps(b *testing.B, path string) (seconds []float64) {
	text, _ := os.ReadFile(path) // There is none before the first run.
	for word := range strings.FieldsSeq(string(text)) {
		at, err := strconv.ParseFloat(word, 64)
		check(b, err)
		seconds = append(seconds, at)
	}
	return seconds
}

// lateness returns how long after the start of its period each stamp was made.
func lateness(b *testing.B, path string, period int64) []float64 {
	seconds := stamps(b, path)
	for i, at := range seconds {
		seconds[i] = at - float64(int64(at)/period*period)
	}
	return seconds
}

// privateCron starts the cron at $0 with the crontab $1. It sees an /etc and a spool of its
// own, and so none of this machine's jobs.
const privateCron = `set -e
mount -t tmpfs none /run; mount -t tmpfs none /var/spool; mkdir -p /var/spool/cron/crontabs /run/etc/cron.d /run/etc/pam.d
cp /etc/passwd /etc/group /etc/ld.so.cache /run/etc; install -m 644 "$1" /run/etc/cron.d/job
printf '%s required pam_permit.so\n' auth account session >/run/etc/pam.d/cron
mount --bind /run/etc /etc; exec "$0" -f`

// BenchmarkCronLatency times a job's first instruction, from its firing, for the same line
// under Debian's cron and under ours. It waits for a full minute to come, and needs root.
// A second job of ours fires more often, for a median.
func BenchmarkCronLatency(b *testing.B) {
	cron, err := exec.LookPath("cron")
	if err != nil || os.Getuid() != 0 {
		b.Skip("needs root, and Debian's cron on PATH")
	}
	dir, binary, bucket := b.TempDir(), release(b), testenv.NewBucket(b, testenv.GCS)
	if left := time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)); left < 3*time.Second {
		time.Sleep(left) // so that both have the same first firing
	}
	theirs := writeFile(b, dir, "theirs", "* * * * * root "+stamp(dir+"/debian")+"\n")
	start(b, dir, testenv.BaseEnv(b), "unshare", "--mount", "--pid", "--net", "--kill-child", "sh", "-c", privateCron, cron, theirs)
	ours := writeFile(b, dir, "ours", "# cloudlock: minute\n* * * * * "+stamp("minute")+"\n# cloudlock: often\n@every 2s "+stamp("often"))
	start(b, dir, bucket.Env(), binary, "cron", ours)
	await(b, "the firings", func() bool {
		return size(dir+"/debian") > 0 && size(dir+"/minute") > 0 && len(stamps(b, dir+"/often")) >= 9
	})
	report(b, map[string]float64{
		"debian-s": lateness(b, dir+"/debian", 60)[0], "cloudlock-s": lateness(b, dir+"/minute", 60)[0],
		"cloudlock-median-s": median(lateness(b, dir+"/often", 2)),
	})
}

// BenchmarkCronCrowd times the last of 100 jobs that are due at once, on three copies.
func BenchmarkCronCrowd(b *testing.B) {
	const jobs, period = 100, 20 * time.Second
	dir, binary, bucket := b.TempDir(), release(b), testenv.NewBucket(b, testenv.GCS)
	crontab := crontabOf(b, dir, jobs, fmt.Sprint("@every ", period, " ", stamp("started")))
	if left := time.Until(time.Now().Truncate(period).Add(period)); left < period/3 {
		time.Sleep(left) // so that all are entered before the same firing
	}
	var copies []*process
	for range 3 {
		copies = append(copies, start(b, dir, bucket.Env(), binary, "cron", crontab))
	}
	await(b, "every job", func() bool { return len(stamps(b, dir+"/started")) >= jobs })
	seconds := stamps(b, dir+"/started")[:jobs]
	firing := float64(time.Unix(int64(slices.Min(seconds)), 0).Truncate(period).Unix())
	var cpu time.Duration // of the copies and all their descendants
	for _, c := range copies {
		check(b, c.Process.Signal(syscall.SIGTERM))
		<-c.done
		cpu += c.ProcessState.UserTime() + c.ProcessState.SystemTime()
	}
	report(b, map[string]float64{"last-s": slices.Max(seconds) - firing, "median-s": median(seconds) - firing, "cpu-s": cpu.Seconds()})
}

// startIdleCron returns a copy with n jobs that are hours away, once all are in the bucket.
func startIdleCron(b *testing.B, proxy *testenv.Proxy, n int) *process {
	dir := b.TempDir()
	crontab := crontabOf(b, dir, n, fmt.Sprintf("0 %d * * * true", (time.Now().Hour()+12)%24))
	cron := start(b, dir, proxy.Env(), release(b), "cron", crontab)
	await(b, "the jobs to be entered", func() bool {
		return len(slices.DeleteFunc(proxy.Requests(), func(r testenv.Request) bool { return !r.Op.Writes() || r.Status/100 != 2 })) >= n
	})
	return cron
}

// BenchmarkCronStart times the start on an empty bucket of versitygw, with 100 jobs and with 1,000.
func BenchmarkCronStart(b *testing.B) {
	release(b)
	seconds := map[int][]float64{}
	for range 3 {
		for _, n := range []int{100, 1000} {
			proxy, began := testenv.NewBucket(b, testenv.S3).Proxy(b), time.Now()
			cron := startIdleCron(b, proxy, n)
			seconds[n] = append(seconds[n], time.Since(began).Seconds())
			check(b, cron.Process.Kill())
		}
	}
	few, many := median(seconds[100]), median(seconds[1000])
	report(b, map[string]float64{"100-s": few, "1000-s": many, "ratio": many / few})
}

// BenchmarkCronIdle watches a copy with 1,000 jobs between their firings.
func BenchmarkCronIdle(b *testing.B) {
	const span = 15 * time.Second
	proxy := testenv.NewBucket(b, testenv.GCS).Proxy(b)
	proc := fmt.Sprint("/proc/", startIdleCron(b, proxy, 1000).Process.Pid)
	number := func(path, pattern string) float64 {
		text, err := os.ReadFile(path)
		check(b, err)
		n, err := strconv.ParseFloat(string(regexp.MustCompile(pattern).FindSubmatch(text)[1]), 64)
		check(b, err)
		return n
	}
	nanosecondsRun := func() (sum float64) {
		threads, _ := filepath.Glob(proc + "/task/*/schedstat")
		for _, path := range threads {
			sum += number(path, `^(\d+)`)
		}
		return sum
	}
	time.Sleep(2 * time.Second) // past the start-up
	proxy.Reset()
	before := nanosecondsRun()
	time.Sleep(span)
	report(b, map[string]float64{
		"requests": float64(len(proxy.Requests())), "%core": 100 * (nanosecondsRun() - before) / float64(span),
		"MiB": number(proc+"/smaps_rollup", `Anonymous: +(\d+)`) / 1024,
	})
}
