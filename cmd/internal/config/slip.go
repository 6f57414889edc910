package config

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/cloudlock-cli/cloudlock/internal/lockurl"
)

// A slip is something in a value that a shell, YAML or an editor makes look harmless,
// but that is kept or lost against its writer's meaning. It could name another lock
// than the other hosts take, or break a hook that runs only on a bad night.
type slip struct {
	problem string
	// advice is the fix for a value that cannot be shown.
	advice string
	// mend returns the value without the slip, which is the value itself if it has none.
	mend func(value string) string
}

var (
	keptComment   = slip{"the comment is part of the value", "put the comment on a line of its own", withoutComment}
	keptQuotes    = slip{"the quotes are part of the value", "write it without quotes", withoutQuotes}
	quotedCommand = slip{keptQuotes.problem, keptQuotes.advice, withoutCommandQuotes}
	splitAccent   = slip{"an accent is apart from its letter, so this is not the name that it looks like", "type it again", norm.NFC.String}
	invisible     = slip{"it has an invisible character, so this is not the name that it looks like", "type it again", withoutInvisible}
)

// slipsOf returns the slips that a setting can have, in the order in which they are mended.
func slipsOf(k key, from origin) []slip {
	if k.isHook() {
		return []slip{quotedCommand} // A comment there is for the shell.
	}
	var slips []slip
	// A comment cannot reach a flag unless somebody has quoted it on purpose.
	if from != fromFlag {
		slips = append(slips, keptComment)
	}
	slips = append(slips, keptQuotes)
	if k.isName() {
		slips = append(slips, splitAccent, invisible)
	}
	return slips
}

// withoutComment passes over a number, as in "build #7".
func withoutComment(value string) string {
	if !strings.ContainsAny(value, "#;") {
		return value
	}
	return regexp.MustCompile(`\s+(#(\D.*)?|;(\s.*)?)$`).ReplaceAllString(value, "")
}

// withoutQuotes removes a pair of quotes that encloses all of a value.
func withoutQuotes(value string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		inside, opens := strings.CutPrefix(value, pair[0])
		inside, closes := strings.CutSuffix(inside, pair[1])
		if opens && closes && !strings.Contains(inside, pair[1]) {
			return inside
		}
	}
	return value
}

// withoutCommandQuotes is withoutQuotes for a hook. It spares a program's path, which
// needs its quotes if it has a space.
func withoutCommandQuotes(command string) string {
	inside := withoutQuotes(command)
	first, rest, _ := strings.Cut(inside, " ")
	if isPath := strings.ContainsAny(first, `/\`) && !strings.HasPrefix(rest, "-"); isPath || rest == "" {
		return command
	}
	return inside
}

// withoutInvisible removes what comes along with a name that is copied from a web
// page or a chat. The joiners stay, because Persian and emoji are written with them.
func withoutInvisible(name string) string {
	const softHyphen, zeroWidthSpace, wordJoiner, byteOrderMark = '\u00ad', '\u200b', '\u2060', '\ufeff'
	return strings.Map(func(r rune) rune {
		if r == softHyphen || r == zeroWidthSpace || r == wordJoiner || r == byteOrderMark || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, name)
}

// hasOptions reports whether text is a URL that ends as in backup?ttl=5m.
func hasOptions(text string) bool {
	_, query, _ := strings.Cut(text, "?")
	return lockurl.Is(text) && strings.Contains(query, "=")
}

// slips describes the slips in those settings that are in effect for t.
func (s *sources) slips(t Target, scope Scope) []*Error {
	var found []*Error
	for _, k := range keys {
		given := s.get(k)
		if given.origin == unset || !s.applies(k, t, scope) {
			continue
		}
		if err := s.slipIn(k, given); err != nil {
			found = append(found, err)
		}
	}
	return found
}

// applies reports whether a setting is a user's own text, and has any say in t.
func (s *sources) applies(k key, t Target, scope Scope) bool {
	switch {
	case s.get(k).origin == fromFile && s.file.forVendor(t.Location.Vendor).values[k] == "":
		return false
	case k == lockKey && lockurl.IsInherited(s.get(k).text):
		return false
	case k == lockKey && scope.Many:
		return t.BucketFromURL && !lockurl.Is(scope.Prefix)
	case k == vendorKey, k == bucketKey:
		return !t.BucketFromURL
	case k == namespaceKey:
		return t.Namespace != ""
	}
	return true
}

// slipIn names the first slip in a value, with the line that mends them all. It
// returns nil for a value that looks as it was meant.
func (s *sources) slipIn(k key, given entry) *Error {
	var first slip
	meant := given.text
	if literal := s.file.literals[k]; given.origin == fromFile && literal != "" {
		first, meant = slip{problem: "a backslash would be lost", advice: `write each backslash as \\`}, literal
	}
	for _, possible := range slipsOf(k, given.origin) {
		mended := possible.mend(meant)
		if mended != meant && first.problem == "" {
			first = possible
		}
		meant = mended
	}
	switch {
	case first.problem == "" && k == lockKey && hasOptions(meant):
		return &Error{
			Problem: given.place + `: what follows the "?" would be part of the lock's name, and set nothing`,
			Hint:    "give settings as flags; if the name really ends that way, use --vendor and --bucket in place of a URL",
		}
	case first.problem == "":
		return nil
	// These characters may be those of a secret, or of a next line that the value has swallowed.
	case k.secret || k == endpointKey || meant == "" || strings.ContainsAny(meant, "=@?"):
		return &Error{Problem: given.place + ": " + first.problem, Hint: first.advice}
	}
	return &Error{Problem: given.place + ": " + first.problem, Hint: "write " + k.line(meant, given.origin)}
}

// line returns a setting as it is written in one of the sources.
func (k key) line(value string, in origin) string {
	if k.isName() {
		value = strings.ReplaceAll(value, `\`, "/")
	}
	switch {
	case in == fromFile:
		return k.property + "=" + strings.ReplaceAll(value, `\`, `\\`)
	case in == fromEnv:
		return k.env + "=" + value
	case strings.Contains(value, " "):
		return "--" + k.flag + " " + strconv.Quote(value)
	}
	return "--" + k.flag + " " + value
}
