package flags

import (
	"os"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
)

// ID and IDFile are the ways to name a holder. Each command says what it does with the ID.
var (
	ID     = Flag{Name: "id", Help: "the holder's `ID` (default $CLOUDLOCK_ID)"}
	IDFile = Flag{Name: "id-file", Help: "read the ID from this `FILE`"}
)

// HolderID returns the ID, or "" if neither flag was given. An empty one is an error,
// so that an unset shell variable never turns into some other request.
func (l Line) HolderID() (string, error) {
	id, source := l.Raw(ID), ID.String()
	switch {
	case l.Has(ID) && l.Has(IDFile):
		return "", config.Usage("--id contradicts --id-file", "drop one of the two")
	case l.Has(IDFile):
		var err error
		source = l.Raw(IDFile)
		if id, err = config.ReadText(source); err != nil {
			return "", err
		}
	case !l.Has(ID):
		return "", nil
	}
	if id = strings.TrimSpace(id); id == "" {
		return "", config.Usage("the holder ID in "+source+" is empty", "pass what `cloudlock acquire` printed; did that step fail?")
	}
	return id, nil
}

// RequiredID is HolderID for the commands that need an ID, and take it from the
// environment too.
func (l Line) RequiredID() (string, error) {
	if l.Has(ID) || l.Has(IDFile) {
		return l.HolderID()
	}
	if id := strings.TrimSpace(os.Getenv("CLOUDLOCK_ID")); id != "" {
		return id, nil
	}
	return "", config.Usage("no holder ID is given", "pass what `cloudlock acquire` printed as --id, --id-file or $CLOUDLOCK_ID")
}
