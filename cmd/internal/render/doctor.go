package render

import (
	"cmp"
	"io"

	"github.com/cloudlock-cli/cloudlock/cmd/internal/config"
	"github.com/cloudlock-cli/cloudlock/cmd/internal/doctor"
)

// A DoctorReport is the output of doctor --json. Its fields are a promise to scripts.
type DoctorReport struct {
	OK       bool             `json:"ok"`
	Settings []config.Setting `json:"settings"`
	Checks   []doctor.Check   `json:"checks"`
}

// Doctor writes the settings, and then the checks with their fixes.
func Doctor(out io.Writer, report DoctorReport) error {
	var settings, checks table
	settings.add("SETTING", "VALUE", "FROM")
	for _, s := range report.Settings {
		settings.add(s.Name, s.Value, s.Source)
	}
	settings.add("")
	checks.add("CHECK", "RESULT", "DETAIL")
	for _, check := range report.Checks {
		checks.add(check.Name, string(check.Result), check.Detail)
		if check.Fix != "" {
			checks.add("", "fix", check.Fix)
		}
	}
	return cmp.Or(settings.print(out), checks.print(out))
}
