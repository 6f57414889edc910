//go:build manpages

package cmd

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// Built with -tags manpages, `cloudlock man DIR` writes the manual pages for a
// release. The tag keeps the Markdown renderer out of the program that ships.
func buildTimeCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:    "man DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			return doc.GenManTree(c.Root(), &doc.GenManHeader{Section: "1", Source: "cloudlock", Manual: "cloudlock manual"}, args[0])
		},
	}}
}
