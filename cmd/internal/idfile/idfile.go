// Package idfile is the file through which acquire hands a holder's ID to later commands.
//
// Scripts may share one, so it alone cannot say whose lock a clean-up is to release. Each
// acquire therefore leaves a receipt for the script that called it, which says what that
// script got. A command that no such script has called goes by the file.
package idfile

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/tempdir"
	"github.com/cloudlock-cli/cloudlock/internal/work"
)

// A File is the path of an ID file.
type File string

// Ask records that this script wants a lock and has none so far. That comes first, so
// that it stands however acquire ends. A receipt for an earlier hold stays.
func (f File) Ask() {
	_ = os.Mkdir(receipts(), 0o700) // It usually exists.
	if !tempdir.IsOwn(receipts()) {
		return
	}
	pruneReceipts()
	for _, script := range work.Script() {
		if receipt, err := os.OpenFile(f.receiptFor(script), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			_ = receipt.Close()
		}
	}
}

// Write puts the ID in the file, unless isLive says that it names a holder who is at work.
// The file keeps the ID of a holder that has lent this one.
func (f File) Write(id string, isLive func(id string) (bool, error)) error {
	var earlier string
	// Reading a pipe or a terminal would block.
	if info, err := os.Stat(string(f)); err != nil || info.Mode().IsRegular() {
		// Holders of two slots may get here together. On Windows a lock would bar our own write.
		if turn := flock.New(string(f), flock.SetPermissions(0o666)); runtime.GOOS != "windows" && turn.Lock() == nil {
			defer func() { _ = turn.Close() }()
		}
		text, _ := config.ReadText(string(f)) // A file that cannot be read names nobody.
		earlier = strings.TrimSpace(text)
	}
	if id != Borrowed(earlier) {
		if err := f.replace(earlier, id, isLive); err != nil {
			return err
		}
	}
	f.giveReceipts(id)
	return nil
}

func (f File) replace(earlier, id string, isLive func(id string) (bool, error)) error {
	if earlier != "" {
		live, err := isLive(earlier)
		if err != nil {
			return err
		}
		if live {
			return config.Usage(string(f)+" names a holder that is still at work, so the lock is given back",
				"give each job an --id-file of its own, or keep the ID in a variable: id=$(cloudlock acquire)")
		}
	}
	if err := os.WriteFile(string(f), []byte(id+"\n"), 0o666); err != nil {
		return config.Usage("cannot write the ID, so the lock is given back: "+err.Error(), "pass an --id-file in a directory that exists and is writable")
	}
	return nil
}

func (f File) giveReceipts(id string) {
	if !tempdir.IsOwn(receipts()) {
		return
	}
	// A script further up may have called this one to take the lock for it.
	for _, ancestor := range work.Ancestors() {
		_ = os.Remove(f.receiptFor(ancestor))
	}
	for _, script := range work.Script() {
		_ = os.WriteFile(f.receiptFor(script), []byte(id), 0o600) // Without it, the file decides.
	}
}

const borrowedPrefix = "borrowed-"

// Borrowed returns the ID for a script that runs under its caller's lock. It stands for the
// holder's, except that it releases nothing.
func Borrowed(id string) string { return borrowedPrefix + id }

// Holder returns the holder's ID that id stands for.
func Holder(id string) (holder string, borrowed bool) { return strings.CutPrefix(id, borrowedPrefix) }

// Read returns the ID that the calling script got or, if it asked for none, the file's.
func (f File) Read() (string, error) {
	if tempdir.IsOwn(receipts()) {
		for _, ancestor := range work.Ancestors() {
			if id, err := os.ReadFile(f.receiptFor(ancestor)); err == nil && len(id) > 0 {
				return string(id), nil
			} else if err == nil {
				return "", config.Usage("this script did not get the lock, so an ID in "+string(f)+" is another's", "to act for that holder on purpose, pass its ID as --id")
			}
		}
	}
	return config.ReadText(string(f))
}

// OtherScript returns a script that got the ID through this file and is still running, unless
// the caller is part of one that did.
func (f File) OtherScript(id string) (other work.Process, found bool) {
	if !tempdir.IsOwn(receipts()) {
		return other, false
	}
	ancestors := work.Ancestors()
	for _, script := range receiptHolders() {
		switch got, _ := os.ReadFile(f.receiptFor(script)); {
		case string(got) != id:
		case slices.Contains(ancestors, script):
			return work.Process{}, false
		case script.IsScript():
			other, found = script, true
		}
	}
	return other, found
}

func receipts() string { return tempdir.Path("receipts-" + strconv.Itoa(os.Geteuid())) }

const receiptName = "%d-%d-%x"

func (f File) receiptFor(script work.Process) string {
	path, _ := filepath.Abs(string(f))
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(receipts(), fmt.Sprintf(receiptName, script.PID, script.Started, sum[:8]))
}

// pruneReceipts removes those of scripts that have ended.
func pruneReceipts() {
	for name, script := range receiptHolders() {
		if script.Ended() {
			_ = os.Remove(filepath.Join(receipts(), name))
		}
	}
}

// receiptHolders returns each receipt's script, by the receipt's name.
func receiptHolders() map[string]work.Process {
	holders := map[string]work.Process{}
	files, _ := os.ReadDir(receipts())
	for _, file := range files {
		var script work.Process
		if _, err := fmt.Sscanf(file.Name(), receiptName, &script.PID, &script.Started, new([]byte)); err == nil {
			holders[file.Name()] = script
		}
	}
	return holders
}
