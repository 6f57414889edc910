package flags

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/internal/cause"
)

// synonyms are other tools' words for our commands.
var synonyms = map[string]string{
	"exec": "run", "lock": "acquire", "renew": "extend", "refresh": "extend",
	"stat": "status", "show": "status", "info": "status", "ls": "list", "log": "logs",
	"kill": "unlock", "stop": "unlock", "break": "unlock", "unpause": "resume",
	"rm": "destroy", "remove": "destroy", "delete": "destroy",
}

// Explain says why the command line for c was refused. A word that was misread comes
// first, since cobra would name only what followed from that.
func (p *Parser) Explain(c *cobra.Command, err error) error {
	if misread := refuseMisread(c, p.words); misread != nil {
		return misread
	}
	return ExplainRefusal(c, err)
}

// ExplainRefusal adds a hint to an error of cobra's.
func ExplainRefusal(c *cobra.Command, err error) error {
	if cause.Is[*config.Error](err) {
		return err
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if hint, ok := flockHints[unknown.GetSpecifiedName()]; ok && c.Flags().Lookup("wait") != nil {
			return config.Usage(err.Error(), hint)
		}
		if hint := misplacedFlagHint(c, unknown.GetSpecifiedName()); hint != "" {
			return config.Usage(err.Error(), hint)
		}
	}
	// Cobra has no type for this error, and also gives it for a stray argument.
	var word string
	if _, scanErr := fmt.Sscanf(err.Error(), "unknown command %q", &word); scanErr != nil {
		return config.Usage(err.Error(), "see `"+c.CommandPath()+" --help`")
	}
	if c.HasParent() {
		return config.Usage(c.Name()+" takes no arguments", "see `"+c.CommandPath()+" --help`")
	}
	return config.Usage(fmt.Sprintf("unknown command %q", word), commandHint(c, word))
}

// quotesHint answers a value that the shell has split into several words.
const quotesHint = "a value goes after its flag, in quotes if it has spaces"

// misplacedFlagHint answers a flag that belongs to another command.
func misplacedFlagHint(c *cobra.Command, flag string) string {
	takes := c.Flags().Lookup("pool") != nil
	ofTaking := slices.Contains([]string{"slots", "pool", "shared", "s", "sequence"}, flag)
	switch {
	case flag == "slot" && takes:
		return "--slots N allows N holders at once, and --pool NAME asks for one slot by its name"
	case c.Name() == "acquire" && slices.Contains([]string{"schedule", "every", "once", "capture", "ping", "on-success", "on-failure"}, flag):
		return "only run takes it, since acquire never learns how the work went"
	case ofTaking && c.Name() == "unlock":
		return "--slot NAME takes one slot away, and --force all"
	case (ofTaking || flag == "slot") && (c.Name() == "extend" || c.Name() == "release"):
		return "drop it: " + c.Name() + " needs only the lock and the ID, by which it finds the slot"
	default:
		return ""
	}
}

func commandHint(root *cobra.Command, word string) string {
	var names []string
	for _, c := range root.Commands() {
		names = append(names, c.Name())
	}
	name, ok := synonyms[word]
	if !ok {
		name, ok = config.Respell(word, names)
	}
	if !ok {
		return "`cloudlock help` lists the commands"
	}
	return "did you mean `cloudlock " + name + "`?"
}
