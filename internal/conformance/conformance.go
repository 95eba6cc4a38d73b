// Package conformance holds a server to what real MongoDB answered.
//
// A [Transcript] is a list of commands, each with MongoDB's answer. It is played
// through the official driver, so the same steps run on a real cluster, to make a
// [Recording], and on the simulator, to [Check] it. README.md gives the format.
package conformance

import (
	"context"
	"fmt"
)

// An Outcome is the verdict on one case: a "case" line and the steps up to the next.
type Outcome struct {
	Case       string
	Line       int    // of the first step that disagreed
	Difference string // empty if every step agreed
}

// Check plays t on a fresh server and judges each case.
func Check(ctx context.Context, t *Transcript, s Server) ([]Outcome, error) {
	answers, err := s.play(ctx, t)
	if err != nil {
		return nil, err
	}
	return judge(t.Steps, answers), nil
}

func judge(steps []Step, answers []answer) []Outcome {
	var outcomes []Outcome
	for i, step := range steps {
		if step.Case != "" {
			outcomes = append(outcomes, Outcome{Case: step.Case})
		} else if current := &outcomes[len(outcomes)-1]; current.Difference == "" {
			if difference := answers[i].differs(step.Want); difference != "" {
				current.Line, current.Difference = step.line, difference
			}
		}
	}
	return outcomes
}

// A Recording fills in a transcript's answers from runs on real clusters.
type Recording struct {
	transcript *Transcript
	seen       [][]answer // by step, then by run
}

// NewRecording starts a recording, whose runs replace the answers in t.
func NewRecording(t *Transcript) *Recording {
	return &Recording{transcript: t, seen: make([][]answer, len(t.Steps))}
}

// Run plays the transcript on one more fresh cluster, and leaves in each step
// the strictest view on which all runs so far agree.
func (r *Recording) Run(ctx context.Context, s Server) error {
	answers, err := s.play(ctx, r.transcript)
	if err != nil {
		return err
	}
	for i, a := range answers {
		step := &r.transcript.Steps[i]
		if a.err != nil {
			return fmt.Errorf("line %d: %w", step.line, a.err)
		}
		r.seen[i] = append(r.seen[i], a)
		step.Want = agree(r.seen[i], step.Compare)
	}
	return nil
}
