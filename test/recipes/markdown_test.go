//go:build unix

package recipes

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	// invocation matches cloudlock where a command can stand.
	invocation = regexp.MustCompile(`(?:^|[;&|(!{]|\b(?:exec|sudo|time|env|nohup|if|then|do|while|until)\s)\s*(?:\w+=\S*\s+)*(?:(?:\./)?cloudlock|go run \.)(?:\s|$)`)
	assignment = regexp.MustCompile(`^(?:export\s+)?(?:\w+=(?:'[^']*'|"[^"(]*"|[^\s'"(]*)\s*)+$`)
	// commented splits a line at the first # that starts a word outside quotes.
	commented = regexp.MustCompile(`^((?:'[^']*'|"[^"]*"|[^'"])*?)(?:^|\s+)#(.*)$`)
	exitNote  = regexp.MustCompile(`\bexits (\d+)`)
)

// A command is a line of a page, without its comment.
type command struct {
	number     int
	text       string
	status     int
	background bool
}

// shellBlocks returns the commands to run, for each block that calls cloudlock.
func shellBlocks(page string) (blocks [][]command) {
	lines := strings.Split(page, "\n")
	for i := 0; i < len(lines); i++ {
		language, fenced := strings.CutPrefix(strings.TrimSpace(lines[i]), "```")
		if !fenced {
			continue
		}
		excused := i > 0 && strings.HasPrefix(strings.TrimSpace(lines[i-1]), "<!-- not run: ")
		var block []command
		for i++; i < len(lines) && strings.TrimSpace(lines[i]) != "```"; i++ {
			number, text := i+1, strings.TrimSpace(lines[i])
			for strings.HasSuffix(text, `\`) && i+1 < len(lines) {
				i++
				text = strings.TrimSuffix(text, `\`) + strings.TrimSpace(lines[i])
			}
			if c := parseCommand(number, text); c.callsCloudlock() || assignment.MatchString(c.text) || c.text == "wait" {
				block = append(block, c)
			}
		}
		if !excused && slices.Contains([]string{"sh", "bash", "shell"}, language) && slices.ContainsFunc(block, command.callsCloudlock) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func parseCommand(number int, text string) command {
	c := command{number: number}
	if parts := commented.FindStringSubmatch(text); parts != nil {
		text = parts[1]
		if note := exitNote.FindStringSubmatch(parts[2]); note != nil {
			c.status, _ = strconv.Atoi(note[1])
		}
	}
	c.text, c.background = strings.CutSuffix(strings.TrimPrefix(text, "$ "), " &")
	return c
}

func (c command) callsCloudlock() bool { return invocation.MatchString(c.text) }

func TestShellBlocks(t *testing.T) {
	page := strings.ReplaceAll(`~~~sh
go build -o cloudlock .
sudo install cloudlock /usr/local/bin
export A=1 B='x y'
C=$(curl example.com)
# cloudlock version
ID=$(cloudlock acquire)
A=2 go run . run -c 'echo # exits 1' & # holds it
./cloudlock run \
  -- ./job.sh   # it's busy: exits 75
~~~
<!-- not run: it needs a cloud -->
~~~sh
cloudlock doctor
~~~
~~~text
cloudlock run [flags]
~~~
`, "~", "`")
	want := [][]command{{
		{number: 4, text: "export A=1 B='x y'"},
		{number: 7, text: "ID=$(cloudlock acquire)"},
		{number: 8, text: "A=2 go run . run -c 'echo # exits 1'", background: true},
		{number: 9, text: "./cloudlock run -- ./job.sh", status: 75},
	}}
	if got := shellBlocks(page); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
