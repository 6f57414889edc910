package cmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/complete"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/providers"
)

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

const noFiles = cobra.ShellCompDirectiveNoFileComp

// addCompletions says what a shell offers for each flag and argument. That follows from
// the help: file names are offered only where it says FILE, or COMMAND for a job.
func (a *cli) addCompletions(root *cobra.Command) {
	offers := map[string]cobra.CompletionFunc{
		"lock":        a.completeLock,
		"slot":        a.completeSlot,
		"pool":        a.completeSlot,
		"bucket":      a.completeBucket,
		"vendor":      cobra.FixedCompletions([]string{"gcp", "azure", "alibaba", "aws", "local"}, noFiles),
		"log-format":  cobra.FixedCompletions([]string{"text", "json"}, noFiles),
		"stop-signal": cobra.FixedCompletions([]string{"TERM", "INT", "HUP", "QUIT"}, noFiles),
	}
	register := func(c *cobra.Command, set *pflag.FlagSet) {
		set.VisitAll(func(f *pflag.Flag) {
			offer := offers[f.Name]
			if offer == nil && !flags.TakesFile(f) {
				offer = cobra.NoFileCompletions
			}
			if offer != nil {
				_ = c.RegisterFlagCompletionFunc(f.Name, offer) // This fails only for a flag that does not exist.
			}
		})
	}
	register(root, root.PersistentFlags())
	for _, c := range root.Commands() {
		register(c, c.Flags())
		switch {
		case strings.Contains(c.Use, "[NAME"), strings.Contains(c.Use, "[PREFIX"):
			c.ValidArgsFunction = a.completeLockArgument
		case c.ValidArgs == nil && !strings.Contains(c.Use, "FILE") && !strings.Contains(c.Use, "COMMAND"):
			c.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}

func (a *cli) completeLockArgument(c *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || c.Flags().Changed(flags.Lock.Name) {
		return nil, noFiles
	}
	return a.completeLock(c, args, typed)
}

func (a *cli) completeLock(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	target, err := a.parser.TargetSoFar(nil, config.Scope{Many: true, Prefix: typed})
	if err != nil {
		return nil, noFiles
	}
	// A URL may end with its bucket, before the slash.
	if !strings.HasSuffix(typed, "/"+target.Name) && typed != target.Name {
		typed += "/"
	}
	var names []string
	for _, ending := range complete.Locks(target) {
		if name := typed + ending; !strings.HasPrefix(name, "-") {
			names = append(names, name)
		}
	}
	return names, noFiles
}

// completeSlot completes the last name of a list, and leaves out those before it.
func (a *cli) completeSlot(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	target, err := a.parser.TargetSoFar(args, config.Scope{})
	if err != nil {
		return nil, noFiles
	}
	before := typed[:strings.LastIndex(typed, ",")+1]
	var lists []string
	for _, name := range complete.Slots(target) {
		if strings.HasPrefix(before+name, typed) && !slices.Contains(strings.Split(before, ","), name) {
			lists = append(lists, before+name)
		}
	}
	return lists, noFiles
}

func (a *cli) completeBucket(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	if target, _ := a.parser.TargetSoFar(nil, config.Scope{Many: true}); target.Location.Vendor == providers.Local {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	return nil, noFiles
}
