package cmd

import "github.com/spf13/cobra"

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion (bash | zsh | fish | powershell)",
		Short:     "Print a completion script for a shell",
		Example:   "  cloudlock completion bash > /etc/bash_completion.d/cloudlock",
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(c *cobra.Command, args []string) error {
			switch root, out := c.Root(), c.OutOrStdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(out)
			}
		},
	}
}

// addCompletions offers the choices of a flag, and file names only where one fits.
func addCompletions(root *cobra.Command) {
	for flag, choices := range map[string][]string{
		"vendor": {"gcp", "azure", "alibaba", "aws", "local"}, "log-format": {"text", "json"},
		"lock": nil, "namespace": nil, "endpoint": nil, "region": nil,
	} {
		// This fails only for a flag that does not exist.
		_ = root.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	for _, c := range root.Commands() {
		if c.Name() != "run" && c.ValidArgs == nil {
			c.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}
