// Install fetches the storage servers that the tests run against, into
// $CLOUDLOCK_TEST_SERVERS or the user's cache directory. It needs Go and Node,
// for MinIO and act micromamba, and for Ceph apt-get. With -platforms it fetches
// what scripts/platforms needs instead.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv/servers"
)

func main() {
	platforms := flag.Bool("platforms", false, "install Wine, qemu and one server")
	flag.Parse()
	wanted := []servers.Server{servers.FakeGCS, servers.Versitygw, servers.Azurite, servers.MinIO, servers.Act, servers.Ceph}
	if *platforms {
		wanted = []servers.Server{servers.Versitygw, servers.Wine, servers.Qemu}
	}

	var group errgroup.Group
	var micromamba sync.Mutex // two runs of it would contend for its cache
	for _, server := range wanted {
		if _, err := exec.LookPath(server.Installer()); err != nil && server.Optional() {
			fmt.Fprintf(os.Stderr, "%s is not installed without %s, so its tests may be skipped\n", server.Name, server.Installer())
			continue
		}
		group.Go(func() error {
			if server.Installer() == "micromamba" {
				micromamba.Lock()
				defer micromamba.Unlock()
			}
			return server.Install()
		})
	}
	if err := group.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
