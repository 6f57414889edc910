package record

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

// unmarshalKeeping decodes data into the struct, and what is left over into rest.
func unmarshalKeeping[T any](data []byte, into *T, rest *unknownFields) error {
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if strict.Decode(into) == nil {
		return nil
	}
	if err := json.Unmarshal(data, into); err != nil {
		return err
	}
	if err := json.Unmarshal(data, rest); err != nil {
		return err
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if known, _, _ := strings.Cut(field.Tag.Get("json"), ","); known != "" && known != "-" {
			maps.DeleteFunc(*rest, func(name string, _ json.RawMessage) bool { return strings.EqualFold(name, known) })
		}
	}
	return nil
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
	plainRecord        Record
	plainHolder        Holder
	plainStep          Step
	plainEnds          Ends
	plainRun           Run
	plainFormat1Period Format1Period
	plainPeriods       Periods
	plainFiring        Firing
	plainMissed        Missed
	plainEntry         Entry
	plainClash         Clash
	plainClaim         Claim
	plainSequence      Sequence
	plainPause         Pause
	plainRevocation    Revocation
)

func (r Record) MarshalJSON() ([]byte, error) { return marshalKeeping(plainRecord(r), r.unknown) }
func (r Holder) MarshalJSON() ([]byte, error) { return marshalKeeping(plainHolder(r), r.unknown) }
func (r Step) MarshalJSON() ([]byte, error)   { return marshalKeeping(plainStep(r), r.unknown) }
func (r Ends) MarshalJSON() ([]byte, error)   { return marshalKeeping(plainEnds(r), r.unknown) }
func (r Run) MarshalJSON() ([]byte, error)    { return marshalKeeping(plainRun(r), r.unknown) }
func (r Format1Period) MarshalJSON() ([]byte, error) {
	return marshalKeeping(plainFormat1Period(r), r.unknown)
}
func (r Periods) MarshalJSON() ([]byte, error)  { return marshalKeeping(plainPeriods(r), r.unknown) }
func (r Firing) MarshalJSON() ([]byte, error)   { return marshalKeeping(plainFiring(r), r.unknown) }
func (r Missed) MarshalJSON() ([]byte, error)   { return marshalKeeping(plainMissed(r), r.unknown) }
func (r Entry) MarshalJSON() ([]byte, error)    { return marshalKeeping(plainEntry(r), r.unknown) }
func (r Clash) MarshalJSON() ([]byte, error)    { return marshalKeeping(plainClash(r), r.unknown) }
func (r Claim) MarshalJSON() ([]byte, error)    { return marshalKeeping(plainClaim(r), r.unknown) }
func (r Sequence) MarshalJSON() ([]byte, error) { return marshalKeeping(plainSequence(r), r.unknown) }
func (r Pause) MarshalJSON() ([]byte, error)    { return marshalKeeping(plainPause(r), r.unknown) }
func (r Revocation) MarshalJSON() ([]byte, error) {
	return marshalKeeping(plainRevocation(r), r.unknown)
}

func (r *Record) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainRecord)(r), &r.unknown)
}
func (r *Holder) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainHolder)(r), &r.unknown)
}
func (r *Step) UnmarshalJSON(b []byte) error { return unmarshalKeeping(b, (*plainStep)(r), &r.unknown) }
func (r *Ends) UnmarshalJSON(b []byte) error { return unmarshalKeeping(b, (*plainEnds)(r), &r.unknown) }
func (r *Run) UnmarshalJSON(b []byte) error  { return unmarshalKeeping(b, (*plainRun)(r), &r.unknown) }
func (r *Format1Period) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainFormat1Period)(r), &r.unknown)
}
func (r *Periods) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainPeriods)(r), &r.unknown)
}
func (r *Firing) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainFiring)(r), &r.unknown)
}
func (r *Missed) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainMissed)(r), &r.unknown)
}
func (r *Entry) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainEntry)(r), &r.unknown)
}
func (r *Clash) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainClash)(r), &r.unknown)
}
func (r *Claim) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainClaim)(r), &r.unknown)
}
func (r *Sequence) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainSequence)(r), &r.unknown)
}
func (r *Pause) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainPause)(r), &r.unknown)
}
func (r *Revocation) UnmarshalJSON(b []byte) error {
	return unmarshalKeeping(b, (*plainRevocation)(r), &r.unknown)
}
