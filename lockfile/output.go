package lockfile

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cloudlock-cli/cloudlock/lockfile/internal/object"
	"github.com/cloudlock-cli/cloudlock/lockfile/internal/record"
)

// MaxOutput is how many bytes from the end of a job's output are stored.
const MaxOutput = 15 << 10

// An Output is the end of what a run printed. Whoever can write to the bucket chose it.
type Output struct {
	PastRun
	// Slot is the slot that the run held, if any.
	Slot string
	Text []byte
}

// A storedOutput is one line of JSON, followed by the text as it is.
type storedOutput struct {
	Format int        `json:"cloudlock_output"`
	Holder string     `json:"holder"`
	Fence  uint64     `json:"fence"`
	Slot   string     `json:"slot,omitzero"`
	Run    record.Run `json:"run"`
	text   []byte
}

const outputFormat = 1

func parseOutput(body []byte) (o storedOutput, ok bool) {
	header, text, _ := bytes.Cut(body, []byte("\n"))
	ok = json.Unmarshal(header, &o) == nil && o.Format == outputFormat
	o.text = text
	return o, ok
}

func (o storedOutput) encode() ([]byte, error) {
	header, err := json.Marshal(o)
	room := min(len(o.text), MaxOutput, max(0, MaxRecordSize-len(header)-1))
	return slices.Concat(header, []byte("\n"), o.text[len(o.text)-room:]), err
}

// newerThan orders runs by their fences where they can be, since times have whole seconds.
// Each slot counts its own fences.
func (o storedOutput) newerThan(other storedOutput) bool {
	if o.Slot == other.Slot && o.Run.EndedAt.Equal(other.Run.EndedAt) {
		return o.Fence > other.Fence
	}
	return o.Run.EndedAt.After(other.Run.EndedAt)
}

// outputSuffix keeps a failure's output apart, so that no success overwrites it.
func outputSuffix(run record.Run) string {
	if run.Outcome == record.Succeeded {
		return succeededSuffix
	}
	return failedSuffix
}

// SaveOutput stores the end of the job's output with its result, for [Lock.Output].
// Call it after [Lease.Release], on a kept lock; of several, the first kept one gets
// it. It stores nothing for a job that never started.
func (l *Lease) SaveOutput(ctx context.Context, text []byte) error {
	i := slices.IndexFunc(l.holdings, func(h *holding) bool { return h.fence > 0 && !h.isStep() })
	if i < 0 || !l.released.Load() {
		return invalid("output is saved for a kept lock, once it has been released")
	}
	h := l.holdings[i]
	if h.result == nil {
		return nil
	}
	output := storedOutput{Format: outputFormat, Holder: l.id, Fence: h.fence, Slot: h.file.slot, Run: *h.result, text: text}
	body, err := output.encode()
	if err != nil {
		return err
	}

	b, key := h.bucket, h.main.key+outputSuffix(output.Run)
	o, p := object.New(b, b.clock, key), b.policy(releasePatience)
	p.Timeout = releasePatience
	if err := o.Read(ctx, p); err != nil {
		return err
	}
	if b.overgrown(o.Last()) {
		if err := b.deleteSideObject(ctx, key, false); err != nil {
			return err
		}
		o.AssumeAbsent()
	}
	before := o.Last().Version
	return o.Update(ctx, p, func() (object.Change, error) {
		switch earlier, ours := parseOutput(o.Last().Body); {
		case o.Last().Exists && !ours:
			return object.Change{}, fmt.Errorf("%s is not an output that this version can replace", b.url(key))
		case ours && earlier.Run.EndedAt.After(output.Run.EndedAt):
			return object.Change{}, nil
		case ours && o.Last().Version != before && !output.newerThan(earlier):
			// Of the slots' jobs that end together, any one is the last. If each insisted,
			// a store that takes one write a second would turn most of them away.
			return object.Change{}, nil
		default:
			return object.Change{Body: body}, nil
		}
	})
}

// Output returns what [Lease.SaveOutput] stored for the last run, or for the last
// that failed. It returns nil if there is none.
func (l *Lock) Output(ctx context.Context, failedOnly bool) (*Output, error) {
	suffixes := []string{failedSuffix, succeededSuffix}
	if failedOnly {
		suffixes = suffixes[:1]
	}
	var newest storedOutput
	var output *Output
	for _, suffix := range suffixes {
		f := l.bucket.file(l.key + suffix)
		if err := f.inspect(ctx, doNothing); err != nil {
			return nil, err
		}
		switch stored, ours := parseOutput(f.Last().Body); {
		case f.Last().Exists && !ours:
			return nil, f.foreignError()
		case ours && (output == nil || stored.newerThan(newest)):
			newest, output = stored, &Output{PastRun: *pastRun(&stored.Run, f.Last().Date), Slot: stored.Slot, Text: stored.text}
		}
	}
	return output, nil
}
