package cron

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/capture"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
)

const (
	// longestLine is where a line of output is broken.
	longestLine = 16 << 10
	// atomicWrite is the most that Linux writes to a pipe without letting another writer in.
	atomicWrite = 4096
)

// A lineWriter passes a job's output on in whole lines, since other jobs write to the same file.
type lineWriter struct {
	out    io.Writer
	format func(line string) string

	mu sync.Mutex
	// rest is a line whose end has not come yet.
	rest []byte
}

// Write never fails, because a job must not fail for the sake of its log.
func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rest = append(w.rest, p...)
	w.passLines()
	return len(p), nil
}

// end passes on a last line that has no end, unless a write is stuck.
func (w *lineWriter) end() {
	if !w.mu.TryLock() {
		return
	}
	defer w.mu.Unlock()
	if len(w.rest) > 0 {
		w.rest = append(w.rest, '\n')
		w.passLines()
	}
}

func (w *lineWriter) passLines() {
	var batch []byte
	for len(w.rest) > 0 {
		length, whole := lineLength(w.rest)
		if !whole {
			break
		}
		line := w.format(strings.TrimRight(string(w.rest[:length]), "\r\n"))
		w.rest = w.rest[length:]
		if len(batch)+len(line) > atomicWrite {
			_ = capture.Write(w.out, batch)
			batch = batch[:0]
		}
		batch = append(batch, line...)
	}
	_ = capture.Write(w.out, batch)
}

// lineLength returns that of the first line with its end, and whether all of it has come.
func lineLength(text []byte) (length int, whole bool) {
	if end := bytes.IndexByte(text[:min(len(text), longestLine+1)], '\n'); end >= 0 {
		return end + 1, true
	}
	if len(text) <= longestLine {
		return len(text), false
	}
	length = longestLine
	for length > longestLine-utf8.UTFMax && !utf8.RuneStart(text[length]) {
		length--
	}
	return length, true
}

func textLine(name, _ string) func(string) string {
	return func(line string) string { return console.EscapeLines(name + ": " + line) }
}

// jsonLine keeps a log that is in JSON free of anything else.
func jsonLine(name, stream string) func(string) string {
	return func(line string) string {
		encoded, _ := json.Marshal(struct { // Nothing in it can fail to be encoded.
			Time   time.Time `json:"time"`
			Level  string    `json:"level"`
			Text   string    `json:"msg"`
			Job    string    `json:"job"`
			Stream string    `json:"stream"`
		}{time.Now(), "INFO", line, name, stream})
		return string(console.EscapeJSON(encoded)) + "\n"
	}
}
