package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv"
)

func BenchmarkSize(b *testing.B) {
	report(b, map[string]float64{"MB": float64(size(release(b))) / 1e6})
}

// hurriedSource returns the file that times renewals, and a text for it in which a
// one-minute lease is renewed every 2 ms. 10,000 renewals would otherwise take days.
func hurriedSource(t testing.TB) (path, text string) {
	path, err := filepath.Abs("../../lockfile/internal/lease/lease.go")
	check(t, err)
	original, err := os.ReadFile(path)
	check(t, err)
	const interval = "ttl/3"
	if bytes.Count(original, []byte(interval)) != 1 {
		t.Fatalf("%s does not hold %q exactly once", path, interval)
	}
	return path, strings.Replace(string(original), interval, interval+"0000", 1)
}

func TestRenewalsCanBeHurried(t *testing.T) { hurriedSource(t) }

func hurried(b *testing.B) string {
	source, text := hurriedSource(b)
	changed := writeFile(b, workDir, "lease.go", text)
	path, err := build("hurried", "-overlay", writeFile(b, workDir, "overlay.json", fmt.Sprintf(`{"Replace": {%q: %q}}`, source, changed)))
	check(b, err)
	return path
}

// hold starts a holder, and returns a gauge of its and its guard's private memory in
// MiB. That leaves out the program's code, which is shared and can be read again.
func hold(b *testing.B, binary string, env []string) func() float64 {
	dir := b.TempDir()
	wrapper := start(b, dir, env, binary, "run", "--lock", "job", "sh", "-c", "echo $PPID >guard; exec sleep 3600")
	await(b, "the job", func() bool { return size(dir+"/guard") > 0 })
	time.Sleep(2 * time.Second) // past the start-up
	guard, err := os.ReadFile(dir + "/guard")
	check(b, err)
	return func() (mib float64) {
		for _, pid := range []string{strconv.Itoa(wrapper.Process.Pid), strings.TrimSpace(string(guard))} {
			rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
			check(b, err)
			kib, err := strconv.ParseFloat(string(regexp.MustCompile(`Anonymous: +(\d+)`).FindSubmatch(rollup)[1]), 64)
			check(b, err)
			mib += kib / 1024
		}
		return mib
	}
}

// BenchmarkMemory measures a holder 2 s into its job, and as renewals mount up.
func BenchmarkMemory(b *testing.B) {
	fast := hurried(b)
	for _, kind := range []testenv.Kind{testenv.GCS, testenv.Azure, testenv.S3, testenv.OSS} {
		b.Run(string(kind), func(b *testing.B) {
			metrics := map[string]float64{"MiB@0": hold(b, release(b), testenv.NewBucket(b, kind).Env())()}
			proxy, renewals := testenv.NewBucket(b, kind).Proxy(b), 0
			gauge := hold(b, fast, proxy.Env())
			for _, mark := range []int{1000, 5000, 10000} {
				await(b, "renewals", func() bool {
					renewals += len(proxy.Requests())
					proxy.Reset()
					return renewals >= mark
				})
				metrics[fmt.Sprint("MiB@", mark)] = gauge()
			}
			report(b, metrics)
		})
	}
}

// BenchmarkList lists held locks on versitygw.
func BenchmarkList(b *testing.B) {
	record, err := os.ReadFile("../../lockfile/testdata/format1-held.json")
	check(b, err)
	for _, n := range []int{1000, 10000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			bucket := testenv.NewBucket(b, testenv.S3)
			store := bucket.Store(b)
			for i := range n {
				_, err := store.Create(b.Context(), fmt.Sprint("lock-", i), record)
				check(b, err)
			}
			// A child's peak memory would start from ours, so a small shell stands between.
			command := exec.Command("sh", "-c", `"$0" list --json & while grep VmHWM /proc/$!/status >&2; do sleep 0.02; done; wait $!`, release(b))
			var peaks bytes.Buffer
			command.Env, command.Stderr = bucket.Env(), &peaks
			began := time.Now()
			out, err := command.Output()
			took := time.Since(began)
			if listed := bytes.Count(out, []byte(`"lock":`)); err != nil || listed != n {
				b.Fatal(listed, err)
			}
			readings := regexp.MustCompile(`(\d+) kB`).FindAllSubmatch(peaks.Bytes(), -1)
			kib, err := strconv.ParseFloat(string(readings[len(readings)-1][1]), 64)
			check(b, err)
			report(b, map[string]float64{"s": took.Seconds(), "peak-MiB": kib / 1024})
		})
	}
}
