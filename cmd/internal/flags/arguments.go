package flags

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
)

// LockName checks the arguments of a command that acts on one lock and runs no job.
// From then on, a name among them is the same as --lock.
func (p *Parser) LockName(c *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	name, line := args[0], Line{uses: p.uses}
	switch {
	case c.Name() == "acquire" && c.ArgsLenAtDash() >= 0:
		return config.Usage("acquire starts no job", "for that, use `cloudlock run --lock NAME -- ./job.sh`")
	case len(args) > 1:
		return config.Usage(c.Name()+" takes one name", quotesHint+"; see `"+c.CommandPath()+" --help`")
	case strings.TrimSpace(name) == "":
		return config.Usage("the lock's name is empty", "give it, or leave it to the settings"+exit.UnsetHint)
	case slices.ContainsFunc(line.All(Lock), func(other string) bool { return other != name }):
		return config.Usage("the argument contradicts --lock", "name the lock once; "+quotesHint)
	case line.Has(Lock):
		return nil
	case c.Flags().Lookup(ID.Name) != nil && len(line.given(ID, IDFile)) == 0 && isHolderID(name):
		return config.Usage("the argument is the lock's name, but this looks like a holder's ID", "write `"+c.CommandPath()+" NAME --id ID`, or name such a lock with --lock")
	}
	if err := refuseRestOfValue(c, p.words, name); err != nil {
		return err
	}
	p.uses = slices.Insert(p.uses, 0, use{Lock, name})
	return nil
}

// NameOrPrefix is [Parser.LockName] for a command whose argument is a prefix under --all.
func (p *Parser) NameOrPrefix(all *bool) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		switch {
		case *all && len(args) == 1:
			return cmp.Or(OnePrefix(c, args), refuseRestOfValue(c, p.words, args[0]))
		case *all:
			return OnePrefix(c, args)
		case len(args) == 1 && strings.HasSuffix(args[0], "/"):
			return config.Usage("the argument is a prefix, and no lock's name", "to act on every lock under it, pass --all PREFIX")
		}
		return p.LockName(c, args)
	}
}

func isHolderID(word string) bool {
	return len(word) == 32 && strings.Trim(word, "0123456789abcdef") == ""
}

// refuseRestOfValue returns an error for an argument that is more likely the end of the
// flag before it, as in `--for 2 hours`. Taken for a name, it would replace the lock
// that the settings give.
func refuseRestOfValue(c *cobra.Command, words []string, argument string) error {
	for i, word := range words {
		if word != argument || i == 0 {
			continue
		}
		// The word before is a flag, a flag's value, or both with "=" between them.
		name, value, hasValue := strings.Cut(words[i-1], "=")
		f := flagNamed(c.Flags(), name)
		if f == nil && i > 1 {
			f, value, hasValue = flagNamed(c.Flags(), words[i-2]), words[i-1], true
		}
		if f == nil || takesValue(f) != hasValue || !continuesValue(f, value, word) {
			continue
		}
		return config.Usage(fmt.Sprintf("%q may be a lock's name or a part of --%s", word, f.Name),
			"put the name before the flags; a value is one word, as in --for 2h, --pool a,b or --reason 'two words', and a switch takes none")
	}
	return nil
}

func continuesValue(f *pflag.Flag, value, word string) bool {
	switch {
	case !takesValue(f):
		return word == "true" || word == "false"
	case f.Name == pool.Name:
		return !strings.Contains(value, ",") || strings.HasSuffix(value, ",") || strings.HasPrefix(word, ",")
	case f.Name == label.Name || placeholder(f) == "TEXT":
		return !strings.Contains(value, " ") // A value with a space was in quotes, and so is whole.
	default:
		return placeholder(f) == "DURATION" && regexp.MustCompile(`^[\d.]*(ms|s|m|h|d|(sec|second|min|minute|hr|hour|day|week)s?)$`).MatchString(word)
	}
}

// placeholder returns the word that stands for a flag's value in the help, such as FILE.
func placeholder(f *pflag.Flag) string {
	word, _ := pflag.UnquoteUsage(f)
	return word
}

// TakesFile reports whether a flag's value is the name of a file.
func TakesFile(f *pflag.Flag) bool { return placeholder(f) == "FILE" }

// OnePrefix checks the arguments of a command that acts on many locks. An empty prefix
// would stand for every lock, and is more likely a variable that is not set.
func OnePrefix(c *cobra.Command, args []string) error {
	switch {
	case len(args) > 1:
		return config.Usage(c.Name()+" takes one prefix", "call it once for each, or give a prefix that they share; "+quotesHint)
	case len(args) == 1 && strings.TrimSpace(args[0]) == "":
		return config.Usage("the prefix is empty", "leave it out if you mean every lock"+exit.UnsetHint)
	}
	return nil
}
