package flags

import (
	"cmp"
	"os"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/idfile"
)

// ID and IDFile are the ways to name a holder. Each command says what it does with the ID.
var (
	ID     = Flag{Name: "id", Help: "the holder's `ID` (default $CLOUDLOCK_ID)"}
	IDFile = Flag{Name: "id-file", Help: "read the ID from this `FILE`"}
)

// HolderID returns the ID, or "" if neither flag was given. An empty one is an error,
// so that an unset shell variable never turns into some other request.
func (l Line) HolderID() (string, error) {
	id, err := l.givenID()
	id, _ = idfile.Holder(id)
	return id, err
}

func (l Line) givenID() (string, error) {
	id, source := l.Raw(ID), ID.String()
	switch {
	case l.Has(ID) && l.Has(IDFile):
		return "", config.Usage("--id contradicts --id-file", "drop one of the two")
	case l.Has(IDFile):
		var err error
		source = l.Raw(IDFile)
		if id, err = idfile.File(source).Read(); err != nil {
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
// environment too. A borrowed one came from acquire --reentrant.
func (l Line) RequiredID() (id string, borrowed bool, err error) {
	if id, err = l.givenID(); err != nil {
		return "", false, err
	}
	if id, borrowed = idfile.Holder(cmp.Or(id, strings.TrimSpace(os.Getenv("CLOUDLOCK_ID")))); id == "" {
		return "", false, config.Usage("no holder ID is given", "pass what `cloudlock acquire` printed as --id, --id-file or $CLOUDLOCK_ID")
	}
	return id, borrowed, nil
}
