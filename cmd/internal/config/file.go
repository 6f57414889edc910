package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	fileName    = "cloud-lock.properties"
	maxFileSize = 64 << 10
)

// findFile reads the file that --config or $CLOUDLOCK_CONFIG names, or else the
// first one on the search path, if any.
func findFile(flag string) (propertiesFile, error) {
	if path := cmp.Or(flag, variable("CLOUDLOCK_CONFIG")); path != "" {
		return readFile(path, trustAnyOwner)
	}
	file, err := search(searchPath())
	if err == nil && file.path == fileName { // which has no directory only in the working one
		file.takeHooksFrom(search(searchPath()[1:]))
	}
	return file, err
}

// search reads the file in the first of dirs that has one.
func search(dirs []string) (propertiesFile, error) {
	for _, dir := range dirs {
		path := filepath.Join(dir, fileName)
		link, err := os.Lstat(path)
		if err != nil {
			continue
		}
		// Whoever owns the file, or a link to it, decides where credentials are sent.
		if err := requireTrusted(path, link); err != nil {
			return propertiesFile{}, err
		}
		return readFile(path, requireTrusted)
	}
	return propertiesFile{}, nil
}

func readFile(path string, checkOwner func(string, fs.FileInfo) error) (propertiesFile, error) {
	text, err := readText(path, checkOwner)
	if err != nil {
		return propertiesFile{}, err
	}
	return parseProperties(path, text)
}

func searchPath() []string {
	dirs := []string{"."}
	if dir, err := os.UserConfigDir(); err == nil {
		dirs = append(dirs, filepath.Join(dir, "cloudlock"))
	}
	return append(dirs, systemDirs...)
}

func requireTrusted(path string, info fs.FileInfo) error {
	if ownedByUsOrRoot(info) {
		return nil
	}
	return &Error{
		Problem: path + " belongs to another user, who could send your credentials anywhere",
		Hint:    "chown it to yourself or root, or trust it by passing --config " + path,
	}
}

func trustAnyOwner(string, fs.FileInfo) error { return nil }

// ReadText reads a small text file, as any editor or shell may have saved it.
func ReadText(path string) (string, error) { return readText(path, trustAnyOwner) }

func readText(path string, checkOwner func(string, fs.FileInfo) error) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return "", unreadable(path, err)
	}
	if err := checkOwner(path, info); err != nil {
		return "", err
	}
	raw, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return "", unreadable(path, err)
	}
	if len(raw) > maxFileSize {
		return "", &Error{Problem: path + " is larger than the limit of 64 KiB", Hint: "check that this is the right file"}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return "", unreadable(path, err)
	}
	return string(text), nil
}

func unreadable(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return &Error{Problem: fmt.Sprintf("cannot read %s: %v", path, err), Hint: "check the path, and that this user may read it"}
}
