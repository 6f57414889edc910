// Package servers pins the storage servers that the tests run against, and
// installs them.
package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// A Server is one version of one program.
type Server struct {
	Name, Version string
	source        source
	// packages are what to fetch, if the source is Go or Debian.
	packages string
	// entry is the file to run, inside the installation.
	entry string
}

type source int

const (
	fromGo source = iota
	fromNPM
	fromCondaForge
	// fromDebian takes the version that the system's own repository has.
	fromDebian
)

// The pinned servers.
var (
	FakeGCS   = Server{"fake-gcs-server", "1.56.1", fromGo, "github.com/fsouza/fake-gcs-server", "fake-gcs-server"}
	Versitygw = Server{"versitygw", "1.8.0", fromGo, "github.com/versity/versitygw/cmd/versitygw", "versitygw"}
	Azurite   = Server{"azurite", "3.37.0", fromNPM, "", "node_modules/azurite/dist/src/blob/main.js"}
	MinIO     = Server{"minio-server", "2025.01.20.14.49.07", fromCondaForge, "", "env/bin/minio"}
	Ceph      = Server{"ceph", "debian", fromDebian, "ceph-mon ceph-osd radosgw", "usr/bin/radosgw"}
)

// These are no servers, but are installed like them.
var (
	// Act runs the GitHub Action.
	Act = Server{"act", "0.2.87", fromCondaForge, "", "env/bin/act"}
	// Qemu runs the build for arm64.
	Qemu = Server{"qemu-execve-aarch64", "10.2", fromCondaForge, "", "env/bin/qemu-execve-aarch64"}
	// Wine runs the build for Windows. The linker is for a library that Wine lacks.
	Wine = Server{"wine", "debian", fromDebian, "wine64 binutils-mingw-w64-x86-64", "usr/lib/wine/wine64"}
)

// Installer names the program that fetches the server.
func (s Server) Installer() string {
	return map[source]string{fromGo: "go", fromNPM: "npm", fromCondaForge: "micromamba", fromDebian: "apt-get"}[s.source]
}

// Optional reports whether a contributor need not have the server's installer.
func (s Server) Optional() bool { return s.source == fromCondaForge || s.source == fromDebian }

// Dir returns where the server is, or would be, installed.
func (s Server) Dir() (string, error) {
	root := os.Getenv("CLOUDLOCK_TEST_SERVERS")
	if root == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w: set CLOUDLOCK_TEST_SERVERS", err)
		}
		root = filepath.Join(cache, "cloudlock-test")
	}
	return filepath.Abs(filepath.Join(root, s.Name+"-"+s.Version))
}

// Command returns the words that start the server, or why it cannot be started.
func (s Server) Command() ([]string, error) {
	dir, err := s.Dir()
	if err != nil {
		return nil, err
	}
	entry := filepath.Join(dir, s.entry)
	if _, err := os.Stat(entry); err != nil {
		return nil, fmt.Errorf("%s %s is not installed: go run ./test/internal/testenv/install", s.Name, s.Version)
	}
	if s.source != fromNPM {
		return []string{entry}, nil
	}
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, fmt.Errorf("%s needs Node: %w", s.Name, err)
	}
	return []string{node, entry}, nil
}

// Install fetches the server unless it is there. An installation appears by a
// rename, so one that is interrupted or run twice at once does no harm.
func (s Server) Install() error {
	dir, err := s.Dir()
	if err != nil {
		return err
	}
	installed := func() bool {
		_, err := os.Stat(filepath.Join(dir, s.entry))
		return err == nil
	}
	if installed() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "."+s.Name)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()

	fmt.Fprintf(os.Stderr, "installing %s %s in %s\n", s.Name, s.Version, dir)
	cmd := s.installCommand(draft)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if s.source != fromDebian { // whose script is found from the working directory
		cmd.Dir = draft
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("installing %s: %w", s.Name, err)
	}
	if err := os.Rename(draft, dir); err != nil && !installed() {
		return fmt.Errorf("%w: remove %s and try again", err, dir)
	}
	return nil
}

func (s Server) installCommand(dir string) *exec.Cmd {
	switch s.source {
	case fromNPM:
		return exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", s.Name+"@"+s.Version)
	case fromCondaForge:
		return exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", filepath.Join(dir, "env"), "--channel", "conda-forge", s.Name+"="+s.Version)
	case fromDebian:
		return exec.Command("sh", "-c", `"$(dirname "$(go env GOMOD)")/scripts/unpack-debian" "$0" `+s.packages, dir)
	default:
		cmd := exec.Command("go", "install", s.packages+"@v"+s.Version)
		cmd.Env = append(os.Environ(), "GOBIN="+dir, "CGO_ENABLED=0")
		return cmd
	}
}
