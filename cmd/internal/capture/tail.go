package capture

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"
)

// A tail is the last bytes of all that was added to it. Of a line that is redrawn after a
// carriage return, as a progress bar is, it keeps only the latest state.
type tail struct {
	limit int

	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) add(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(p) > 0 {
		// Only the byte that follows tells a redraw from the end of a line.
		if bytes.HasSuffix(t.text, []byte{'\r'}) && p[0] != '\r' && p[0] != '\n' {
			t.text = t.text[:bytes.LastIndexByte(t.text, '\n')+1]
		}
		end := len(p)
		if i := bytes.IndexByte(p, '\r'); i >= 0 {
			end = i + 1
		}
		t.append(p[:end])
		p = p[end:]
	}
}

func (t *tail) append(p []byte) {
	t.cut = t.cut || len(t.text)+len(p) > t.limit
	p = last(p, t.limit)
	t.text = append(last(t.text, t.limit-len(p)), p...)
}

// bytes returns a copy, without the rest of a character that the limit cut through.
func (t *tail) bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	start := 0
	for t.cut && start < min(len(t.text), utf8.UTFMax-1) && !utf8.RuneStart(t.text[start]) {
		start++
	}
	return slices.Clone(t.text[start:])
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
