package config

import (
	"regexp"
	"strings"

	"github.com/magiconair/properties"
)

// In Java's syntax a backslash escapes the next character. Nobody writes one of these
// by mistake: they are the escapes that Java itself writes for printable text.
const deliberateEscapes = `\u:=#! `

// controlEscapes stand for a tab, a line end and the like. They also begin many a
// file's name, as in C:\tools\notify.bat.
const controlEscapes = "tnrf"

// lostBackslashes returns, for each property that Java reads with fewer backslashes
// than its writer meant, the value with all of them.
func lostBackslashes(text string, parsed *properties.Properties) map[string]string {
	if !strings.Contains(text, `\`) {
		return nil
	}
	literals, withControls := readKeepingBackslashes(text, deliberateEscapes), readKeepingBackslashes(text, deliberateEscapes+controlEscapes)
	lost := map[string]string{}
	for name, value := range parsed.Map() {
		k, _ := keyNamed(name)
		literal, found := literals[name]
		// A hook may well hold a line end, as in printf 'failed\n'.
		meansControls := k.isHook() && withControls[name] == value && !hasWindowsPath(literal)
		if found && literal != value && !meansControls {
			lost[name] = strings.TrimSpace(literal)
		}
	}
	return lost
}

// readKeepingBackslashes reads properties in which only the given characters are escaped.
func readKeepingBackslashes(text, escapes string) map[string]string {
	parsed, err := loadProperties(regexp.MustCompile(`\\.`).ReplaceAllStringFunc(text, func(pair string) string {
		if strings.ContainsAny(pair[1:], escapes+"\r") {
			return pair
		}
		return `\` + pair
	}))
	if err != nil {
		return nil // It cannot happen to a text that could be read with more escapes.
	}
	return parsed.Map()
}

// hasWindowsPath reports whether a command has a backslash in its first word, or in a
// word that begins with a drive, a dot or a %VARIABLE%.
func hasWindowsPath(command string) bool {
	return regexp.MustCompile(`^"?[^\s"']*\\|[\s"=]([A-Za-z]:|\.\.?|%\w+%)\\`).MatchString(command)
}
