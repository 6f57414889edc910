//go:build !manpages

package cmd

import "github.com/spf13/cobra"

func buildTimeCommands() []*cobra.Command { return nil }
