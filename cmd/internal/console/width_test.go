package console

import "testing"

func TestCutCountsColumnsAndNotCharacters(t *testing.T) {
	for text, want := range map[string]string{"abcdefg": "abcde", "夜間バックアップ": "夜間", "a夜間b": "a夜間", "e\u0301e\u0301e\u0301": "e\u0301e\u0301e\u0301"} {
		if got := cut(text, 5); got != want {
			t.Errorf("%q is cut to %q; want %q", text, got, want)
		}
	}
}
