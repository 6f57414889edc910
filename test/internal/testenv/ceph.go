package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/cloudlock-cli/cloudlock/test/internal/testenv/servers"
)

// cephSettings describe the smallest cluster that serves S3: one monitor, and one
// disk that is kept in memory. It needs no manager. The blanks are the cluster's
// directory, the monitor's port and the directory of Ceph's libraries.
const cephSettings = `[global]
fsid = 7a1c0e52-3b7d-4f0a-9c55-0d6c1e8b2f43
mon_host = v2:127.0.0.1:%[2]s
public_addr = 127.0.0.1
cluster_addr = 127.0.0.1
ms_bind_msgr1 = false
ms_mon_client_mode = crc
auth_cluster_required = none
auth_service_required = none
auth_client_required = none

run_dir = %[1]s
crash_dir = %[1]s
rgw_data = %[1]s
mon_data = %[1]s/mon
osd_data = %[1]s/osd
admin_socket =
log_to_file = false
mon_cluster_log_to_file = false
plugin_dir = %[3]s/ceph
erasure_code_dir = %[3]s/ceph/erasure-code
osd_class_dir = %[3]s/rados-classes

osd_objectstore = memstore
osd_crush_chooseleaf_type = 0
osd_pool_default_size = 1
osd_pool_default_pg_num = 1
osd_pool_default_pgp_num = 1
rgw_rados_pool_pg_num_min = 1
rgw_thread_pool_size = 32
mon_data_avail_crit = 0
paxos_propose_interval = 0.02
paxos_min_wait = 0.01

[mon]
public_addr = v2:127.0.0.1:%[2]s
`

var startCeph = sync.OnceValues(func() (*server, error) {
	if _, err := servers.Ceph.Command(); err != nil {
		return nil, missingError{err, servers.Ceph}
	}
	s := newServer(S3)
	env, err := startCephCluster(s)
	if err != nil {
		return nil, fmt.Errorf("starting Ceph: %w", err)
	}
	return s, s.launch(servers.Ceph, "/", func(string) ([]string, []string) {
		return []string{"--foreground", "--rgw-frontends", "beast endpoint=" + s.addr}, env
	})
})

// startCephCluster starts what stands behind the gateway s, and gives it s's user.
// It returns the environment in which Ceph's programs find that cluster.
func startCephCluster(s *server) (env []string, err error) {
	root, rootErr := servers.Ceph.Dir()
	port, portErr := FreePort()
	dir := filepath.Join(process.dir, "ceph")
	if err := errors.Join(rootErr, portErr, os.MkdirAll(filepath.Join(dir, "osd"), 0o777)); err != nil {
		return nil, err
	}
	// The directory of the libraries is named after the processor.
	classes, _ := filepath.Glob(filepath.Join(root, "usr/lib/*/rados-classes"))
	if len(classes) == 0 {
		return nil, fmt.Errorf("%s has no rados-classes", root)
	}
	libraries, settings := filepath.Dir(classes[0]), filepath.Join(dir, "ceph.conf")
	if err := os.WriteFile(settings, fmt.Appendf(nil, cephSettings, dir, port, libraries), 0o666); err != nil {
		return nil, err
	}
	env = []string{
		"CEPH_CONF=" + settings,
		fmt.Sprintf("LD_LIBRARY_PATH=%[1]s:%[1]s/ceph:%s/lib/%s", libraries, root, filepath.Base(libraries)),
	}

	ctx, cancel := context.WithTimeout(context.Background(), startPatience)
	defer cancel()
	call := func(program string, args ...string) error {
		cmd := exec.CommandContext(ctx, filepath.Join(root, "usr/bin", program), args...)
		cmd.Env = env
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", program, err, out)
		}
		return nil
	}
	for _, part := range [][2]string{{"ceph-mon", "a"}, {"ceph-osd", "0"}} {
		program, id := part[0], part[1]
		if err := call(program, "--id", id, "--no-mon-config", "--mkfs"); err != nil {
			return nil, err
		}
		if _, err := startDaemon([]string{filepath.Join(root, "usr/bin", program), "--id", id, "--no-mon-config", "--foreground"}, env); err != nil {
			return nil, err
		}
	}
	// This waits until the cluster takes writes.
	return env, call("radosgw-admin", "user", "create", "--uid", s.id, "--display-name", s.id, "--access-key", s.id, "--secret", s.key)
}
