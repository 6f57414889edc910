package cause

import "errors"

// ErrLateDelete is why a store refuses a delete whose signature has run out.
var ErrLateDelete = errors.New("the delete came too late")

// A Setting is one of the values that say where a store is.
type Setting int

// The settings.
const (
	Bucket Setting = iota
	Endpoint
	Region
)

// A SettingError says that a setting is missing or malformed.
type SettingError struct {
	Setting Setting
	Err     error
}

func (e *SettingError) Error() string { return e.Err.Error() }

func (e *SettingError) Unwrap() error { return e.Err }
