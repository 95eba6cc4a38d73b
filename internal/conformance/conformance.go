// Package conformance holds a server to what real MongoDB answered.
//
// A [Transcript] is a list of commands, each with the answers of MongoDB's versions. It is
// played through the official driver, so the same steps run on a real cluster, to make a
// [Recording], and on the simulator, to [Check] it. A step on which the simulator is known
// to disagree carries a mark that says why. README.md gives the format.
package conformance

import (
	"context"
	"fmt"
)

// Check plays t on a fresh server and compares each answer with that of the server's version.
func Check(ctx context.Context, t *Transcript, s Server) (Report, error) {
	steps := t.stepsOn(s.Version)
	answers, err := s.play(ctx, t.Header, steps)
	if err != nil {
		return Report{}, err
	}
	return judge(s.Version, steps, answers), nil
}

// A Recording fills in a transcript's answers from runs on real clusters of one version.
type Recording struct {
	transcript *Transcript
	seen       map[*Step][]answer // by run
}

// NewRecording starts a recording, whose runs replace their version's answers in t.
func NewRecording(t *Transcript) *Recording {
	return &Recording{transcript: t, seen: map[*Step][]answer{}}
}

// Run plays the transcript on one more fresh cluster, and leaves in each step
// the strictest view on which all runs so far agree.
func (r *Recording) Run(ctx context.Context, s Server) error {
	t := r.transcript
	steps := t.stepsOn(s.Version)
	answers, err := s.play(ctx, t.Header, steps)
	if err != nil {
		return err
	}
	t.spellOutAnswers()
	t.addVersion(s.Version)
	defer t.shareAnswers()
	for i, step := range steps {
		if err := answers[i].err; err != nil {
			return fmt.Errorf("line %d: %w", step.line, err)
		}
		r.seen[step] = append(r.seen[step], answers[i])
		if agreed := agree(r.seen[step], step.Compare); agreed != nil {
			step.Wants.set(s.Version, agreed)
		}
	}
	return nil
}
