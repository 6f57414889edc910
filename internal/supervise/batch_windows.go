package supervise

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// throughCmd returns the command that has cmd.exe run a batch file or one of its own
// commands, with each argument as it is. Windows would start cmd.exe for a batch file by
// itself, but with quoting under which the & of an argument begins another command.
func throughCmd(args []string) (command, error) {
	words := make([]string, len(args))
	for i, arg := range args {
		// No way to write a quote suits both cmd.exe and every program behind a batch file.
		if strings.ContainsAny(arg, "\"\r\n") {
			return command{}, fmt.Errorf("%s: %w: cmd.exe cannot pass on an argument with a quote or a line break", args[0], ErrNotExecutable)
		}
		words[i] = quoteForCmd(arg)
	}
	// The registry could turn off the extensions that quoteForCmd needs, or make ! special.
	shell := slices.Insert(interpreter(strings.Join(words, " ")), 1, "/e:on", "/v:off")
	path, err := resolve(shell[0])
	return command{path, shell}, err
}

// quoteForCmd writes one argument so that cmd.exe neither splits nor expands it, and so that
// a program to which a batch file hands it on reads it back unchanged.
func quoteForCmd(arg string) string {
	if regexp.MustCompile(`^[\pL\pN_.:/\\*?+@#$-]+$`).MatchString(arg) {
		return arg
	}
	// Such a program halves the backslashes before the closing quote.
	arg += arg[len(strings.TrimRight(arg, `\`)):]
	// Nothing escapes a % on a command line. An empty slice of a variable after it keeps
	// it from pairing with the next one.
	return `"` + strings.ReplaceAll(arg, "%", "%%cd:~,%") + `"`
}
