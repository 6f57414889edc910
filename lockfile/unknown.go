package lockfile

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// unknownFields are the members of a JSON object that a later release added.
// Fleets run mixed versions, so every object in a record carries them along.
type unknownFields map[string]json.RawMessage

// unmarshalKeeping decodes data into the struct and returns what is left over.
func unmarshalKeeping[T any](data []byte, into *T) (unknownFields, error) {
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if strict.Decode(into) == nil {
		return nil, nil
	}
	if err := json.Unmarshal(data, into); err != nil {
		return nil, err
	}
	var rest unknownFields
	if err := json.Unmarshal(data, &rest); err != nil {
		return nil, err
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if known, _, _ := strings.Cut(field.Tag.Get("json"), ","); known != "" && known != "-" {
			maps.DeleteFunc(rest, func(name string, _ json.RawMessage) bool { return strings.EqualFold(name, known) })
		}
	}
	return rest, nil
}

// marshalKeeping encodes the struct, which has at least one field, and then
// the unknown ones.
func marshalKeeping[T any](known T, rest unknownFields) ([]byte, error) {
	data, err := json.Marshal(known)
	if err != nil || len(rest) == 0 {
		return data, err
	}
	more, err := json.Marshal(rest)
	if err != nil {
		return nil, err
	}
	return slices.Concat(data[:len(data)-1], []byte(","), more[1:]), nil
}

// These have the fields of their namesakes without the methods below.
type (
	plainRecord record
	plainHolder holderRecord
	plainStep   stepRecord
	plainRun    runRecord
	plainPeriod periodRecord
)

func (r record) MarshalJSON() ([]byte, error)       { return marshalKeeping(plainRecord(r), r.unknown) }
func (r holderRecord) MarshalJSON() ([]byte, error) { return marshalKeeping(plainHolder(r), r.unknown) }
func (r stepRecord) MarshalJSON() ([]byte, error)   { return marshalKeeping(plainStep(r), r.unknown) }
func (r runRecord) MarshalJSON() ([]byte, error)    { return marshalKeeping(plainRun(r), r.unknown) }
func (r periodRecord) MarshalJSON() ([]byte, error) { return marshalKeeping(plainPeriod(r), r.unknown) }

func (r *record) UnmarshalJSON(data []byte) (err error) {
	r.unknown, err = unmarshalKeeping(data, (*plainRecord)(r))
	return err
}

func (r *holderRecord) UnmarshalJSON(data []byte) (err error) {
	r.unknown, err = unmarshalKeeping(data, (*plainHolder)(r))
	return err
}

func (r *stepRecord) UnmarshalJSON(data []byte) (err error) {
	r.unknown, err = unmarshalKeeping(data, (*plainStep)(r))
	return err
}

func (r *runRecord) UnmarshalJSON(data []byte) (err error) {
	r.unknown, err = unmarshalKeeping(data, (*plainRun)(r))
	return err
}

func (r *periodRecord) UnmarshalJSON(data []byte) (err error) {
	r.unknown, err = unmarshalKeeping(data, (*plainPeriod)(r))
	return err
}
