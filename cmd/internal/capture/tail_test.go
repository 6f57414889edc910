package capture

import (
	"slices"
	"strings"
	"testing"
)

func TestTailIsTheSameHoweverTheOutputIsSplit(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"a bar that returns first":  {"error\n" + strings.Repeat("\r 50%", 600) + "\r100%\ndone\n", "error\n100%\ndone\n"},
		"a bar that returns last":   {"error\n" + strings.Repeat("50%\r", 600) + "99%\r", "error\n99%\r"},
		"line ends of Windows":      {"a\r\nb\r\r\nc\r\n", "a\r\nb\r\r\nc\r\n"},
		"a cut through a character": {strings.Repeat("語", 20), strings.Repeat("語", 10)},
	} {
		for size := 1; size <= len(c.output); size *= 2 {
			tail := &tail{limit: 32}
			for chunk := range slices.Chunk([]byte(c.output), size) {
				tail.add(chunk)
			}
			if got := string(tail.bytes()); got != c.want {
				t.Errorf("%s, in chunks of %d: got %q, want %q", name, size, got, c.want)
			}
		}
	}
}
