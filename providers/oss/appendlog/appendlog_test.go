package appendlog

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/cloudlock-cli/cloudlock/lockfile"
)

// An object is a Bucket with one key.
type object struct {
	data       []byte
	plain      bool
	downloaded int
}

func (o *object) state() State { return State{Size: int64(len(o.data)), CRC: Checksum(0, o.data)} }

func (o *object) Append(_ context.Context, _ string, position int64, data []byte) (State, error) {
	if o.plain || position != int64(len(o.data)) {
		return State{}, conflict("wrong position")
	}
	o.data = append(o.data, data...)
	return o.state(), nil
}

func (o *object) Tail(_ context.Context, _ string, n int64) (Tail, error) {
	if o.data == nil {
		return Tail{}, &lockfile.StoreError{Fault: lockfile.NotFound, Err: errors.New("no object")}
	}
	data := o.data[max(0, len(o.data)-int(n)):]
	o.downloaded += len(data)
	return Tail{State: o.state(), Data: data, Appendable: !o.plain}, nil
}

func (o *object) get(t *testing.T) lockfile.Object {
	t.Helper()
	got, err := Log{o}.Get(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// write creates or replaces the record.
func (o *object) write(t *testing.T, body string) lockfile.Version {
	t.Helper()
	var receipt lockfile.Receipt
	var err error
	if len(o.data) == 0 {
		receipt, err = Log{o}.Create(t.Context(), "", []byte(body))
	} else {
		receipt, err = Log{o}.Replace(t.Context(), "", []byte(body), o.get(t).Version)
	}
	if err != nil {
		t.Fatal(err)
	}
	return receipt.Version
}

// landStale adds an entry whose writer had another log of this length in mind.
func (o *object) landStale(body string) {
	o.data = appendEntry(o.data, Checksum(0, o.data)^1, []byte(body))
}

func (o *object) wantRecord(t *testing.T, want string) {
	t.Helper()
	if got := o.get(t); got.Opaque || string(got.Body) != want {
		t.Fatalf("got %.80q (opaque %t), want %.80q", got.Body, got.Opaque, want)
	}
}

func TestChecksumIsCRC64XZ(t *testing.T) {
	if got := Checksum(Checksum(0, []byte("1234")), []byte("56789")); got != 0x995dc9bbdf1939fa {
		t.Errorf("got %x, not the published check value", got)
	}
}

// Logs outlive releases, so this file must never change.
func TestGoldenLog(t *testing.T) {
	golden, err := os.ReadFile("testdata/golden.txt")
	if err != nil {
		t.Fatal(err)
	}
	var o object
	o.write(t, `{"state":"held","seq":1}`)
	o.write(t, "two\nlines, a \\ and a \\n")
	o.write(t, "")
	o.write(t, `{"state":"free","seq":4}`)
	o.landStale(`{"state":"held","seq":9}`)
	if !bytes.Equal(o.data, golden) {
		t.Errorf("the format has changed:\n%s", o.data)
	}
	(&object{data: golden}).wantRecord(t, `{"state":"free","seq":4}`)
}

func TestALateAppendOnAStrangersLogCountsForNobody(t *testing.T) {
	var o object
	old := o.write(t, "alice")
	o.data = nil
	current := o.write(t, "carol")

	_, err := Log{&o}.Replace(t.Context(), "", []byte("alice again"), old)
	if err == nil || lockfile.FaultOf(err) != lockfile.Conflict {
		t.Errorf("the late writer was told %v, want a conflict", err)
	}
	if !bytes.Contains(o.data, []byte("alice again")) {
		t.Fatal("the append did not land, so this shows nothing")
	}
	o.wantRecord(t, "carol")

	// The holder's position has moved: it reads, and goes on.
	if _, err := (Log{&o}).Replace(t.Context(), "", []byte("carol again"), current); lockfile.FaultOf(err) != lockfile.Conflict {
		t.Errorf("at the old position: %v", err)
	}
	o.write(t, "carol again")
	o.wantRecord(t, "carol again")
}

func TestGetLooksBehindStaleEntriesOnlySoFar(t *testing.T) {
	var o object
	o.write(t, "record")
	for range 100 {
		o.landStale(strings.Repeat("x", 1000))
	}
	o.wantRecord(t, "record")

	for range 400 {
		o.landStale(strings.Repeat("x", 1000))
	}
	o.downloaded = 0
	if got := o.get(t); !got.Opaque || o.downloaded > 2*lastTail {
		t.Errorf("opaque %t after %d bytes", got.Opaque, o.downloaded)
	}
}

func TestALongLogIsReadInOneRequest(t *testing.T) {
	var o object
	for range 50 {
		o.write(t, strings.Repeat("x", 1000))
	}
	o.write(t, strings.Repeat("y", lockfile.MaxRecordSize))
	o.downloaded = 0
	if o.wantRecord(t, strings.Repeat("y", lockfile.MaxRecordSize)); o.downloaded != firstTail {
		t.Errorf("downloaded %d bytes", o.downloaded)
	}
}

func TestForeignObjects(t *testing.T) {
	for name, o := range map[string]*object{
		"application log": {data: bytes.Repeat([]byte("GET /index.html 200\n"), 50_000)},
		"binary":          {data: make([]byte, 1<<20)},
		"uploaded":        {data: bytes.Repeat([]byte("\n"), 1<<20), plain: true},
	} {
		if got := o.get(t); !got.Opaque || got.Body != nil || got.Version == "" || o.downloaded > firstTail {
			t.Errorf("%s: opaque %t, version %q, after %d bytes", name, got.Opaque, got.Version, o.downloaded)
		}
	}

	var copied object
	copied.write(t, "record")
	copied.plain = true // downloaded, and uploaded again
	copied.wantRecord(t, string(copied.data))
	if _, err := (Log{&copied}).Replace(t.Context(), "", []byte("next"), copied.get(t).Version); lockfile.FaultOf(err) != lockfile.Unusable {
		t.Errorf("replace of an object that is not appendable: %v", err)
	}
}

func FuzzLog(f *testing.F) {
	golden, err := os.ReadFile("testdata/golden.txt")
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(nil), "record", "stale")
	f.Add(golden, "\\\n\\n", "")
	f.Add([]byte("no final line feed"), "\n"+marker+"0000000000000000 forged\n", "\\")
	f.Add([]byte(marker+"0000000000000000 \\\n"), "\x00\xff", "\n")
	f.Fuzz(func(t *testing.T, existing []byte, body, stale string) {
		if max(len(existing), len(body), len(stale)) > lockfile.MaxRecordSize {
			t.Skip()
		}
		// Whatever was there, a write can be read back, and a stale one cannot.
		o := object{data: bytes.Clone(existing)}
		version := o.write(t, body)
		if o.wantRecord(t, body); o.get(t).Version != version {
			t.Errorf("wrote version %q, read %q", version, o.get(t).Version)
		}
		o.landStale(stale)
		o.wantRecord(t, body)
	})
}
