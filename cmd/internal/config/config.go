// Package config turns the flags, the environment and the properties file into
// one validated struct.
package config

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/duration"
	"github.com/cloudlock-cli/cloudlock/internal/supervise"
)

// Config is the settings in effect.
type Config struct {
	Target

	// TTL is zero if it is not set, as its default depends on the command.
	TTL                           time.Duration
	Wait, Grace, Timeout, MinHold time.Duration
	StopSignal                    syscall.Signal
	BusyExitCode                  int
	Keep, LeaveChildren           bool

	Hooks Hooks
	Log   Log

	// Warnings are the slips in the settings, for a scope that is not strict. They are
	// set even with an error, which they may explain.
	Warnings []*Error
}

// Log says what goes to stderr.
type Log struct {
	Verbose, Quiet, JSON bool
}

// Defaults that the flags' help repeats.
const (
	DefaultGrace        = 10 * time.Second
	DefaultBusyExitCode = 75
)

// LoadEach returns the configuration of each lock on one command line, and the first
// error. A flag beats the environment, which beats the file. The file is read once,
// since it may be a pipe. Even with an error, Log is as good as could be had, to
// report it with.
func LoadEach(perLock []Flags, scope Scope) (configs []Config, firstErr error) {
	file, fileErr := findFile(perLock[0]["config"])
	for _, flags := range perLock {
		c, err := resolve(flags, scope, file, fileErr)
		configs, firstErr = append(configs, c), cmp.Or(firstErr, err)
	}
	return configs, firstErr
}

func resolve(flags Flags, scope Scope, file propertiesFile, fileErr error) (Config, error) {
	s := newSources(flags, file)
	c := Config{
		Log: Log{
			Verbose: value(s, verboseKey, false, parseBool),
			Quiet:   value(s, quietKey, false, parseBool),
			JSON:    value(s, logFormatKey, false, parseIsJSON),
		},
		TTL:           value(s, ttlKey, 0, parseTTL),
		Wait:          value(s, waitKey, 0, duration.ParseOrForever),
		Grace:         value(s, graceKey, DefaultGrace, duration.Parse),
		StopSignal:    value(s, stopSignalKey, syscall.SIGTERM, parseStopSignal),
		Timeout:       value(s, timeoutKey, 0, duration.Parse),
		MinHold:       value(s, minHoldKey, 0, duration.Parse),
		BusyExitCode:  value(s, busyExitCodeKey, DefaultBusyExitCode, ParseExitCode),
		Keep:          value(s, keepKey, false, parseBool),
		LeaveChildren: value(s, leaveChildrenKey, false, parseBool),
		Hooks:         s.hooks(),
	}
	if c.Log.Verbose && c.Log.Quiet {
		verbose, quiet := s.get(verboseKey), s.get(quietKey)
		if verbose.origin == quiet.origin {
			return c, &Error{Problem: verbose.place + " contradicts " + quiet.place, Hint: "drop one of the two"}
		}
		c.Log.Verbose = verbose.origin > quiet.origin
		c.Log.Quiet = !c.Log.Verbose
	}
	if err := cmp.Or(refuseEmpty(flags), fileErr, s.refuseMisspeltVariables()); err != nil {
		return c, err
	}
	var err error
	c.Target, err = s.locate(scope)
	slips := s.slips(c.Target, scope)
	if scope.Strict && len(slips) > 0 {
		return c, slips[0]
	}
	c.Warnings = slips
	return c, cmp.Or(s.err, err)
}

func parseTTL(text string) (time.Duration, error) {
	ttl, err := duration.ParseOrForever(text)
	if err == nil && ttl < 3*time.Second {
		return 0, errors.New("a lease lasts at least 3s")
	}
	return ttl, err
}

func parseStopSignal(text string) (syscall.Signal, error) {
	sig, err := supervise.ParseStopSignal(text)
	if err != nil {
		// That error repeats the text, which may be a secret in the wrong place.
		return 0, errors.New("write the name or number of a signal that ends a job, such as INT")
	}
	return sig, nil
}

// ParseExitCode reads an exit status. Its error is a hint.
func ParseExitCode(text string) (int, error) {
	code, err := strconv.ParseUint(text, 10, 8)
	if err != nil {
		return 0, errors.New("write a number from 0 to 255")
	}
	return int(code), nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("write true or false")
}

func parseIsJSON(format string) (bool, error) {
	isJSON := strings.EqualFold(format, "json")
	if !isJSON && !strings.EqualFold(format, "text") {
		return false, errors.New("write text or json")
	}
	return isJSON, nil
}
