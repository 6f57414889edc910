// Package flags turns a command line into values: the settings, a [job.Spec] for run,
// and a [job.AcquireSpec] for acquire. Nothing below it sees cobra or a flag.
//
// A [Parser] records each flag that cobra reads in a [Line], which [Run] and [Acquire]
// then ask for values. To add a flag to run:
//
//  1. Declare it as a [Flag] in run.go, or in locking.go if acquire takes it too.
//  2. List it in [OfRun], which gives it its place in the help. cron then takes it as
//     well, unless it is in notForCron.
//  3. Check its value in [Run], and enter it in the [job.Spec].
//
// If a variable or the properties file may set it too, give it a key in package config
// and read it from the [config.Config] in step 3.
package flags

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
