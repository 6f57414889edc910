package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/console"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/health"
)

// Check writes the report as a monitoring plug-in does.
func Check(out io.Writer, report health.Report) error {
	var text strings.Builder
	text.WriteString(PluginLine(fmt.Sprintf("%s: %s", report.Verdict(), report.Summary())))
	for _, p := range report.Problems {
		where := p.Lock
		if p.Slot != "" {
			where += ", slot " + p.Slot
		}
		text.WriteString(PluginLine(fmt.Sprintf("%s %s: %s", p.Verdict, where, p.Detail)))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// PluginLine escapes a line of a plug-in's output. Nagios and its heirs take
// whatever follows a "|" for performance data.
func PluginLine(text string) string {
	return strings.ReplaceAll(console.Escape(text), "|", `\x7c`) + "\n"
}

// checkJSON is the output of check --json. Its fields are a promise to scripts.
type checkJSON struct {
	Status   string        `json:"status"`
	Summary  string        `json:"summary"`
	Jobs     int           `json:"jobs"`
	Problems []problemJSON `json:"problems"`
	Error    string        `json:"error,omitzero"`
}

type problemJSON struct {
	Lock   string      `json:"lock"`
	Slot   string      `json:"slot,omitzero"`
	Status string      `json:"status"`
	Kind   health.Kind `json:"kind"`
	Detail string      `json:"detail"`
}

// CheckJSON writes the report for scripts.
func CheckJSON(out io.Writer, r health.Report) error {
	report := checkJSON{Status: strings.ToLower(r.Verdict().String()), Summary: r.Summary(), Jobs: r.Jobs, Problems: []problemJSON{}}
	for _, p := range r.Problems {
		report.Problems = append(report.Problems, problemJSON{p.Lock, p.Slot, strings.ToLower(p.Verdict.String()), p.Kind, p.Detail})
	}
	if r.Failure != nil {
		report.Error = r.Failure.Error()
	}
	return JSON(out, report)
}
