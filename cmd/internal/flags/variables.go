package flags

import (
	"os"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
)

// refuseFlagsAsVariables returns an error for a variable that looks as if it stood for
// one of the flags, such as CLOUDLOCK_SCHEDULE. A flag that describes one job has none,
// because the job would inherit it, and so would any run inside that job.
func refuseFlagsAsVariables(line Line, declared []Flag) error {
	for _, f := range declared {
		name := "CLOUDLOCK_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		// CLOUDLOCK_ID is for extend and release.
		hasUse := config.Reads(name) || f.Name == ID.Name
		if !hasUse && !line.Has(f) && strings.TrimSpace(os.Getenv(name)) != "" {
			return config.Usage("$"+name+" sets nothing", "unset it, and use the flag "+f.String())
		}
	}
	return nil
}
