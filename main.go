// Command cloudlock runs a job on one machine at a time, with a lock kept in a
// bucket.
package main

import (
	"os"
	_ "time/tzdata" // for images that have no zone files

	"github.com/cloudlock-cli/cloudlock/cmd"
	_ "github.com/cloudlock-cli/cloudlock/internal/guard" // takes over when this binary is re-executed as the guard
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
