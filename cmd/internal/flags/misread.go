package flags

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
)

// refuseMisread returns an error for a command line that pflag accepts, but reads in a
// way that nobody means. It needs the words as they were typed, since pflag does not
// tell `--lock --keep` from `--lock=--keep`.
func refuseMisread(c *cobra.Command, words []string) error {
	set, named := c.Flags(), false
	for ; len(words) > 0 && words[0] != "--"; words = words[1:] {
		word, rest := words[0], words[1:]
		if !strings.HasPrefix(word, "-") {
			if named && c.Name() == "run" {
				return nil // the remaining words are the job's
			}
			named = true
			continue
		}
		if name, _, _ := strings.Cut(word[1:], "="); set.Lookup(name) != nil {
			return config.Usage("unknown flag: -"+name, "write it with two dashes, as --"+name)
		}
		f := flagWithoutValue(set, word)
		switch {
		case f == nil || len(rest) == 0:
		case takesValue(f):
			next, _, _ := strings.Cut(rest[0], "=")
			// Without --strict, release forgives a missing ID, since it also runs after an acquire that failed.
			forgiven := c.Name() == "release" && f.Name == "id" && next != "--strict"
			if isFlag := rest[0] == "--" || flagNamed(set, next) != nil; isFlag && !forgiven {
				return config.Usage(fmt.Sprintf("--%s has no value: %s follows it", f.Name, next), "give it a value or leave it out"+exit.UnsetHint)
			}
			words = rest
		case c.Name() == "run" && len(rest) > 1 && (rest[0] == "true" || rest[0] == "false") && strings.HasPrefix(word, "--"):
			return config.Usage(fmt.Sprintf("--%s takes no value, so %q would be the command", f.Name, rest[0]),
				fmt.Sprintf("write --%s alone, or --%[1]s=%s", f.Name, rest[0]))
		}
	}
	return nil
}

func takesValue(f *pflag.Flag) bool { return f.NoOptDefVal == "" }

// flagNamed returns the flag that word is, as in --wait or -w, or else nil.
func flagNamed(set *pflag.FlagSet, word string) *pflag.Flag {
	if name, ok := strings.CutPrefix(word, "--"); ok {
		return set.Lookup(name)
	}
	if len(word) == 2 && word[0] == '-' {
		return set.ShorthandLookup(word[1:])
	}
	return nil
}

// flagWithoutValue returns the flag with which word ends, as in --wait or -xw. It
// returns nil if word ends with a value, as in --wait=5 or -w5.
func flagWithoutValue(set *pflag.FlagSet, word string) *pflag.Flag {
	if strings.HasPrefix(word, "--") {
		return flagNamed(set, word)
	}
	var last *pflag.Flag
	for _, letter := range word[1:] {
		if last != nil && takesValue(last) {
			return nil
		}
		if last = flagNamed(set, "-"+string(letter)); last == nil {
			return nil
		}
	}
	return last
}
