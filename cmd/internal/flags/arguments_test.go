package flags

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestArgumentNamesTheLockUnlessItMayBeSomethingElse(t *testing.T) {
	const id = "5f2c9e0b7a1d4c3e8b6a0f9d2e7c1b4a"
	// In these lines, _ stands for a space inside a word.
	for text, want := range map[string]string{
		"":                               "locks: ",
		"db":                             "locks: db",
		"db --pool red":                  "locks: db",
		"--wait 30 db":                   "locks: db",
		"--pool red,green db":            "locks: db",
		"--reason two_words db":          "locks: db",
		"--keep db":                      "locks: db",
		"db --reason db":                 "locks: db",
		"db --lock db":                   "locks: db",
		"true --keep":                    "locks: true",
		id + " --id x":                   "locks: " + id,
		id:                               "looks like a holder's ID",
		"_":                              "name is empty",
		"db app":                         "takes one name",
		"db --lock app":                  "contradicts --lock",
		"-- ./job.sh":                    "starts no job",
		"--keep true":                    "a part of --keep",
		"--wait 2 hours":                 "a part of --wait",
		"-w 1h 30m":                      "a part of --wait",
		"--pool red green":               "a part of --pool",
		"--pool red, green":              "a part of --pool",
		"--reason database upgrade":      "a part of --reason",
		"--reason=database upgrade":      "a part of --reason",
		"--label note=database upgraded": "a part of --label",
	} {
		words := strings.Fields("acquire " + text)
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "_", " ")
		}
		c, p := &cobra.Command{Use: "acquire"}, NewParser(words)
		p.Add(c.Flags(), slices.Concat(OfAcquire, Global, []Flag{ID, {Name: "reason", Help: "`TEXT`"}})...)
		if err := c.ParseFlags(words[1:]); err != nil {
			t.Fatal(err)
		}
		refusal := p.LockName(c, c.Flags().Args())
		line, err := p.Accept(c)
		if err = cmp.Or(refusal, err); err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", text, err, want)
			}
		} else if got := "locks: " + strings.Join(line.All(Lock), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
