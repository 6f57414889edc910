//go:build unix

package recipes

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func manualPages(t *testing.T) []string {
	pages, err := fs.Glob(repository, "docs/*.md")
	check(t, err)
	return append(pages, "README.md")
}

func TestManual(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages(t) {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			blocks := shellBlocks(source(t, page))
			if len(blocks) == 0 && page == "README.md" {
				t.Fatal("the first commands were not found")
			}
			if len(blocks) == 0 {
				t.Skip("no block calls cloudlock")
			}
			runPage(t, page, blocks)
		})
	}
}

func TestManualConventions(t *testing.T) {
	t.Parallel()
	s := runPage(t, "sample.md", shellBlocks(source(t, "test/recipes/testdata/sample.md")))
	s.wantRan("sleep 30", "second.sh", "terraform apply", "migrate example", "make deploy", "step.sh")
}

func runPage(t *testing.T, page string, blocks [][]command) *scene {
	s := newScene(t)
	// In the background sleep is a stub, so that the next line never races with it.
	s.write(s.path("bin/sleep"), fmt.Sprintf("#!/bin/sh\n%s[ -n \"$STUB_HOLD\" ] || exec %q \"$@\"\n", s.stubBody(), s.sleep))
	for i, block := range blocks {
		r := reader{scene: s, page: page}
		if page != "README.md" || i > 0 {
			r.settings = []string{"CLOUDLOCK_CONFIG=" + configFile}
		}
		r.follow(block)
	}
	return s
}

// A reader types a block's commands.
type reader struct {
	*scene
	page     string
	settings []string
	// pending holds a check of the exit status for each command in the background.
	pending []func()
}

var (
	waits = regexp.MustCompile(`^wait$|\s(--wait|-w)[ =]`)
	// mayNotRun matches the flags with which exit 0 does not mean that the job ran.
	mayNotRun = regexp.MustCompile(`\s(--once|--every|--schedule|--busy-exit-code|-E)|\|\|`)
	program   = regexp.MustCompile(`(\s--\s+|\s-c\s+['"]?|(?:\||&&|;)\s+|\$\()([\w./][\w./-]*)`)
	script    = regexp.MustCompile(`(?:^|[\s'"])(\./[\w/-]+\.sh)\b`)
	variable  = regexp.MustCompile(`\$\{?([A-Z][A-Z_]*)`)
	// prefix matches the words before cloudlock that would end our shell or leave the scene.
	prefix = regexp.MustCompile(`^(exec|sudo|nohup) `)
)

func (r *reader) follow(block []command) {
	r.write(r.path("variables"), "")
	heldBefore, acquires := r.held(), false
	for _, c := range block {
		if waits.MatchString(c.text) && c.status == 0 && !c.background {
			r.finishBackground()
		}
		r.enter(c)
		acquires = acquires || strings.Contains(c.text, " acquire")
	}
	r.finishBackground()
	if held := r.held(); !acquires && len(held) > len(heldBefore) {
		r.t.Fatalf("%s:%d: the block leaves %q taken", r.page, block[0].number, held)
	}
}

func (r *reader) enter(c command) {
	text := r.confine(prefix.ReplaceAllString(strings.ReplaceAll(c.text, "go run .", "cloudlock"), ""))
	hasStubJob := r.stubPrograms(text)
	before := len(r.ran())

	lines := []string{"set -a", ". ../variables"}
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(match[1], "CLOUDLOCK_") {
			lines = append(lines, ": ${"+match[1]+":=example}")
		}
	}
	env := r.settings
	if c.background {
		env = append(slices.Clone(env), holding)
	} else {
		lines = append(lines, "trap 'export -p > ../variables' EXIT")
	}
	p := r.shell(strings.Join(append(lines, text), "\n"), env...)
	verify := func() {
		if got := p.status(); got != c.status {
			r.t.Fatalf("%s:%d: %s\nexited %d, want %d:\n%s", r.page, c.number, c.text, got, c.status, p.output())
		}
		if hasStubJob && c.status == 0 && !mayNotRun.MatchString(text) && len(r.ran()) == before {
			r.t.Fatalf("%s:%d: %s\ndid not run its job under a lock", r.page, c.number, c.text)
		}
	}
	if !c.background {
		verify()
		return
	}
	p.until("start its job", func() bool { return len(r.ran()) > before || p.ended() || strings.Contains(p.output(), "waiting") })
	r.pending = append(r.pending, verify)
}

func (r *reader) finishBackground() {
	r.letGo()
	for _, verify := range r.pending {
		verify()
	}
	r.pending = nil
	check(r.t, os.Remove(r.path("let-go")))
}

// stubPrograms makes stubs of the programs that a line names, and reports whether
// its job is one.
func (r *reader) stubPrograms(text string) (job bool) {
	for _, match := range script.FindAllStringSubmatch(text, -1) {
		r.stub(match[1])
	}
	for _, match := range program.FindAllStringSubmatch(text, -1) {
		position, name := strings.TrimSpace(match[1]), match[2]
		switch base := path.Base(name); {
		case slices.Contains(realTools, name), slices.Contains([]string{"cloudlock", "sleep", "exit", "exec", "cd", "trap"}, base), name == "/bin/sh":
		case position == "$(":
			r.write(r.path("bin", base), "#!/bin/sh\necho example\n")
		case position == "|":
			r.write(r.path("bin", base), "#!/bin/sh\nexec cat\n")
		default:
			r.stub(name)
			job = job || strings.HasPrefix(position, "-")
		}
	}
	return job
}
