// Package cmd is the cloudlock command line, with a file for each command. It is not
// a library: the Go API is in lockfile and providers.
package cmd

import (
	"cmp"
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/flags"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// Main runs the command line and returns its exit code. A command returns that as an
// error, which [exit.Code] turns into the number.
func Main(args []string) int {
	cobra.MousetrapHelpText = ""       // With it, cobra refuses to run from a shortcut on Windows.
	cobra.EnableCommandSorting = false // The help lists them in the order of their groups.
	a := &cli{App: app.New(), parser: flags.NewParser(args)}
	root := newRootCommand(a)
	root.SetArgs(args)
	c, err := root.ExecuteC()
	if refusedByCobra := a.line.Command == ""; refusedByCobra && !exit.IsSilent(err) {
		err = a.parser.Explain(c, err)
	}
	a.Report(err)
	a.Stderr.Flush()
	if signal, ok := errors.AsType[*supervise.SignalError](err); ok && signal.Signal == syscall.SIGINT {
		supervise.DieOf(syscall.SIGINT) // After a mere exit code, a shell loop around us would carry on.
	}
	return exit.Code(err)
}

func newRootCommand(a *cli) *cobra.Command {
	root := &cobra.Command{
		Use:   "cloudlock",
		Short: "Run a job on one machine at a time, with a lock in a bucket",
		Long: `cloudlock takes a lock by a conditional write to a bucket (Google Cloud Storage,
Azure Blob, Alibaba OSS, S3 or a local directory), runs a job, and releases the
lock when the job and all of its descendants have ended.

A flag overrides a variable, such as CLOUDLOCK_LOCK. A variable overrides the
first cloud-lock.properties in the working directory, ~/.config/cloudlock or
/etc/cloudlock.

The exit status is the job's, or: 64 bad usage, 69 store failure, 75 busy,
76 lock lost, 124 timed out, 126 not executable, 127 not found.`,
		Example: `  cloudlock run --vendor local --lock demo -- echo hello
  cloudlock run --lock gs://acme-locks/backup -- ./backup.sh`,
		Version:            version(),
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableAutoGenTag:  true,
		DisableSuggestions: true, // flags.Parser.Explain makes them
		PersistentPreRunE:  func(c *cobra.Command, _ []string) error { return a.accept(c) },
		RunE: func(c *cobra.Command, _ []string) error {
			c.SetOut(os.Stderr)
			return cmp.Or(c.Help(), error(exit.Status(exit.Usage)))
		},
	}
	root.SetHelpCommand(newHelpCommand())
	root.SetHelpCommandGroupID(setUp)
	root.SetUsageFunc(printUsage)
	addGroup(root, "Run a job", newRunCommand(a), newCronCommand(a))
	addGroup(root, "Hold a lock across several commands", newAcquireCommand(a), newExtendCommand(a), newReleaseCommand(a))
	addGroup(root, "See what is running and what ran", newStatusCommand(a), newListCommand(a), newHistoryCommand(a), newLogsCommand(a), newCheckCommand(a))
	addGroup(root, "Stop or hold back jobs", newPauseCommand(a), newResumeCommand(a), newUnlockCommand(a), newDestroyCommand(a))
	addGroup(root, setUp, newDoctorCommand(a), newCompletionCommand(), newVersionCommand())
	root.AddCommand(newCronFiringCommand(a))
	root.AddCommand(buildTimeCommands()...)

	root.Flags().BoolP("version", "V", false, "print the version")
	a.parser.Add(root.PersistentFlags(), flags.Global...)
	a.addCompletions(root)
	return root
}

// setUp is the heading in the help under which the help command itself stands.
const setUp = "Set up"

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, c := range commands {
		c.GroupID = title
		root.AddCommand(c)
	}
}

// accept checks the command line that cobra has parsed, and sets a.line for the command.
func (a *cli) accept(c *cobra.Command) (err error) {
	a.line, err = a.parser.Accept(c)
	// A shell that asks how to complete a line has not finished it, so that is not checked.
	if err != nil && !c.DisableFlagParsing {
		return c.FlagErrorFunc()(c, err)
	}
	return nil
}
