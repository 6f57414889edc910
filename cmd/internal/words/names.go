package words

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
)

// FewOf joins the first few names, and counts the rest.
func FewOf(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// HostInList shortens a host's name, so that most facts fit on one line of 80 columns.
func HostInList(host string) string { return FitHost(host, 12) }

// FitHost drops the domain from a host's name that is longer than so many columns,
// since hosts differ before it.
func FitHost(host string, columns int) string {
	_, err := netip.ParseAddr(host)
	if isName := err != nil; isName && console.Width(host) > columns {
		host, _, _ = strings.Cut(host, ".")
	}
	return host
}

// DirectoryOf returns a URL up to its last slash.
func DirectoryOf(url string) string { return url[:strings.LastIndex(url, "/")+1] }

// LockOrSlot names a lock or, if slot is set, that slot of it.
func LockOrSlot(url, slot string) string {
	if slot == "" {
		return url
	}
	return "slot " + slot + " of " + url
}
