package library

import (
	"strings"
	"testing"
)

// Imports run from cmd through providers and lockfile to internal, and never back.
func TestNoImportRunsBackUp(t *testing.T) {
	floors := map[string]int{"internal": 0, "lockfile": 1, "providers": 2, "cmd": 3, "test": 4}
	floorOf := func(pkg string) int {
		top, _, _ := strings.Cut(strings.TrimPrefix(pkg, module+"/"), "/")
		return floors[top]
	}
	for line := range strings.Lines(run(t, "../..", nil, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...", "./lockfile/...", "./providers/...", "./cmd/...")) {
		packages := strings.Fields(line)
		for _, imported := range packages[1:] {
			if strings.HasPrefix(imported, module+"/") && floorOf(imported) > floorOf(packages[0]) {
				t.Errorf("%s imports %s", packages[0], imported)
			}
		}
	}
}
