package cron

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
)

const (
	// mailEnd is how much of each end of a long output is mailed.
	mailEnd   = 512 << 10
	mailLimit = time.Minute
)

// A mailBody collects both streams of a job's output.
type mailBody struct {
	mu         sync.Mutex
	head, tail []byte
	size       int
}

func (b *mailBody) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.size += len(p)
	room := min(len(p), mailEnd-len(b.head))
	b.head, b.tail = append(b.head, p[:room]...), append(b.tail, p[room:]...)
	b.tail = b.tail[max(0, len(b.tail)-mailEnd):]
	return len(p), nil
}

// take returns what has been written, and starts afresh.
func (b *mailBody) take() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	var gap []byte
	if dropped := b.size - len(b.head) - len(b.tail); dropped > 0 {
		gap = fmt.Appendf(nil, "\n[%d bytes are left out]\n", dropped)
	}
	text := slices.Concat(b.head, gap, b.tail)
	b.head, b.tail, b.size = nil, nil, 0
	return text
}

// message returns the mail about one attempt. Unlike cron's, its subject has the job's
// name and not the command, which may hold a secret.
func (o order) message(result string, output []byte) []byte {
	var mail bytes.Buffer
	header := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&mail, "%s: %s\n", name, console.Escape(value))
		}
	}
	host, _ := os.Hostname()
	header("From", o.Variables.Get("MAILFROM"))
	header("To", o.Variables.Get("MAILTO"))
	header("Subject", mime.QEncoding.Encode("utf-8", fmt.Sprintf("Cron <%s> %s %s", host, o.Name, result)))
	header("Date", time.Now().Format(time.RFC1123Z))
	header("Auto-Submitted", "auto-generated")
	header("MIME-Version", "1.0")
	header("Content-Type", cmp.Or(o.Variables.Get("CONTENT_TYPE"), "text/plain; charset=utf-8"))
	header("Content-Transfer-Encoding", "quoted-printable")

	var body strings.Builder
	encoder := quotedprintable.NewWriter(&body)
	_, _ = encoder.Write(output) // A Builder never fails.
	_ = encoder.Close()
	// sendmail takes the host's own line ends.
	mail.WriteString("\n" + strings.ReplaceAll(body.String(), "\r\n", "\n"))
	return mail.Bytes()
}

func findSendmail() (string, error) {
	for _, name := range []string{"sendmail", "/usr/sbin/sendmail", "/usr/lib/sendmail"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", config.Usage("MAILTO is set for this job, but this host has no sendmail", `install one, such as msmtp-mta, or write MAILTO="" to have the output only in the log`)
}

// sendMail has sendmail read the recipients from the header, so that none can pass for an option.
func sendMail(message []byte) error {
	path, err := findSendmail()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), mailLimit)
	defer cancel()
	sendmail := exec.CommandContext(ctx, path, "-i", "-t")
	sendmail.Stdin, sendmail.WaitDelay = bytes.NewReader(message), time.Second
	// A sendmail that delivers in the background may leave its output open.
	if said, err := sendmail.CombinedOutput(); sendmail.ProcessState == nil || !sendmail.ProcessState.Success() {
		return fmt.Errorf("%s: %w: %.300s", path, err, bytes.TrimSpace(said))
	}
	return nil
}
