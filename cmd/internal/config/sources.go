package config

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/viper"
)

// An origin is where a value came from. A greater one wins.
type origin int

const (
	unset origin = iota
	fromFile
	fromEnv
	fromFlag
)

// Flags are the values of the flags that were given, by name.
type Flags map[string]string

func (f Flags) has(name string) bool {
	_, given := f[name]
	return given
}

// sources holds the flags, the environment and the file, among which viper chooses.
type sources struct {
	flags  Flags
	file   propertiesFile
	merged *viper.Viper
	// err is the first bad value.
	err error
}

func newSources(flags Flags, file propertiesFile) *sources {
	merged := viper.New()
	for _, k := range keys {
		// A map cannot make this fail.
		_ = merged.MergeConfigMap(map[string]any{k.property: file.values[k]})
		if variable(k.env) != "" {
			merged.MustBindEnv(k.property, k.env)
		}
		if flags.has(k.flag) {
			merged.Set(k.property, flags[k.flag])
		}
	}
	return &sources{flags: flags, file: file, merged: merged}
}

// variable returns the value of a variable, in which spaces alone count as none.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// refuseEmpty catches --namespace "$UNSET" and its like, which would otherwise
// quietly name another lock.
func refuseEmpty(flags Flags) error {
	names := []string{"config"}
	for _, k := range keys {
		names = append(names, k.flag)
	}
	for _, name := range names {
		if flags.has(name) && strings.TrimSpace(flags[name]) == "" {
			return &Error{Problem: "--" + name + " is empty", Hint: "give it a value or leave it out; is a shell variable unset?"}
		}
	}
	return nil
}

// refuseMisspeltVariables catches CLOUDLOCK_BUCKET_NAME, CLOUDLOCK_NAMESAPCE and their like.
// One whose value is in effect anyway, or is overridden, is a script's own and does no harm.
func (s *sources) refuseMisspeltVariables() error {
	for _, assignment := range os.Environ() {
		name, _, _ := strings.Cut(assignment, "=")
		word, ours := strings.CutPrefix(strings.ToUpper(name), "CLOUDLOCK_")
		if !ours || variable(name) == "" {
			continue
		}
		for _, k := range []key{vendorKey, bucketKey, lockKey, namespaceKey, endpointKey} {
			_, near := Respell(strings.ReplaceAll(word, "_", ""), []string{k.property, k.flag})
			if given := s.get(k); near && given.origin < fromEnv && given.text != variable(name) {
				return &Error{Problem: "$" + name + " sets nothing", Hint: "did you mean " + k.env + "?"}
			}
		}
	}
	return nil
}

// An entry is a setting's text, and where it was given.
type entry struct {
	text   string
	origin origin
	place  string
}

// get returns the value that viper chose, and works out where that came from.
func (s *sources) get(k key) entry {
	chosen := s.merged.GetString(k.property)
	text := strings.TrimSpace(chosen)
	switch {
	case chosen == "":
		return entry{}
	case s.flags.has(k.flag):
		return entry{text, fromFlag, "--" + k.flag}
	case variable(k.env) != "":
		return entry{text, fromEnv, "$" + k.env}
	default:
		return entry{text, fromFile, k.property + " in " + s.file.pathOf(k)}
	}
}

func (e entry) invalid(hint error) error {
	return &Error{Problem: fmt.Sprintf("%s: %s is not valid", e.place, quoted(e.text)), Hint: hint.Error()}
}

// value parses a setting, or returns the fallback if it is not set. The error
// of parse is the hint for a bad value.
func value[T any](s *sources, k key, fallback T, parse func(string) (T, error)) T {
	given := s.get(k)
	if given.origin == unset {
		return fallback
	}
	parsed, err := parse(given.text)
	if err != nil && s.err == nil {
		s.err = given.invalid(err)
	}
	return parsed
}
