package cron

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/app"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/job"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/words"
)

// A follower logs the attempts of one firing, with their output, and mails that.
type follower struct {
	*app.App
	order          order
	tellClaim      func()
	stdout, stderr *lineWriter
	// mail stays empty without MAILTO.
	mail mailBody
}

func newFollower(a *app.App, o order, asJSON bool, tellClaim func()) *follower {
	format := textLine
	if asJSON {
		format = jsonLine
	}
	return &follower{
		App: a, order: o, tellClaim: tellClaim,
		stdout: &lineWriter{out: os.Stdout, format: format(o.Name, "stdout")},
		stderr: &lineWriter{out: os.Stderr, format: format(o.Name, "stderr")},
	}
}

func (f *follower) Outputs() (stdout, stderr io.Writer) {
	if f.order.Variables.Get("MAILTO") == "" {
		return f.stdout, f.stderr
	}
	return io.MultiWriter(&f.mail, f.stdout), io.MultiWriter(&f.mail, f.stderr)
}

func (f *follower) Began(attempt int) {
	f.tellClaim()
	message := "started, for " + f.order.At.Format(time.RFC3339)
	if attempt > 1 {
		message += fmt.Sprintf(", attempt %d", attempt)
	}
	f.Log.Info(message, "scheduled_at", f.order.At, "attempt", attempt)
}

func (f *follower) Ended(o job.Outcome, took time.Duration) {
	f.stdout.end()
	f.stderr.end()
	level, result := slog.LevelInfo, "succeeded"
	if o.ExitCode != 0 {
		level, result = slog.LevelError, fmt.Sprintf("failed with exit code %d", o.ExitCode)
	}
	f.Log.Log(context.Background(), level, result+" after "+words.Brief(took), "exit_code", o.ExitCode, "duration_seconds", took.Seconds())
	if output := f.mail.take(); len(output) > 0 && (o.ExitCode != 0 || !f.order.MailOnlyFailures) {
		f.WarnOf("could not mail the output", sendMail(f.order.message(result, output)))
	}
}

// logOfJob puts a job's name in each message.
func logOfJob(log *slog.Logger, name string) *slog.Logger {
	return slog.New(namingHandler{log.Handler(), name})
}

type namingHandler struct {
	slog.Handler
	name string
}

func (h namingHandler) Handle(ctx context.Context, r slog.Record) error {
	r = r.Clone()
	r.Message = h.name + ": " + r.Message
	r.AddAttrs(slog.String("job", h.name))
	return h.Handler.Handle(ctx, r)
}
