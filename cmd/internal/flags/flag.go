// Package flags turns a command line into values: the settings, a [job.Spec] for run,
// and a [job.AcquireSpec] for acquire. Nothing below it sees cobra or a flag.
//
// To add a flag to run, declare it in run.go, list it in [OfRun], and enter it in
// the Spec in [Run]. One that a variable or the properties file may also set gets a
// key in package config, and is read from the Config.
package flags

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A Flag is declared once, and is then the key by which a [Line] is asked for its value.
type Flag struct {
	Name, Letter string
	// Default is shown in the help, and is the flag's text when it is not given.
	Default string
	Help    string
	Group   Group
	// Switch is set for a flag that takes no value.
	Switch bool
	// PerLock is set for a flag that belongs to the --lock before it, or else to the first.
	PerLock bool
	Hidden  bool
}

func (f Flag) String() string { return "--" + f.Name }

// WithHelp returns the flag with one command's own help.
func (f Flag) WithHelp(help string) Flag {
	f.Help = help
	return f
}

// WithDefault returns the flag with one command's own default.
func (f Flag) WithDefault(text string) Flag {
	f.Default = text
	return f
}

// In returns the flag under another heading of the help.
func (f Flag) In(group Group) Flag {
	f.Group = group
	return f
}

// A Parser gives cobra the flags, and collects their uses in a [Line].
type Parser struct {
	// words is the command line as it was typed, without the program's name.
	words []string
	uses  []use
}

// NewParser returns a parser for the words of a command line.
func NewParser(words []string) *Parser { return &Parser{words: words} }

// Add declares flags for a command, in the order of its help.
func (p *Parser) Add(set *pflag.FlagSet, flags ...Flag) {
	set.SortFlags = false
	set.SetNormalizeFunc(acceptFlockNames)
	for _, f := range flags {
		if f.Switch {
			set.BoolP(f.Name, f.Letter, false, f.Help)
		} else {
			set.StringP(f.Name, f.Letter, f.Default, f.Help)
		}
		added := set.Lookup(f.Name)
		added.Value, added.Hidden = recordedValue{added.Value, f, p}, f.Hidden
		added.Annotations = map[string][]string{groupAnnotation: {string(f.Group)}}
	}
}

// A recordedValue notes each use of a flag, since pflag keeps only the last value and
// forgets the order.
type recordedValue struct {
	pflag.Value
	flag   Flag
	parser *Parser
}

func (v recordedValue) Set(text string) error {
	if err := v.Value.Set(text); err != nil {
		return err
	}
	v.parser.uses = append(v.parser.uses, use{v.flag, v.String()})
	return nil
}

// Accept returns the command line that cobra has parsed for c, unless it has a slip.
func (p *Parser) Accept(c *cobra.Command) (Line, error) {
	line := Line{Command: c.Name(), uses: p.uses, args: c.Flags().Args(), dashed: c.ArgsLenAtDash() >= 0}
	return line, refuseSlips(c, p.words)
}
