// Command cloudlock runs a job on one machine at a time, with a lock kept in a
// bucket.
package main

import (
	"os"
	_ "time/tzdata" // for images that have no zone files

	"github.com/cloudlock-cli/cloudlock/cmd"
)

// main is not reached by helpers such as the job's guard, which are this program under
// another argv[0]. The init functions of guard, supervise and work, in internal, run those.
func main() { os.Exit(cmd.Main(os.Args[1:])) }
