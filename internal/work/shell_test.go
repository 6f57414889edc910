package work

import (
	"strings"
	"testing"
)

func TestOnlyAShellWithNothingToRunReadsCommands(t *testing.T) {
	for line, want := range map[string]bool{
		"-bash":                      true,
		"/bin/zsh -l":                true,
		"bash --rcfile rc +o vi -i":  true,
		"pwsh.exe -NoLogo":           true,
		"bash deploy.sh":             false,
		"bash -o pipefail deploy.sh": false,
		"sh -c deploy":               false,
		"python3":                    false,
		"":                           false,
	} {
		if got := readsCommands(strings.Fields(line)); got != want {
			t.Errorf("%q: %v, want %v", line, got, want)
		}
	}
}
