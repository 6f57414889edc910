package flags

import (
	"cmp"
	"path/filepath"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/providers"
)

// Lock names a lock. Only run, acquire, extend and release take it more than once.
var Lock = Flag{Name: "lock", Letter: "l", Group: naming, PerLock: true, Help: "the lock's `NAME`, or a URL: gs://BUCKET/NAME, azblob://, oss://, s3://, file:///DIR/NAME"}

// Global are the flags of every command. Package config reads them.
var Global = []Flag{
	Lock,
	{Name: "vendor", Group: naming, Help: "the store's `VENDOR`: GCP, AZURE, ALIBABA, AWS or LOCAL"},
	{Name: "bucket", Group: naming, Help: "the `BUCKET` or container; for LOCAL, a directory"},
	{Name: "namespace", Group: naming, Help: "put the lock at `NAMESPACE`/NAME"},
	{Name: "endpoint", Group: naming, Help: "the Azure account's `URL`, or that of an OSS or S3-compatible service"},
	{Name: "region", Group: naming, Help: "the `REGION` of an OSS or S3 bucket"},
	{Name: "config", Group: naming, Help: "read this properties `FILE` instead of looking for cloud-lock.properties"},
	{Name: "verbose", Letter: "v", Switch: true, Group: messages, Help: "log every request"},
	{Name: "quiet", Letter: "q", Switch: true, Group: messages, Help: "log errors only"},
	{Name: "log-format", Default: "text", Group: messages, Help: "log to stderr in this `FORMAT`: text or json"},
}

// A lockLine is one lock of the command line, with the flags and the settings that
// apply to it.
type lockLine struct {
	Line
	cfg config.Config
}

// Target returns what the flags and the settings name, for a command that takes at most
// one --lock. It also applies the settings of the log.
func Target(a *app.App, line Line, scope config.Scope) (config.Target, error) {
	locks, err := load(a, line, scope)
	if len(locks) > 1 {
		err = config.Usage(line.Command+" takes one --lock", "call it once for each lock; only run, acquire, extend and release take several")
	}
	return locks[0].cfg.Target, err
}

// Targets is Target for a command on which --lock may be repeated. It returns the
// settings of the first lock, which are also the command's, and what each one names.
func Targets(a *app.App, line Line) (config.Config, []config.Target, error) {
	locks, err := load(a, line, config.Scope{})
	var targets []config.Target
	for _, lock := range locks {
		targets = append(targets, lock.cfg.Target)
	}
	return locks[0].cfg, targets, err
}

// load applies the settings to each lock of the line, and to the log. It returns at least
// one lock, even with an error.
func load(a *app.App, line Line, scope config.Scope) ([]lockLine, error) {
	lines := line.byLock()
	given := make([]config.Flags, len(lines))
	for i, own := range lines {
		given[i] = lastValues(own.uses)
	}
	configs, err := config.LoadEach(given, scope)
	a.SetLog(configs[0].Log)
	for _, warning := range configs[0].Warnings {
		a.Log.Warn(warning.Problem, "hint", warning.Hint)
	}

	var locks []lockLine
	for i, cfg := range configs {
		locks = append(locks, lockLine{lines[i], cfg})
	}
	if err != nil {
		return locks, err
	}
	for _, lock := range locks {
		if err := cmp.Or(lock.refuseRepeats(a.Log, len(locks) == 1), requireSameBucket(configs[0].Location, lock.cfg.Location)); err != nil {
			return locks, err
		}
	}
	return locks, nil
}

func lastValues(uses []use) config.Flags {
	values := config.Flags{}
	for _, u := range uses {
		values[u.flag.Name] = u.value
	}
	return values
}

// TargetSoFar returns what an unfinished command line names, for a shell's completion.
// The lock is that of the argument, of the last --lock, or of the settings. It logs nothing.
func (p *Parser) TargetSoFar(args []string, scope config.Scope) (config.Target, error) {
	given := lastValues(p.uses)
	if len(args) > 0 {
		given[Lock.Name] = args[0]
	}
	configs, err := config.LoadEach([]config.Flags{given}, scope)
	return configs[0].Target, err
}

func requireSameBucket(first, other providers.Location) error {
	const problem = "the locks are not in one bucket"
	switch local := first.Vendor == providers.Local && other.Vendor == providers.Local; {
	case first.Vendor == other.Vendor && first.Bucket == other.Bucket:
		return nil
	case local && first.Bucket != "" && other.Bucket != "" && sameDirectory(first.Bucket, other.Bucket):
		return nil
	case local:
		return config.Usage(problem, "name the directory once, as in --vendor local --bucket /var/lock --lock db --lock team/app")
	default:
		return config.Usage(problem, "keep them in one, or nest two runs, in the same order everywhere: cloudlock run --lock URL1 -- cloudlock run --lock URL2 -- ./job.sh")
	}
}

func sameDirectory(a, b string) bool {
	absA, errA := filepath.Abs(a)
	absB, errB := filepath.Abs(b)
	return errA == nil && errB == nil && absA == absB
}
