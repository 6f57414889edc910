package record

import (
	"bytes"
	"encoding/json"
	"errors"
)

var (
	errNotARecord = errors.New("not a record")
	errNewer      = errors.New("newer format")
)

// Decode parses a body. It returns errNotARecord for one that is not ours,
// errNewer for a later format, and any other error for a damaged record.
func Decode(body []byte) (*Record, error) {
	r := new(Record)
	if err := json.Unmarshal(body, r); err == nil && r.hasKnownFormat() {
		if r.Ends.Seq != r.Seq {
			r.Ends = Ends{} // an older release has since renewed the lease, and preserved this field
		}
		return r, r.check()
	}
	// A later format may give the other fields different types.
	var marker struct {
		Format int `json:"cloudlock"`
	}
	_ = json.Unmarshal(body, &marker) // zero if there is no marker
	switch {
	case marker.Format > newestFormat:
		return nil, errNewer
	case marker.Format > 0, bytes.HasPrefix(body, []byte(`{"cloudlock":`)):
		return nil, errors.New("its JSON is cut short or has a value of the wrong kind")
	default:
		return nil, errNotARecord
	}
}

func (r *Record) check() error {
	switch {
	case r.Slots != nil && !r.Slots.Valid():
		return errors.New("its list of slots is malformed")
	case r.State == Free:
		return nil
	case !r.HasHolder() && r.State != Closing:
		return errors.New("its state is unknown")
	case r.HasHolder() && (r.Holder == nil || r.Holder.ID == ""):
		return errors.New("it names no holder")
	case r.TTL == 0:
		return errors.New("it gives no lease")
	}
	return nil
}

// Signed returns r as one attempt of one writer.
func (r Record) Signed(writer string, seq uint64) Record {
	r.Format, r.Writer, r.Seq = r.format(), writer, seq
	if r.Ends.IsZero() {
		return r
	}
	r.Ends.Seq = seq
	return r
}

// Encode returns the body for r: one line of JSON.
func (r Record) Encode() ([]byte, error) {
	body, err := r.MarshalJSON()
	return append(body, '\n'), err
}
