package grid

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
)

func TestColumnsLineUpAndTheLastOneWraps(t *testing.T) {
	var g Grid
	g.Header("LOCK", "NOW")
	g.Add(Text(Plain, "备份任务"), Text(Red, "failed on web-1 with status 3"))
	g.Add(Text(Plain, "e\u0301\x1b"), Text(Plain, "free"))
	var out strings.Builder
	if err := (Screen{out: &out, Width: 26}).Print(g); err != nil {
		t.Fatal(err)
	}
	want := "LOCK      NOW\n" +
		"备份任务  failed on web-1\n" +
		"          with status 3\n" +
		"e\u0301\\x1b     free\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestAnyTextFitsAndWrappingLosesNone(t *testing.T) {
	r, alphabet := rand.New(rand.NewPCG(1, 1)), []rune("abc  界\u0301\n")
	for range 2000 {
		runes := make([]rune, r.IntN(80))
		for i := range runes {
			runes[i] = alphabet[r.IntN(len(alphabet))]
		}
		text, columns := string(runes), narrowest+r.IntN(20)
		if short := Shorten(text, columns); console.Width(short) > columns {
			t.Fatalf("%q was shortened to %q, which is wider than %d", text, short, columns)
		}
		cell, joined := Text(Red, text), ""
		for _, line := range cell.wrap(columns) {
			if joined += line.String(); console.Width(line.String()) > columns {
				t.Fatalf("%q has the line %q, which is wider than %d", text, line, columns)
			}
		}
		if strings.ReplaceAll(joined, " ", "") != strings.ReplaceAll(cell.String(), " ", "") {
			t.Fatalf("%q became %q", text, joined)
		}
	}
}
