package platforms

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv/servers"
)

// forwardedRandom describes a library that Wine 8 lacks, and without which Go does not start.
const forwardedRandom = `LIBRARY bcryptprimitives.dll
EXPORTS
ProcessPrng = advapi32.SystemFunction036
`

// windows starts Wine. Its C: drive is made once, and kept beside it.
var windows = sync.OnceValues(func() (platform, error) {
	wine, err := servers.Wine.Command()
	if err != nil {
		return platform{}, err
	}
	root, _ := servers.Wine.Dir() // which Command has just used
	prefix := filepath.Join(root, "prefix")
	env := []string{
		"WINEPREFIX=" + prefix, "WINESERVER=" + root + "/usr/lib/wine/wineserver64", "WINEDEBUG=-all",
		"WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=", // or it offers to download the first two
		"LD_LIBRARY_PATH=" + root + "/usr/lib/x86_64-linux-gnu", "LANG=C.UTF-8",
		"TMPDIR=" + root, // where each process looks for Wine's server
	}
	setUp := exec.Command("sh", "-ec", `
		system=$WINEPREFIX/drive_c/windows/system32
		mkdir -p "$system"
		cp usr/x86_64-w64-mingw32/lib/zlib1.dll "$system" # which Debian provides only on installing Wine
		printf %s "$0" >"$WINEPREFIX/forward.def"
		usr/bin/x86_64-w64-mingw32-ld --dll --entry 0 "$WINEPREFIX/forward.def" -o "$system/bcryptprimitives.dll"
		"$WINESERVER" --persistent
		usr/lib/wine/wine64 wineboot`,
		forwardedRandom)
	setUp.Dir, setUp.Env, setUp.Stderr = root, append(env, "PATH="+os.Getenv("PATH"), "HOME="+root), os.Stderr
	if err := setUp.Run(); err != nil {
		return platform{}, fmt.Errorf("starting Wine: %w", err)
	}
	dir := filepath.Join(builds, "windows_amd64")
	return platform{
		cloudlock: append(wine, dir+"/cloudlock.exe"), job: "Z:" + strings.ReplaceAll(dir, "/", `\`) + `\job.exe`, env: env,
		stop: syscall.SIGINT, // Windows has no TERM, and Wine turns this into Ctrl-C
	}, nil
})
