package cmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
)

// newHelpCommand replaces cobra's own, which exits 0 on an unknown topic.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Show the help for a command",
		Example: "  cloudlock help run",
		ValidArgsFunction: func(c *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
			for _, topic := range c.Root().Commands() {
				if len(args) == 0 && topic.IsAvailableCommand() && strings.HasPrefix(topic.Name(), typed) {
					names = append(names, topic.Name())
				}
			}
			return names, noFiles
		},
		RunE: func(c *cobra.Command, args []string) error {
			topic, _, err := c.Root().Find(args)
			if err != nil {
				return flags.ExplainRefusal(c.Root(), err)
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// printUsage is the part of a command's help that follows its description. It
// replaces cobra's, which has no headings for flags.
func printUsage(c *cobra.Command) error {
	var b strings.Builder
	line := c.UseLine()
	if !c.HasParent() {
		line = c.Name() + " COMMAND [flags]"
	}
	fmt.Fprintf(&b, "Usage:\n  %s\n\nExamples:\n%s\n", line, c.Example)
	if !c.HasParent() {
		printCommands(&b, c)
	}
	b.WriteString(flags.Help(c))
	if !c.HasParent() {
		b.WriteString("\n`cloudlock help COMMAND` describes a command and its flags.\n")
	}
	_, err := io.WriteString(c.OutOrStderr(), b.String())
	return err
}

func printCommands(b *strings.Builder, root *cobra.Command) {
	for _, group := range root.Groups() {
		fmt.Fprintf(b, "\n%s:\n", group.Title)
		for _, c := range root.Commands() {
			if c.GroupID == group.ID {
				fmt.Fprintf(b, "  %-12s%s\n", c.Name(), c.Short)
			}
		}
	}
}
