package flags

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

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

// Accept returns the command line that cobra has parsed for c, unless it has misread it.
func (p *Parser) Accept(c *cobra.Command) (Line, error) {
	line := Line{Command: c.Name(), uses: p.uses, args: c.Flags().Args(), dashed: c.ArgsLenAtDash() >= 0}
	return line, refuseMisread(c, p.words)
}
