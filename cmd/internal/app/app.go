// Package app is what every command needs once its flags have been read: the log,
// and the store and the locks that the settings name.
package app

import (
	"context"
	"log/slog"
	"os"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/exit"
)

// An App is a process's way to speak to its user.
type App struct {
	Stderr *console.Console
	Log    *slog.Logger
	// LogSettings are those that Log follows.
	LogSettings config.Log
	// showsLive says whether a wait may be shown on a line that is redrawn.
	showsLive bool
}

// New returns an App that logs text to stderr.
func New() *App {
	a := &App{Stderr: console.New(os.Stderr)}
	a.SetLog(config.Log{})
	return a
}

// Mute returns an App whose messages go nowhere.
func Mute() *App {
	a := &App{Stderr: nowhere}
	a.SetLog(config.Log{})
	return a
}

var nowhere = console.New(nil) // A nil file refuses every write.

// SetLog applies the user's settings to later messages.
func (a *App) SetLog(settings config.Log) {
	a.LogSettings = settings
	level := slog.LevelInfo
	if settings.Verbose {
		level = slog.LevelDebug
	} else if settings.Quiet {
		level = slog.LevelError
	}
	handler := console.TextHandler(a.Stderr, level)
	if settings.JSON {
		handler = console.JSONHandler(a.Stderr, level)
	}
	a.Log, a.showsLive = slog.New(hinting{handler}), !settings.Quiet && !settings.JSON
}

// WarnOf logs err as a warning, if it is set.
func (a *App) WarnOf(what string, err error) {
	if err != nil {
		a.Log.Warn(what, "error", err)
	}
}

// Report logs err with its hint and its exit code, unless there is nothing to say.
func (a *App) Report(err error) {
	if !exit.IsSilent(err) {
		a.Log.Error(err.Error(), "hint", exit.Hint(err), "exit_code", exit.Code(err))
	}
}

// hinting adds the fix to each warning that carries an error.
type hinting struct{ slog.Handler }

func (h hinting) Handle(ctx context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		if err, ok := attr.Value.Any().(error); ok && r.Level == slog.LevelWarn {
			r = r.Clone()
			r.AddAttrs(slog.String("hint", exit.Hint(err)))
			break
		}
	}
	return h.Handler.Handle(ctx, r)
}
