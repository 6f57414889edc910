package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
)

// A propertiesFile is the settings in a file. Its zero value stands for no file.
type propertiesFile struct {
	path   string
	values map[key]string
	// literals has each value that has lost a backslash, as it was written.
	literals map[key]string
	// hooksPath is set if the hooks among the values come from another file, and
	// ignoredHooks says why a hook was passed over.
	hooksPath    string
	ignoredHooks map[key]*Error
}

// parseProperties reads Java properties, and accepts only the keys that we know.
func parseProperties(path, text string) (propertiesFile, error) {
	f := propertiesFile{path: path, values: map[key]string{}, literals: map[key]string{}}
	// The parser misreads a continuation before CRLF.
	text = strings.ReplaceAll(text, "\r\n", "\n") + "\n"
	parsed, err := loadProperties(text)
	if err != nil {
		// The parser's message may quote a secret, so only its line number is kept.
		line := regexp.MustCompile(`Line \d+`).FindString(err.Error())
		return f, &Error{
			Problem: fmt.Sprintf("%s: %s is not a property", f.path, strings.ToLower(line)),
			Hint:    `write key=value, with \\ for a backslash`,
		}
	}
	literals := lostBackslashes(text, parsed)
	for _, name := range parsed.Keys() {
		value, _ := parsed.Get(name)
		literal := literals[name]
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if name == "" && value == "" {
			continue
		}
		k, known := keyNamed(name)
		switch {
		case !known:
			return f, f.unknownKey(text, name, value)
		case strings.ContainsRune(value, utf8.RuneError):
			return f, &Error{Problem: fmt.Sprintf("%s: the value of %s is not UTF-8", f.path, k.property), Hint: "save the file as UTF-8"}
		case value != "":
			f.values[k], f.literals[k] = value, literal
		}
	}
	return f, nil
}

func loadProperties(text string) (*properties.Properties, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	return loader.LoadBytes([]byte(text))
}

func (f propertiesFile) unknownKey(text, name, value string) error {
	var known []string
	for _, k := range keys {
		known = append(known, k.property)
	}
	guess, guessed := Respell(name, known)
	for _, k := range keys {
		if strings.EqualFold(name, k.flag) || strings.EqualFold(name, k.env) {
			guess, guessed = k.property, true
		}
	}
	problem, allKeys := fmt.Sprintf("%s: unknown key %q", f.path, name), "the keys are "+strings.Join(known, ", ")
	if guessed {
		return &Error{Problem: problem, Hint: "did you mean " + guess + "?"}
	}
	// A secret on a line of its own parses as a key, with no value or with padding.
	if regexp.MustCompile(`^[\pL_.-]{1,32}$`).MatchString(name) && strings.Trim(value, "=") != "" {
		return &Error{Problem: problem, Hint: allKeys + "; what belongs to one job, such as --schedule or --label, is a flag only"}
	}
	line := 1 + slices.IndexFunc(strings.Split(text, "\n"), func(l string) bool { return strings.HasPrefix(strings.TrimSpace(l), name) })
	return &Error{
		Problem: fmt.Sprintf("%s: line %d has an unknown key, not shown in case it is a secret", f.path, max(line, 1)),
		Hint:    "write each setting on one line as key=value, in UTF-8; " + allKeys,
	}
}
