package flags

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
)

// OnePrefix checks the arguments of a command that acts on many locks. An empty prefix
// would stand for every lock, and is more likely a variable that is not set.
func OnePrefix(c *cobra.Command, args []string) error {
	switch {
	case len(args) > 1:
		return config.Usage(c.Name()+" takes one prefix", "call it once for each, or give a prefix that they share; "+QuotesHint)
	case len(args) == 1 && strings.TrimSpace(args[0]) == "":
		return config.Usage("the prefix is empty", "leave it out if you mean every lock"+exit.UnsetHint)
	}
	return nil
}
