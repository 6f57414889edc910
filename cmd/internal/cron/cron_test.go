package cron

import (
	"bytes"
	"context"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/crontab"
)

// writes remembers each write by itself.
type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func TestOutputIsWrittenInWholeLines(t *testing.T) {
	var got writes
	w := &lineWriter{out: &got, format: textLine("a", "stdout")}
	long := strings.Repeat("x", longestLine-1)
	for _, chunk := range []string{"one\r\ntw", "o\n\n##[error]\x07", "\n" + long + "é\nno end"} {
		_, _ = w.Write([]byte(chunk))
	}
	w.end()
	want := writes{"a: one\n", "a: two\na: \n", `a: \x23#[error]\a` + "\n", "a: " + long + "\n", "a: é\n", "a: no end\n"}
	if !slices.Equal(got, want) {
		t.Errorf("got %.40q", got)
	}
}

func TestNoTextEscapesItsPlaceInAMail(t *testing.T) {
	o := order{Name: "größe", Variables: crontab.Variables{{Name: "MAILTO", Value: "ops\u2028Bcc: x"}}}
	output := "Bcc: y\n.\n\xff" + strings.Repeat("z", 2000) + "\n"
	message, err := mail.ReadMessage(bytes.NewReader(o.message("succeeded", []byte(output))))
	if err != nil {
		t.Fatal(err)
	}
	subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	if !strings.HasSuffix(subject, "> größe succeeded") || message.Header.Get("Bcc") != "" || message.Header.Get("To") != `ops\u2028Bcc: x` {
		t.Errorf("got the header %q", message.Header)
	}
	if body, _ := io.ReadAll(quotedprintable.NewReader(message.Body)); string(body) != output {
		t.Errorf("got the body %q", body)
	}
}

func TestALongOutputIsMailedByItsEnds(t *testing.T) {
	var body mailBody
	for _, letter := range []string{"a", "b", "c"} {
		_, _ = body.Write(bytes.Repeat([]byte(letter), mailEnd))
	}
	want := strings.Repeat("a", mailEnd) + "\n[524288 bytes are left out]\n" + strings.Repeat("c", mailEnd)
	if string(body.take()) != want || len(body.take()) > 0 {
		t.Error("the body is not the two ends, once")
	}
}

func TestAFileIsNotReadWhileItIsBeingWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crontab")
	synctest.Test(t, func(t *testing.T) {
		w, began := newWatcher(path), time.Now()
		go func() {
			for _, text := range []string{"@daily rm", "@daily rm -r /tmp", "@daily rm -r /tmp/cache"} {
				time.Sleep(900 * time.Millisecond)
				if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
					t.Error(err)
				}
			}
		}()
		if !w.awaitChange(t.Context(), nil) || time.Since(began) != 4*time.Second {
			t.Errorf("the file was read after %s", time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if w.awaitChange(ctx, nil) {
			t.Error("the same version was read again")
		}
	})
}
