package config

import "errors"

// Hooks are the shell commands that follow a run.
type Hooks struct {
	OnSuccess, OnFailure string
	// Err is set if a hook that somebody counts on would not run.
	Err error
}

var hookKeys = []key{onSuccessKey, onFailureKey}

func (s *sources) hooks() Hooks {
	hooks := Hooks{OnSuccess: s.get(onSuccessKey).text, OnFailure: s.get(onFailureKey).text}
	for _, k := range hookKeys {
		if ignored := s.file.ignoredHooks[k]; ignored != nil && s.get(k).origin <= fromFile {
			hooks.Err = ignored
		}
	}
	return hooks
}

// takeHooksFrom is for a file that was found in the working directory, which may be
// anybody's checkout. Such a file can neither run a command nor silence the host's
// hooks, so those come from the file that the search would otherwise have found.
func (f *propertiesFile) takeHooksFrom(host propertiesFile, hostErr error) {
	f.ignoredHooks = map[key]*Error{}
	// One that we may not read is not meant for us, and has no path here.
	if unusable, ok := errors.AsType[*Error](hostErr); ok && host.path != "" {
		for _, k := range hookKeys {
			f.ignoredHooks[k] = &Error{Problem: "the host's hooks cannot be read: " + unusable.Problem, Hint: unusable.Hint}
		}
		host = propertiesFile{}
	}
	f.hooksPath = host.path
	for _, k := range hookKeys {
		if own := f.values[k]; own != "" && own != host.values[k] {
			f.ignoredHooks[k] = &Error{
				Problem: k.property + " in ./" + fileName + " would not run, because a file that is found in the working directory may not run commands",
				Hint:    "trust the file by passing --config " + fileName + ", or use --" + k.flag,
			}
		}
		f.values[k], f.literals[k] = host.values[k], host.literals[k]
	}
}

// pathOf returns the file from which a value came.
func (f propertiesFile) pathOf(k key) string {
	if f.hooksPath != "" && k.isHook() {
		return f.hooksPath
	}
	return f.path
}
