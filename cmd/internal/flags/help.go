package flags

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A Group is a heading in the help. Headings come in the order of their first flags.
type Group string

const (
	waiting  Group = "If the lock is busy"
	skipping Group = "Skipping work that is done"
	ordering Group = "Never an older build last"
	sharing  Group = "Sharing the lock"
	theJob   Group = "The job"
	telling  Group = "Knowing how it went"
	showing  Group = "Output and status"
	holding  Group = "Holding the lock"
	naming   Group = "Which lock"
	messages Group = "Messages"
	// ungrouped is for a command that has too few flags to need headings of its own.
	ungrouped Group = "Flags"
)

const (
	// groupAnnotation is where a flag's Group is kept in pflag.
	groupAnnotation = "group"
	// helpWidth is the column at which the descriptions of flags are wrapped.
	helpWidth = 80
)

// Help lists a command's flags under their headings.
func Help(c *cobra.Command) string {
	all := c.Flags()
	all.AddFlagSet(c.InheritedFlags())
	all.SortFlags = false
	order, sets := []Group{ungrouped}, map[Group]*pflag.FlagSet{}
	all.VisitAll(func(f *pflag.Flag) {
		group := groupOf(f)
		if sets[group] == nil {
			sets[group] = &pflag.FlagSet{}
		}
		if !slices.Contains(order, group) {
			order = append(order, group)
		}
		sets[group].AddFlag(f)
	})
	var b strings.Builder
	for _, group := range order {
		if set := sets[group]; set != nil && set.HasAvailableFlags() {
			fmt.Fprintf(&b, "\n%s:\n%s", group, set.FlagUsagesWrapped(helpWidth))
		}
	}
	return b.String()
}

func groupOf(f *pflag.Flag) Group {
	if f.Name == "help" {
		return messages // cobra declares this one
	}
	return cmp.Or(Group(cmp.Or(f.Annotations[groupAnnotation]...)), ungrouped)
}
