package record

// WithSurvivors returns the record with a note of the work that its holder could not
// stop. A step's note is part of the step, and so ends with it.
func (r Record) WithSurvivors(survivors string) Record {
	if r.Step != nil {
		step := *r.Step
		step.Survivors = survivors
		r.Step = &step
		return r
	}
	holder := *r.Holder
	holder.Survivors = survivors
	r.Holder = &holder
	return r
}

// Survivors returns that note, of a record that has a holder.
func (v View) Survivors() string {
	if v.StepRunning() {
		return v.Record.Step.Survivors
	}
	return v.Record.Holder.Survivors
}
