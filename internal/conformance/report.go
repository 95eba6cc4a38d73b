package conformance

import (
	"cmp"
	"fmt"
)

// A Report is the verdict on one transcript, played as one version.
type Report struct {
	Tally
	Findings []Finding
	version  string
}

// A Tally counts cases. A case is a "case" line and the steps up to the next.
type Tally struct {
	Cases    int
	Agreeing int
	Known    int // cases that disagree, but only in marked steps
}

// Add counts other's cases too.
func (t *Tally) Add(other Tally) {
	t.Cases += other.Cases
	t.Agreeing += other.Agreeing
	t.Known += other.Known
}

func (t Tally) String() string {
	return fmt.Sprintf("%d of %d cases agree with MongoDB; %d are known departures", t.Agreeing, t.Cases, t.Known)
}

// A Finding is a step that disagreed with MongoDB, was marked as disagreeing, or both.
type Finding struct {
	Case       string
	Line       int
	Difference string // empty if the step agreed
	Mark       string // why the step is expected to disagree; empty if it is not

	step    *Step
	message string // of the error that the server gave, if any
}

// Expected reports whether the step disagreed as its mark says. Any other finding fails a check.
func (f Finding) Expected() bool { return f.Difference != "" && f.Mark != "" }

func (f Finding) String() string {
	switch {
	case f.Expected():
		return fmt.Sprintf("%d: %s\n\tknown: %s\n\t%s", f.Line, f.Case, f.Mark, f.Difference)
	case f.Difference == "":
		return fmt.Sprintf("%d: %s\n\tagrees, but is marked as failing: %s", f.Line, f.Case, f.Mark)
	}
	return fmt.Sprintf("%d: %s\n\t%s", f.Line, f.Case, f.Difference)
}

func judge(version string, steps []*Step, answers []answer) Report {
	report := Report{version: version}
	for start := 0; start < len(steps); {
		end := start + 1
		for end < len(steps) && steps[end].Case == "" {
			end++
		}
		report.judgeCase(steps[start:end], answers[start:end])
		start = end
	}
	return report
}

func (r *Report) judgeCase(steps []*Step, answers []answer) {
	known, unknown := false, false
	for i, step := range steps {
		f := Finding{
			Case:       steps[0].Case,
			Line:       step.line,
			Difference: answers[i].differs(step.wantOn(r.version), step.Slack),
			Mark:       step.Fails[r.version],
			step:       step,
			message:    answers[i].message,
		}
		if f.Difference == "" && f.Mark == "" {
			continue
		}
		r.Findings = append(r.Findings, f)
		known = known || f.Expected()
		unknown = unknown || f.Mark == ""
	}
	r.Cases++
	switch {
	case unknown:
	case known:
		r.Known++
	default:
		r.Agreeing++
	}
}

// ClearMarks takes the mark off each step of the checked transcript that now agrees.
func (r Report) ClearMarks() {
	for _, f := range r.Findings {
		if f.Difference == "" {
			delete(f.step.Fails, r.version)
		}
	}
}

// AddMarks marks each step of the checked transcript that disagreed and has no mark. The reason is the
// error that the server gave there, or last gave at a disagreement in the same case, or else the one passed here.
func (r Report) AddMarks(reason string) {
	lastError := map[string]string{} // by case
	for _, f := range r.Findings {
		if f.message != "" {
			lastError[f.Case] = f.message
		}
		if f.Mark == "" {
			f.step.Fails.set(r.version, fmt.Sprintf("%.120s", cmp.Or(lastError[f.Case], reason)))
		}
	}
}
