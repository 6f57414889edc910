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
	mostUsed Group = "Most used"
	waiting  Group = "If the lock is busy"
	skipping Group = "Skipping work that is done"
	ordering Group = "Never an older build last"
	sharing  Group = "Sharing the lock"
	theJob   Group = "The job"
	results  Group = "Knowing how it went"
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
	// mostUsedAnnotation is where a command keeps the names of the flags that it shows first.
	mostUsedAnnotation = "most used"
	// notesAnnotation is where it keeps the text that follows its flags.
	notesAnnotation = "notes"
	// helpWidth is the column at which the descriptions of flags are wrapped.
	helpWidth = 80
)

// Layout returns the annotations of a command with many flags. Its help shows the
// given ones first, and the notes last.
func Layout(first []Flag, notes string) map[string]string {
	var names []string
	for _, f := range first {
		names = append(names, f.Name)
	}
	return map[string]string{mostUsedAnnotation: strings.Join(names, " "), notesAnnotation: notes}
}

// Help lists a command's flags under their headings, and then any notes.
func Help(c *cobra.Command) string {
	all := c.Flags()
	all.AddFlagSet(c.InheritedFlags())
	all.SortFlags = false
	order, sets := []Group{mostUsed, ungrouped}, map[Group]*pflag.FlagSet{mostUsed: {}}
	for name := range strings.FieldsSeq(c.Annotations[mostUsedAnnotation]) {
		sets[mostUsed].AddFlag(all.Lookup(name))
	}
	all.VisitAll(func(f *pflag.Flag) {
		if sets[mostUsed].Lookup(f.Name) != nil {
			return
		}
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
	if notes := c.Annotations[notesAnnotation]; notes != "" {
		fmt.Fprintf(&b, "\n%s\n", notes)
	}
	return b.String()
}

func groupOf(f *pflag.Flag) Group {
	if f.Name == "help" {
		return messages // cobra declares this one
	}
	return cmp.Or(Group(cmp.Or(f.Annotations[groupAnnotation]...)), ungrouped)
}
