package platforms

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv/servers"
)

// The first bytes of an executable for arm64, and which of their bits matter.
const (
	arm64Magic = `\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00`
	arm64Mask  = `\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff`
)

// arm64 has the kernel run such executables with qemu, since cloudlock starts itself
// again as its guard.
var arm64 = sync.OnceValues(func() (platform, error) {
	qemu, err := servers.Qemu.Command()
	if err != nil {
		return platform{}, err
	}
	// In the machine's own user namespace, which maps every user, this would change the machine.
	if users, _ := os.ReadFile("/proc/self/uid_map"); !strings.HasSuffix(string(users), " 1\n") {
		return platform{}, errors.New("qemu is registered only in a private user namespace")
	}
	const formats = "/proc/sys/fs/binfmt_misc"
	if err := unix.Mount("binfmt_misc", formats, "binfmt_misc", 0, ""); err != nil {
		return platform{}, fmt.Errorf("a user namespace has its own binfmt_misc only from Linux 6.7: %w", err)
	}
	// P keeps argv[0], by which the guard knows itself.
	rule := fmt.Sprintf(":arm64:M::%s:%s:%s:P", arm64Magic, arm64Mask, qemu[0])
	dir := filepath.Join(builds, "linux_arm64")
	return platform{cloudlock: []string{dir + "/cloudlock"}, job: dir + "/job", stop: syscall.SIGTERM},
		os.WriteFile(formats+"/register", []byte(rule), 0)
})
